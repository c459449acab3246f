"""A Python function as a target, in this process or in its own interpreter."""
