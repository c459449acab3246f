"""What surrounds the panes: the screen, its bars, its keys and its themes."""
