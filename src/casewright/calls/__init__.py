"""Calling a target: within a budget, through the cache, and on this machine or a cluster."""
