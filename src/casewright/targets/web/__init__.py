"""An application behind an HTTP endpoint."""
