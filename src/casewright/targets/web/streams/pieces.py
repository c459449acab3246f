"""The answer in a stream that only the target's paths describe."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from casewright.checks.extractors import path_steps, value_at
from casewright.files.formats.documents import as_text
from casewright.targets.protocol import VoidError
from casewright.targets.streams.events import Event


class UnknownStreamError(Exception):
    """The target's settings do not say how to read it."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause)
        self.remedy = remedy


def at(value: Any, path: str) -> Any:
    with suppress(LookupError):
        return value_at(value, path_steps(path))
    return None


class Pieces:
    def __init__(self, path: str, kind: str | None, *, cumulative: bool | None) -> None:
        self._cumulative = cumulative
        self._path, self.steps, self._kind = path, path_steps(path), kind
        self.found: list[tuple[Event, Any]] = []

    @property
    def is_bare(self) -> bool:
        """Each event is a piece of text, and nothing else."""
        return not self.steps

    def add(self, event: Event) -> bool:
        with suppress(LookupError):
            piece = event.text if self.is_bare else value_at(event.value, self.steps)
            if piece not in (None, "") and self._kind in (None, event.kind or "message"):
                self.found.append((event, piece))
                return True
        return False

    def joined(self) -> str:
        if len(kinds := dict.fromkeys(event.kind or "message" for event, _ in self.found)) > 1:
            cause = f"its stream has {self._path} in several kinds of event: {', '.join(kinds)}"
            raise UnknownStreamError(cause, "Set the target's `event` to the kind that holds the answer.")
        pieces = [piece for _, piece in self.found]
        values = [event.value for event, _ in self.found]
        if self.is_bare and all(isinstance(one, str | dict) for one in values):  # The pieces are written as JSON.
            pieces = values
        if len(pieces) > 1 and any(isinstance(piece, dict | list) for piece in pieces):
            cause = f"its stream has no text at {self._path}"
            raise UnknownStreamError(cause, "Set the target's `reply` to the path of the text within an event.")
        texts = [piece if isinstance(piece, str) else as_text(piece) for piece in pieces]
        if self._cumulative is None and _may_be_cumulative(texts):
            cause = "its stream's pieces may each be new text, or all the text so far"
            raise VoidError(f"{cause}. Set the target's `cumulative` to false for the first, or true for the second.")
        return texts[-1] if self._cumulative else "".join(texts)


def _may_be_cumulative(texts: Sequence[str]) -> bool:
    """Some applications send all the text so far each time, and may revise it."""
    grows = [later.startswith(one) for one, later in pairwise(texts) if later != one]
    return bool(grows) and sum(grows) * 2 >= len(grows)
