"""Other symbolic regression tools, ready to run. None is imported until a study that names it is about to start."""
