"""Runs: follow, compare and report them."""
