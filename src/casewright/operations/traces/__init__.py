"""What is done with production traces."""
