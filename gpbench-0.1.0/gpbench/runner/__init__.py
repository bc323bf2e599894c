"""Plans the missing runs and hands them to an Executor."""
