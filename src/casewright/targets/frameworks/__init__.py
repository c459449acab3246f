"""Functions that return what an agent framework returned."""
