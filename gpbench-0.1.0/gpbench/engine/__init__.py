"""The compiled core. It knows arrays and trees, not files or names."""
