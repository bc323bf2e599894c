"""Whether a model is the law behind its data, and how large it is. No search sees any of this."""
