"""Traces whose root span may never come, since it lies in another service."""

from itertools import takewhile
from typing import Any

from casewright.conversations.spans.otlp import trace_of, written_spans
from casewright.conversations.spans.span import Skips

QUIET_SECONDS = 10
"""Twice the time for which an SDK holds spans back."""
_REMOTE_PARENT = 0x300


class OpenTraces:
    """One has ended when a span says that its parent is remote, or else when it has gone quiet."""

    def __init__(self) -> None:
        self._due: dict[str, float] = {}
        """In the order of time."""
        self._ended: set[str] = set()

    def note(self, export: Any, now: float) -> None:
        with Skips().if_unreadable(""):  # The reader reports it.
            for span in written_spans(export):
                with Skips().if_unreadable(""):
                    if trace := trace_of(span):
                        self._due.pop(trace, None)
                        self._due[trace] = now + QUIET_SECONDS
                        if int(span.get("flags") or 0) & _REMOTE_PARENT == _REMOTE_PARENT:
                            self._ended.add(trace)

    def ended(self, now: float) -> set[str]:
        """Each is given once."""
        quiet = list(takewhile(lambda trace: self._due[trace] <= now, self._due))
        for trace in quiet:
            del self._due[trace]
        ended, self._ended = self._ended.union(quiet), set()
        return ended
