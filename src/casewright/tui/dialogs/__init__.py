"""Forms, pickers and help, shown over a pane."""
