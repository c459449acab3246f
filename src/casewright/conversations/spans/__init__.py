"""Recorded spans, and the conversation that they add up to."""
