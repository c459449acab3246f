"""Deciding whether an output passes a line."""
