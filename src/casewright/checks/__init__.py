"""Checks: each is one class with its fields and its way of grading, and one line in `kinds`."""
