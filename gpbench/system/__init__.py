"""Files, locks, processes and their lifetimes. This is the only place that starts a process."""
