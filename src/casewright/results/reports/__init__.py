"""A run as others read it: a document for people and CI, and its trials as JSON for scripts."""
