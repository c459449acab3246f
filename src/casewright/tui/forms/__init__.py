"""Forms that several panes share."""
