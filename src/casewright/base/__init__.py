"""What every layer needs: errors, safe files, locks, settings, statistics and git."""
