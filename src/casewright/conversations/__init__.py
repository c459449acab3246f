"""What was said in a trial or a trace, and reading it from the shapes that other programs write."""
