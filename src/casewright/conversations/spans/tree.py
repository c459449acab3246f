"""The spans of one trace as a tree, and the agent to which each belongs."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from casewright.conversations.spans.span import Span


class AgentRun(NamedTuple):
    """One agent may be run several times, even at once."""

    name: str
    span: str | None
    is_nested: bool


class Tree:
    def __init__(self, spans: Sequence[Span]) -> None:
        self.spans = spans
        self._by_id = {span.id: span for span in spans}
        self._has_agents = any(span.agent for span in spans)

    def ancestors(self, span: Span) -> Iterator[Span]:
        seen = {span.id}
        while span.parent in self._by_id and span.parent not in seen:
            span = self._by_id[span.parent]
            seen.add(span.id)
            yield span

    def outermost(self, kind: str) -> list[Span]:
        """One call that two libraries both recorded counts once."""
        wanted = [span for span in self.spans if span.kind == kind and span.messages]
        return [span for span in wanted if not any(one.kind == kind and one.messages for one in self.ancestors(span))]

    def summaries(self) -> list[Span]:
        """The input and output of the work as a whole."""
        return sorted(self.outermost("other"), key=lambda span: -len(span.messages))[:1]

    def tool_around(self, span: Span) -> Span | None:
        """The outermost."""
        return next((one for one in reversed([*self.ancestors(span)]) if one.kind == "tool"), None)

    def run_of(self, span: Span) -> AgentRun | None:
        """Some libraries name the agent on its own span alone, and others on all that are inside it."""
        named = [one for one in (span, *self.ancestors(span)) if one.agent] if self._has_agents else []
        if not named:
            return None
        name = str(named[0].agent)
        depth = next((n for n, one in enumerate(named) if one.agent != name), len(named))
        top = named[depth - 1]
        return AgentRun(name, top.id if top.kind == "other" else None, depth < len(named))

    def agent_of(self, span: Span) -> str | None:
        return run.name if (run := self.run_of(span)) else None
