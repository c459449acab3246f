"""JSON, YAML, TOML, CSV and Markdown, and the models of what they hold."""
