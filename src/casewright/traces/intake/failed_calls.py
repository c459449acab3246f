"""Tool results that report a failure in their text. OpenAI's messages have no other place to record one."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from casewright.conversations.conversation import Message

MARKING_FORMATS = ("claude-code", "codex")
"""They mark every failure, and their tools print files and logs that may begin with any words."""
_OPENING = re.compile(
    r"\s*(?:(?:[\w.]*(?:Error|Exception)|error|ERROR)(?: \d{3})? ?[:(]"
    r"|Error (?:executing|calling|invoking|running|while)\b|An error occurred\b|Traceback \(most recent call last\))"
)


def with_failures(messages: Sequence[Message]) -> list[Message]:
    return [one.replace(failed=True) if one.role == "tool" and _is_failure(one.text) else one for one in messages]


def _is_failure(text: str) -> bool:
    if text.lstrip().startswith("{") and any(map(text.__contains__, ("rror", "false"))):
        with suppress(ValueError, RecursionError):
            return _reports_failure(json.loads(text))
    return bool(_OPENING.match(text))


def _reports_failure(result: dict[str, Any]) -> bool:
    """A `status` of "failed" is left alone, since it is as likely that of a payment which the tool looked up."""
    error = result.get("error") or result.get("errors")
    return (
        (bool(error) and isinstance(error, bool | str | dict | list))
        or any(result.get(name) is True for name in ("isError", "is_error"))
        or any(result.get(name) is False for name in ("ok", "success"))
        or result.get("status") == "error"
    )
