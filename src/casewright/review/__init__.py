"""A person's work on a run: queues, grades, and the judge measured by them."""
