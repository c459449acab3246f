"""What can be done with the dataset: reading, revising, following, sampling and merging its cases."""
