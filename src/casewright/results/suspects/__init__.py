"""Expected answers that are probably wrong, as the stored runs show it."""
