"""From a user's file, as it was saved, to columns of numbers. reader.py is the way in."""
