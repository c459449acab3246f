"""The way from a file to a first graded run, as questions that any face can ask."""
