"""The results that other tools recorded, read into one shape."""
