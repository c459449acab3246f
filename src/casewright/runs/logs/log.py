"""One arm's results as another tool recorded them."""

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from casewright.checks.check import LineGrade
from casewright.conversations.conversation import Message, Usage


@dataclass(frozen=True)
class LoggedTrial:
    messages: list[Message] = field(default_factory=list)
    output: str = ""
    error: str | None = None
    """Why there is no output to grade."""
    score: float | None = None
    """1 where the other tool passed it, less where it failed it, and None where it gave no verdict."""
    scores: dict[str, LineGrade] = field(default_factory=dict)
    """What each scorer or assertion said."""
    usage: Usage | None = None
    cost: float | None = None
    latency: float | None = None
    at: str | None = None
    truncated: bool = False
    shows_calls: bool = False


@dataclass(frozen=True)
class LoggedCase:
    id: str | None
    """None where it has no name that would be the same in the next log."""
    fields: dict[str, Any]
    scoring: str
    """The hash of what it was scored by."""
    trials: list[LoggedTrial]


@dataclass(frozen=True)
class Log:
    tool: str
    title: str
    """For the run's name."""
    model: str
    setup: str
    """The hash of all else that made the arm what it was. The settings themselves may hold keys."""
    at: str | None
    cases: list[LoggedCase]
    prompt: str | None = None
    remarks: tuple[str, ...] = ()


def moment(written: str | None) -> str | None:
    """In the form of our own times, which are sorted as text."""
    if not written:
        return None
    return datetime.fromisoformat(written).astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def amount(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and math.isfinite(value) and value >= 0 else None
