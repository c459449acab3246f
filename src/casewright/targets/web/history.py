"""What an endpoint is sent of the turns that it has answered."""

from collections.abc import Sequence
from typing import Any

from casewright.conversations.conversation import Conversation, Message

_KEYS = {"session", "answer in a dialect"}


def remembering(reply: Conversation, session: Any, *, is_in_a_dialect: bool) -> Conversation:
    """What later turns need is stored with the last message, and so outlasts a resume."""
    native = {"session": session, "answer in a dialect": reply.output} if is_in_a_dialect else session
    if reply.steps:
        return reply.replace(steps=(*reply.steps[:-1], reply.steps[-1].replace(native=native)))
    return reply.replace(native=native)


def _is_in_a_dialect(message: Message) -> bool:
    return isinstance(message.native, dict) and message.native.keys() == _KEYS


def session_in(messages: Sequence[Message]) -> Any:
    """The latest that the application chose."""
    given = (one.native["session"] if _is_in_a_dialect(one) else one.native for one in reversed(messages))
    return next((session for session in given if session is not None), None)


def sent_back(messages: Sequence[Message]) -> list[Message]:
    """An endpoint that answers in a maker's dialect would refuse calls in ours, so it is sent only what it said."""
    kept: list[Message] = []
    start = 0
    for message in messages:
        if _is_in_a_dialect(message):
            kept[start:] = [Message(role="assistant", content=message.native["answer in a dialect"])]
        else:
            kept.append(message)
            start = len(kept) if message.is_users else start
    return kept


def ui_messages(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """As the AI SDK's `useChat` posts them."""
    said = [one for one in messages if one.role != "tool" and one.text]
    return [
        {
            "id": f"message-{number}",
            "role": "system" if one.role == "developer" else one.role,
            "parts": [{"type": "text", "text": one.text}],
        }
        for number, one in enumerate(said, 1)
    ]
