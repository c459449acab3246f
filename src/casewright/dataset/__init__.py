"""Cases and their history: the store, revisions, drift and sampling."""
