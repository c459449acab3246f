"""Two branches' datasets as one."""
