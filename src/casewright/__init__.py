"""Casewright: versioned evaluation cases, reproducible runs and evidence for prompt changes."""

__version__ = "0.1.0"
