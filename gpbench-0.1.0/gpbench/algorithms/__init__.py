"""The algorithms, each with its settings. They use the public steps of gpbench.search, and never the engine."""
