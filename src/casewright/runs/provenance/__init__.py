"""The code and the files that a run was made with, so that a resume can tell when they have changed."""
