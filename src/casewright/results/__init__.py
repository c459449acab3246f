"""What is read from a run: its figures and its reports."""
