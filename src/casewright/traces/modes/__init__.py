"""Failure modes: naming them, detecting them and counting them."""
