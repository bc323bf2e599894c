"""A report's figures: which it has, and drawing them."""
