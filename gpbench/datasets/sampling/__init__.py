"""The rows that each run gets: samples of a formula, and splits of a table."""
