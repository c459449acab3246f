"""An application behind a JSON endpoint."""
