"""Task suites, their tasks and their results."""
