"""What every layer needs: errors, text, secrets and the version."""
