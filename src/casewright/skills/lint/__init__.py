"""Where a skill is at fault, found by reading it."""
