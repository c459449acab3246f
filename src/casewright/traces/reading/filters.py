"""Which traces are meant."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from casewright.base.flags import Flag
from casewright.base.queries import Vocabulary, terms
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


_FLAGS = [one.name.replace("_", "-") for one in fields(TraceFilters) if one.name != "text"]
VOCABULARY: Vocabulary = dict.fromkeys(_FLAGS, list) | {
    "error": lambda: ["yes", "no"],
    "verdict": lambda: ["pass", "fail", "none"],
}


def filters_in(query: str) -> dict[str, Any]:
    """The parameters that a filter box gives: `flag:value` for each flag, and any other word as text."""
    given: dict[str, Any] = {}
    words = []
    for flag, value in terms(query, _FLAGS):
        if flag is None:
            words.append(value)
        elif (name := flag.replace("-", "_")) in ("tool", "meta", "mode", "batch"):
            given.setdefault(name, []).append(value)
        else:
            given[name] = value.lower() not in ("no", "false", "0") if name == "error" else value or None
    return given | {"text": " ".join(words)}
