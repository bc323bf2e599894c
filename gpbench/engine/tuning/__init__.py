"""Moving a tree's constants to where it fits best: the tape gives derivatives, and the tuners take steps."""
