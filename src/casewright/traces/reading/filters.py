"""Which traces are meant."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.queries import Vocabulary, split_negated, terms
from casewright.traces.reading.scope import Scope


@dataclass(frozen=True)
class TraceFilters(Scope):
    """Filters"""

    text: Annotated[str, Flag("Has words that start like these, in a message, a call or your note.", "WORDS")] = ""
    tool: Annotated[Sequence[str], Flag("Calls this tool.", "NAME")] = ()
    error: Annotated[bool | None, Flag("A span or a tool call failed.", names="--error/--no-error")] = None
    min_score: Annotated[float | None, Flag("Of the score that it came with.", "N")] = None
    max_score: Annotated[float | None, Flag(metavar="N")] = None
    min_steps: Annotated[int | None, Flag("Its length, in messages.", "N", least=0)] = None
    max_steps: Annotated[int | None, Flag(metavar="N", least=0)] = None
    min_cost: Annotated[float | None, Flag(metavar="AMOUNT", least=0)] = None
    max_cost: Annotated[float | None, Flag(metavar="AMOUNT", least=0)] = None
    verdict: Annotated[Literal["pass", "fail", "none"] | None, Flag("Your own.")] = None
    mode: Annotated[Sequence[str], Flag("Has this failure mode, by your note or by its detector.", "NAME")] = ()
    not_: Annotated[Sequence[str], Flag("Without those that this finds, such as tool:search.", "FILTER")] = ()

    @property
    def negated(self) -> list["TraceFilters"]:
        """What finds the traces to leave out."""
        return list(map(_negated, self.not_))

    @property
    def needs_words(self) -> bool:
        return bool(self.text) or any(one.needs_words for one in self.negated)


_FLAGS = [one.name.replace("_", "-") for one in fields(TraceFilters) if one.name not in ("text", "not_")]
VOCABULARY: Vocabulary = dict.fromkeys(_FLAGS, list) | {
    "error": lambda: ["yes", "no"],
    "verdict": lambda: ["pass", "fail", "none"],
}


def filters_in(query: str) -> dict[str, Any]:
    """The parameters that a filter box gives: `flag:value` for each flag, and any other word as text."""
    query, negated = split_negated(query)
    given: dict[str, Any] = {}
    if negated := [term for term in negated if any(value for _, value in terms(term, _FLAGS))]:
        given["not_"] = negated
    words = []
    for flag, value in terms(query, _FLAGS):
        if flag is None:
            words.append(value)
        elif (name := flag.replace("-", "_")) in ("tool", "meta", "mode", "batch"):
            given.setdefault(name, []).append(value)
        else:
            given[name] = value.lower() not in ("no", "false", "0") if name == "error" else value or None
    return given | {"text": " ".join(words)}


def _negated(term: str) -> TraceFilters:
    given = filters_in(term)
    try:
        given["meta"] = dict(pair.split("=", 1) for pair in given.get("meta", ()))
        bounds = {name: float(value) for name, value in given.items() if name.startswith(("min_", "max_")) and value}
        given |= bounds
        found = TraceFilters(**given)
        is_verdict = found.verdict in (None, *VOCABULARY["verdict"]())
        if found != TraceFilters() and is_verdict and all(map(math.isfinite, bounds.values())):
            return found
    except ValueError:
        pass
    remedy = "Write a word, or a filter such as tool:NAME, meta:KEY=VALUE, min-steps:5 or verdict:pass."
    raise UsageError(f"{term!r} names no traces to leave out", remedy=remedy)
