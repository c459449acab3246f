"""What a run leaves out of what it stores, and what follows from that."""
