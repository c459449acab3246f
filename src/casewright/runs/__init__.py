"""What a run keeps under `runs/`, and reading it back."""
