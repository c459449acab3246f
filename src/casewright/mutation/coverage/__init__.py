"""Which instructions of a prompt the cases would miss."""
