"""The spans that came back for one call, and whether they are all of them. No I/O."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from casewright.conversations.conversation import Conversation
from casewright.conversations.spans.otlp import (
    is_cut,
    is_empty_search,
    is_of_pydantic_ai,
    is_request_to_a_service,
    is_served_request,
    read_span,
)
from casewright.conversations.spans.span import Skips, Span

MAX_SPANS = 10_000

STRAY_SPAN = "a span was made outside any trial's context, so give threads the context, as asyncio.to_thread does"


@dataclass
class OtherTrace:
    """What is known of a trace that is no call's."""

    work: list[float] = field(default_factory=list)
    """When its models' and tools' spans began."""
    is_served: bool = False
    """It is somebody else's request."""
    has_ended: bool = False

    def add(self, written: Iterable[dict[str, Any]]) -> None:
        for one in written:
            with Skips().if_unreadable("a span"):
                self.is_served |= is_served_request(one)
                span = read_span(one)
                self.has_ended |= not span.parent
                self.work += [span.start] * (span.kind != "other")


@dataclass
class CallTrace:
    id: str = field(default_factory=lambda: secrets.token_hex(16))
    parent: str = field(default_factory=lambda: secrets.token_hex(8))
    """The id of the span that stands for the call."""
    spans: dict[str, Span] = field(default_factory=dict)
    """By id, since an exporter may send one twice."""
    gaps: list[str] = field(default_factory=list)
    """Why something that the application did may be missing."""
    requests: set[str] = field(default_factory=set)
    """The spans of its requests to other services."""
    others: dict[str, OtherTrace] = field(default_factory=dict)
    """The traces of no call, of which spans arrived meanwhile."""
    has_empty_search: bool = False
    has_pydantic_ai: bool = False

    @classmethod
    def recorded(cls, recording: Mapping[str, Any]) -> Self:
        """From what `recorder.spans` gives."""
        trace = cls(parent=recording["parent"])
        trace.add(recording["spans"])
        if recording["open"] and trace.shows_work:
            trace.gaps.append("a span had not ended when the function returned")
        if recording["strays"]:
            trace.gaps.append(STRAY_SPAN)
        return trace

    @property
    def traceparent(self) -> str:
        return f"00-{self.id}-{self.parent}-01"

    @property
    def shows_work(self) -> bool:
        """The spans of a web server or a database say nothing of a conversation."""
        return self.has_empty_search or any(span.kind != "other" or span.passages for span in self.spans.values())

    @property
    def strays(self) -> list[OtherTrace]:
        """Work that began during the call, by the application's own clock, and that no other request accounts for."""
        start = min((span.start for span in self.spans.values()), default=0)
        end = max((span.end for span in self.spans.values()), default=0)
        return [one for one in self.others.values() if not one.is_served and any(start <= at <= end for at in one.work)]

    @property
    def roots(self) -> list[Span]:
        return [span for span in self.spans.values() if not span.parent]

    @property
    def has_orphans(self) -> bool:
        """A span is sent when it ends, so one whose parent is missing is part of work that we have not seen end."""
        return any(span.parent and span.parent not in self.spans for span in self.spans.values())

    @property
    def may_grow(self) -> bool:
        """Another service sends its spans in its own time. A model's provider sends none."""
        if any(not one.has_ended for one in self.strays):  # It may yet prove to be another request.
            return True
        answered = {span.parent for span in self.spans.values()}
        waiting = (self.spans[one] for one in self.requests - answered)
        return any(all(one.kind != "model" for one in self._ancestors(span)) for span in waiting)

    def reaches(self, reply: Conversation) -> bool:
        """Whether its end was seen. Without a span around the work, only the answer itself shows that."""
        if not (last := max(self.roots, key=lambda span: span.end, default=None)) or self.has_orphans:
            return False
        if last.kind == "other" and any(span.parent == last.id for span in self.spans.values()):
            return True
        if last.kind == "other" and not self.shows_work:
            return True
        names = {call.name for call in reply.tool_calls}
        return any(
            all(call.name in names for call in one.tool_calls)
            if one.tool_calls
            else one.role == "assistant" and bool(one.text.strip()) and one.text.strip() == reply.output.strip()
            for one in last.answered[-1:]
        )

    def add(self, written: Iterable[dict[str, Any]]) -> None:
        skips = Skips()
        for one in written:
            if len(self.spans) >= MAX_SPANS:
                self.gaps.append(f"there are more spans than the limit of {MAX_SPANS:,}")
                break
            with skips.if_unreadable("a span"):
                span = read_span(one)
                self.spans[span.id] = span.replace(parent=None) if span.parent == self.parent else span
                if span.kind == "other" and is_request_to_a_service(one):
                    self.requests.add(span.id)
                self.has_empty_search |= span.kind == "other" and not span.error and is_empty_search(one)
                self.has_pydantic_ai = self.has_pydantic_ai or is_of_pydantic_ai(one)
                if is_cut(one) and span.kind == "model":
                    self.gaps.append("a span lost attributes, so raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT")
        self.gaps += [f"a span cannot be read ({why})" for why in skips.counts]

    def _ancestors(self, span: Span) -> Iterator[Span]:
        seen = {span.id}
        while span.parent in self.spans and span.parent not in seen:
            seen.add((span := self.spans[span.parent]).id)
            yield span
