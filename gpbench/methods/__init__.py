"""Methods: their settings, the generation loop, and the adapters for users' code."""
