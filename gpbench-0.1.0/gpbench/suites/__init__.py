"""The suite format, and the built-in suites written in it."""
