"""Trials of one arm over pinned cases: scheduling, records and results."""
