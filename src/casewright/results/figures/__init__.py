"""What is worked out from results: scores, totals and comparisons."""
