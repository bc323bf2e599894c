"""The ways in which the default search proposes forms."""
