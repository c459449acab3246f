"""Reading the answer that a reply gives."""
