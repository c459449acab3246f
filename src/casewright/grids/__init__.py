"""Several arms on the same cases: planning them, racing them, and saying which are behind."""
