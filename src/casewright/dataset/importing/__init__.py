"""Reading cases out of tables and Markdown."""
