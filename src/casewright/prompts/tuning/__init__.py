"""Measuring an edit of a prompt, and keeping it only if the gate does."""
