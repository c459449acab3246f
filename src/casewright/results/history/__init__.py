"""A series of runs: what changed from each to the next, and how the results moved."""
