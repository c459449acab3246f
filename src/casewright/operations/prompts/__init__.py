"""Iterating a prompt."""
