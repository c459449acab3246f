"""What is known of traces without reading their messages."""

from dataclasses import dataclass
from operator import add
from typing import Any, NamedTuple


def trace_name(case: str, trial: int) -> str:
    return case if trial == 1 else f"{case}:{trial}"


class Row(NamedTuple):
    batch: str
    name: str
    attempt: str
    time: float | None
    """In seconds since 1970. None where the trace recorded none."""
    metadata: dict[str, Any]
    latency: float | None
    cost: float | None
    error: bool
    score: float | None
    chance: float
    """A random number from 0 up to 1, fixed for the trace. The random order is by this."""
    position: int = 0
    """In its batch's file. It is the higher, the later the trace was stored or extended."""


class Sums(NamedTuple):
    """Of the traces that have the figure: enough for a mean and its interval."""

    size: int
    total: float
    squares: float


@dataclass(frozen=True)
class Totals:
    period: str
    """A day, the Monday of a week, or a value of a metadata key."""
    traces: int
    errors: int
    latency: Sums
    cost: Sums
    first: float | None
    """The time of its earliest trace."""

    def __add__(self, other: "Totals") -> "Totals":
        latency, cost = Sums(*map(add, self.latency, other.latency)), Sums(*map(add, self.cost, other.cost))
        first = min((one.first for one in (self, other) if one.first is not None), default=None)
        return Totals(self.period, self.traces + other.traces, self.errors + other.errors, latency, cost, first)
