"""Confining a program, with bubblewrap or with a wrapper that the user names."""
