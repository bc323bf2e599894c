"""Summaries, significance tests and claims."""
