"""Trying an edit of a prompt on a few cases, or in a conversation. Nothing here is evidence."""
