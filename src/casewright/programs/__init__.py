"""Starting users' programs and calling their functions."""
