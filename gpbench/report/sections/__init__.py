"""A report's tables and sentences. compose.py, one folder up, puts them in order."""
