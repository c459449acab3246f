"""The `dataset/` folder: its files, its index and its lock."""
