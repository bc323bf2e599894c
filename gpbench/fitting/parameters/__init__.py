"""A formula's parameters: their best values, and how well the rows determine them."""
