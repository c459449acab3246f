"""Which traces of a batch are meant."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from casewright.base.flags import Flag
from casewright.base.text import has_words
from casewright.files.formats.documents import as_text
from casewright.traces.intake.formats.logs import field_at
from casewright.traces.reading.scope import Scope
from casewright.traces.reading.trace import Trace

_TERM = re.compile(r'(?:[^\s"]|"[^"]*"?)+')


@dataclass(frozen=True)
class TraceFilters(Scope):
    """Filters"""

    text: Annotated[str, Flag("Has these words, in a message, a call or your note.", "WORDS")] = ""
    tool: Annotated[Sequence[str], Flag("Calls this tool.", "NAME")] = ()
    error: Annotated[bool | None, Flag("A span or a tool call failed.", names="--error/--no-error")] = None
    min_score: Annotated[float | None, Flag("Of the score that it came with.", "N")] = None
    max_score: Annotated[float | None, Flag(metavar="N")] = None
    min_steps: Annotated[int | None, Flag("Its length, in messages.", "N", least=0)] = None
    max_steps: Annotated[int | None, Flag(metavar="N", least=0)] = None
    min_cost: Annotated[float | None, Flag(metavar="AMOUNT", least=0)] = None
    max_cost: Annotated[float | None, Flag(metavar="AMOUNT", least=0)] = None
    verdict: Annotated[Literal["pass", "fail", "none"] | None, Flag("Your own.")] = None
    mode: Annotated[Sequence[str], Flag("Has this failure mode.", "NAME")] = ()

    def admits(self, trace: Trace) -> bool:
        return (
            _within(self.min_score, trace.row.score, self.max_score)
            and _within(self.min_steps, len(trace.messages), self.max_steps)
            and _within(self.min_cost, trace.row.cost, self.max_cost)
            and self.error in (None, bool(trace.error))
            and self.verdict in (None, trace.verdict or "none")
            and set(self.tool) <= set(trace.tools)
            and set(self.mode) <= set(trace.grade.modes)
            and all(_holds(trace.metadata, key, value) for key, value in self.meta.items())
            and (not self.text or has_words(_words(trace), self.text))
        )


def _within(least: float | None, value: float | None, most: float | None) -> bool:
    if value is None:
        return least is None and most is None
    return (least is None or least <= value) and (most is None or value <= most)


def _holds(metadata: Mapping[str, Any], key: str, wanted: str) -> bool:
    """A list, such as of tags, holds each of its items."""
    value = field_at(metadata, key)
    return value is not None and wanted in map(as_text, value if isinstance(value, list) else [value])


def _words(trace: Trace) -> str:
    """Without the system prompt, whose words every trace shares."""
    said = (one.text for one in trace.messages if one.role not in ("system", "developer"))
    calls = (f"{call.name} {as_text(call.input)}" for call in trace.conversation.tool_calls)
    return "\n".join([trace.name, trace.grade.text, trace.error or "", *said, *calls])


def filters_in(query: str) -> dict[str, Any]:
    """The parameters that a filter box gives: `flag:value` for each flag, and any other word as text."""
    names = {one.name for one in fields(TraceFilters)} - {"text"}
    given: dict[str, Any] = {}
    words = []
    for term in (term.replace('"', "") for term in _TERM.findall(query)):
        flag, is_filter, value = term.partition(":")
        if not is_filter or (name := flag.replace("-", "_")) not in names:
            words.append(term)
        elif name in ("tool", "meta", "mode"):
            given.setdefault(name, []).append(value)
        else:
            given[name] = value.lower() not in ("no", "false", "0") if name == "error" else value or None
    return given | {"text": " ".join(words)}
