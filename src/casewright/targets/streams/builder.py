"""What the readers of the makers' events share."""

from io import StringIO
from typing import Any

from casewright.targets.streams.events import Event


class UnknownEventError(Exception):
    pass


class Builder:
    def __init__(self) -> None:
        self.responses: list[dict[str, Any]] = []
        """So far. An agent may pass on several in one stream. A text that still grows is a `StringIO`."""
        self.is_whole = False

    @staticmethod
    def knows(event: Event) -> bool:
        """Whether nobody but this maker sends such an event."""
        raise NotImplementedError

    def add(self, event: Event) -> bool:
        """Whether it holds a token: of text, of reasoning or of a call. Raises `UnknownEventError`."""
        raise NotImplementedError


def extend(holder: dict[str, Any], key: str, piece: str | None) -> bool:
    if not piece:
        return False
    if not isinstance(start := holder.get(key), StringIO):
        holder[key] = StringIO()
        holder[key].write(start or "")
    holder[key].write(piece)
    return True
