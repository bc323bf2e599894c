"""The built-in problems: what is known of each, and fetching its files."""
