"""Running cases, and what can be done with a stored run."""
