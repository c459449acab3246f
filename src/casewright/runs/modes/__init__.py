"""The project's failure modes, and what their detectors found in a run or a batch."""
