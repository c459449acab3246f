"""Whether a skill triggers, and whether it helps."""
