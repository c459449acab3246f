"""Home-made logs. Their keys are common words, so only a known list of messages is read this way."""

from typing import Any

from casewright.conversations.dialects.dialect import ROLES
from casewright.conversations.values import first

_SPEAKER_KEYS, _TEXT_KEYS = ("role", "from", "speaker", "sender", "author"), ("content", "text", "value", "message")
_SPEAKERS = {"customer": "user", "client": "user", "bot": "assistant", "agent": "assistant", "gpt": "assistant"}


def from_home_made(written: Any) -> Any:
    """Home-made logs have their own words for who spoke and what was said."""
    if not isinstance(written, dict) or not isinstance(who := first(written, *_SPEAKER_KEYS), str):
        return written
    role = _SPEAKERS.get(who := who.strip().lower(), who)
    said = {"content": first(written, *_TEXT_KEYS)} if written.keys() & _TEXT_KEYS else {}
    return written | {"role": role} | said if role in ROLES else written
