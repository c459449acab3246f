"""Planning a run, and making and grading its trials."""
