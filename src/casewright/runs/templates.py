"""Prompts in Nunjucks, which make the whole request from a case's variables."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from casewright.base.errors import DataError, UsageError
from casewright.conversations.conversation import Media, Message
from casewright.conversations.inputs import messages_of
from casewright.dataset.exchange.dialects.promptfoo.nunjucks import NotRenderedError, render, variables_in
from casewright.files.formats.documents import parse_yaml, texts_in, with_texts


@lru_cache(256)
def structure_of(template: str) -> Any:
    """A template that is JSON is filled text by text, so that no value can break it. None for any other."""
    with suppress(ValueError, RecursionError):
        if isinstance(found := json.loads(template), list | dict):
            return found
    return None


@lru_cache(256)
def names_in(template: str) -> frozenset[str]:
    """Raises `NotRenderedError`."""
    return frozenset(name for text in texts_in(structure_of(template) or template) for name in variables_in(text))


def filled(template: str, values: Mapping[str, Any], place: str) -> tuple[str, list[Message]]:
    """The text, and the messages that it lists or else is."""
    try:
        if (structure := structure_of(template)) is None:
            text = render(template, dict(values))
        else:
            text = json.dumps(
                with_texts(structure, lambda one: render(one, dict(values))), indent=2, ensure_ascii=False
            )
        return text, _messages_in(text, place) or [Message(role="user", content=text)]
    except (NotRenderedError, ValueError, DataError) as error:
        cause = f"cannot be filled: {getattr(error, 'cause', error)}"
        raise UsageError(cause, place=place, remedy="Correct it, or leave the case out with --exclude.") from None


def _messages_in(text: str, place: str) -> list[Message]:
    chat = parse_yaml(text, place) if text.lstrip().startswith("- role:") else structure_of.__wrapped__(text)
    if not (chat and isinstance(chat, list) and all(isinstance(one, dict) and "role" in one for one in chat)):
        return []
    for key in (key for one in chat for key in one if key not in ("role", "content")):
        raise ValueError(f"a message has `{key}`, which would not be sent")
    messages = messages_of([one | {"content": _content(one.get("content"))} for one in chat])
    if any(isinstance(part, Media) and part.is_local for one in messages for part in one.parts):
        raise ValueError("a message names a file, which only a case's own input may")
    return messages


def _content(given: Any) -> Any:
    if not isinstance(given, list):
        return given
    return [_part(one) for one in given]


def _part(given: Any) -> Any:
    match given:
        case {"type": "text" | "input_text", "text": text}:
            return text
        case {"image_url": {"url": url}} | {"image_url": str(url)}:
            return {"image": url}
    return given
