"""Writing a fit to a model's file."""
