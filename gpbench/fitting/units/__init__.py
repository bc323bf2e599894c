"""The physical units of a table's columns."""
