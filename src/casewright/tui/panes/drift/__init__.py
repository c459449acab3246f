"""Drift: read what moved in the sources, and settle it."""
