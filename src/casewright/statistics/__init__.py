"""Intervals and tests. No I/O."""
