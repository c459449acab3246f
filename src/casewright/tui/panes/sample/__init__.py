"""Sample: design a draw, then save, export or run it."""
