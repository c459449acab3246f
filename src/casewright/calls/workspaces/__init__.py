"""The folder in which an agent works."""
