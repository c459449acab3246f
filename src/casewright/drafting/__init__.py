"""Cases that a model drafts, for a person to review."""
