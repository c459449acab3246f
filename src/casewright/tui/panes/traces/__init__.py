"""Reading production traces."""
