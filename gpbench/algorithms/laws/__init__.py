"""The default search: linear algebra for whatever is linear, and local edits and evolution for the rest.

docs/default-method.md explains it on one page, and discovery.py, then rounds.py, are the places to start reading.
"""
