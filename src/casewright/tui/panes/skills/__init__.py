"""Skills: their findings, what there is to review, and their results."""
