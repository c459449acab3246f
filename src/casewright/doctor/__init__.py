"""Verifying every stored file, and mending what can be."""
