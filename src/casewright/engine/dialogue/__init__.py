"""A trial of several steps, in which tools and users answer the target."""
