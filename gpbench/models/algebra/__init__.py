"""The one simplifier, for the judge and for `fit`: a normal form, its writer, and the shortest way to write a model."""
