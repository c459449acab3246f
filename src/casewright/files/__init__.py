"""Where a project's files are, their formats, and writing them safely."""
