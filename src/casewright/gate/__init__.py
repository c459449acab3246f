"""The decision between two arms: KEEP, REVERT, OVERFIT or INCONCLUSIVE."""
