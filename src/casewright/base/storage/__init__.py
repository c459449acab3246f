"""Files, locks and transactions."""
