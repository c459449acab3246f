"""Moved to `dialects`."""

from casewright.conversations.dialects import read_messages

__all__ = ["read_messages"]
