"""Reading messages, whoever wrote them."""

from casewright.conversations.dialects.dialect import ROLES, read_call
from casewright.conversations.dialects.home_made import from_home_made
from casewright.conversations.dialects.reader import Content, Shown, read_messages
from casewright.conversations.dialects.registry import RESPONSES, are_messages, are_parts, is_message

__all__ = [
    "RESPONSES",
    "ROLES",
    "Content",
    "Shown",
    "are_messages",
    "are_parts",
    "from_home_made",
    "is_message",
    "read_call",
    "read_messages",
]
