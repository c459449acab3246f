"""Making and grading trials."""
