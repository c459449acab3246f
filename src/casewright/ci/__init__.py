"""Checking a build: an eval against its accepted baseline."""
