"""Conversations that were recorded in production, stored as runs."""
