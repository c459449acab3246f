"""The ways in which cases change. Each ends in one revision."""
