"""The spans of one trace as a tree, and the agent to which each belongs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from casewright.conversations.spans.span import Span


class AgentRun(NamedTuple):
    """One agent may be run several times, even at once."""

    name: str
    span: str | None
    is_nested: bool


def with_repeats_nested(spans: Sequence[Span]) -> list[Span]:
    """A model's client may record a call that an instrumentation records too, as its sibling. It becomes its child."""
    alike: dict[object, list[Span]] = defaultdict(list)
    for span in spans:
        if span.kind == "model" and span.usage:
            alike[span.trace, span.parent, span.usage.input_tokens, span.usage.output_tokens].append(span)
    parents: dict[int, str] = {}
    for group in (group for group in alike.values() if len(group) > 1):
        free = list(group)
        for inner in (one for one in group if not one.messages):
            if outer := next((one for one in free if _repeats(inner, one)), None):
                free = [one for one in free if one is not outer and one is not inner]
                parents[id(inner)] = outer.id
    return [span.replace(parent=parents[id(span)]) if id(span) in parents else span for span in spans]


def _repeats(inner: Span, outer: Span) -> bool:
    """Two calls at once that one library recorded have the same attributes."""
    is_within = outer.start <= inner.start < inner.end <= outer.end
    return is_within and inner.metadata.keys() - {"model"} != outer.metadata.keys() - {"model"}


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
