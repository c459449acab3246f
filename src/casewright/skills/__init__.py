"""Agent skills: writing their case sets, and measuring whether they trigger and whether they help."""
