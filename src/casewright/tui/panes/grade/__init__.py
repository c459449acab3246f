"""Grade: one key for each line of each trial."""
