"""The rows of a run's files: its trials, their grades, and choices between two of them."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field

from casewright.batches.files import StoredTrace
from casewright.checks.check import LineGrade
from casewright.conversations.conversation import Conversation, Message, Usage
from casewright.dataset.case import Case
from casewright.files.authors import Author
from casewright.files.formats.models import Record, ScrubbedRecord


class CallCost(Record):
    usage: Usage | None = None
    cost: float | None = None

    @classmethod
    def total(cls, paid: "Iterable[CallCost | Message | None]") -> "CallCost | None":
        """None if nothing is known to have been paid."""
        parts = list(filter(None, paid))
        usages, costs = [one.usage for one in parts if one.usage], [one.cost for one in parts if one.cost is not None]
        if not (usages or costs):
            return None
        return cls(usage=Usage.total(usages) if usages else None, cost=sum(costs) if costs else None)


class Recording(Record):
    """What a trace holds besides its messages."""

    key: str
    """Tells it from every other, so that it is imported once."""
    size: int
    """How many spans it was made from, or how many messages it came with. Only a larger one replaces it."""
    format: str
    file: str | None = None
    ids: tuple[str, ...] = ()
    session: str | None = None
    trial: int | None = None
    """As it was recorded, which may be from 0."""
    metadata: dict[str, Any] = Field(default_factory=dict)
    tools: tuple[dict[str, Any], ...] = ()
    """Those that the model was offered, each with `name`, `description` and `parameters`."""
    error: str | None = None
    is_timed: bool = True
    """Otherwise its trial's time is that of its import."""


class TrialRow(ScrubbedRecord):
    case: str
    trial: int
    attempt: str
    """Names this one output. A void trial that is tried again gets a new attempt."""
    at: str
    reply: Conversation | None = None
    void: str | None = None
    usage: Usage | None = None
    """Of a void trial, which has no reply to hold it: what was paid for all the same."""
    latency: float | None = None
    cost: float | None = None
    cached: bool = False
    user: CallCost | None = None
    """What the simulated user took, which is no part of `cost`."""
    wasted: CallCost | None = None
    """What the target took in earlier attempts, for calls that this one does not hold. It is no part of `cost`."""
    score: float | None = None
    """From 0 to 1, as it was recorded elsewhere."""
    scores: dict[str, LineGrade] = Field(default_factory=dict)
    """What each of another tool's scorers said. They explain `score`, and decide nothing."""
    trace: Recording | None = None

    @classmethod
    def of_trace(cls, trace: StoredTrace) -> "TrialRow":
        row = trace.row
        recording = Recording(
            **{name: getattr(row, name) for name in ("key", "size", "format", "file", "session", "metadata", "error")},
            ids=tuple(trace.ids),
            trial=row.recorded_trial,
            tools=tuple(trace.tools),
            is_timed=row.at is not None,
        )
        same = {name: getattr(row, name) for name in ("case", "trial", "attempt", "latency", "cost", "score")}
        return cls(**same, at=row.at or row.stored, reply=trace.reply, trace=recording)


class Grading(ScrubbedRecord):
    """One grader's conclusions about one attempt."""

    attempt: str
    fingerprint: str
    grader: Literal["checks", "judge"]
    judge: str | None = None
    """The fingerprint of the judge's arm. Only the run's present judge counts."""
    lines: dict[str, LineGrade] = Field(default_factory=dict)
    split: tuple[str, ...] = ()
    """The lines on which a panel's members differ. One with no majority has no grade."""
    error: str | None = None
    usage: Usage | None = None
    cost: float | None = None

    @classmethod
    def of_checks(cls, case: Case, trial: TrialRow, lines: dict[str, LineGrade], error: str | None) -> "Grading":
        return cls(attempt=trial.attempt, fingerprint=case.fingerprint, grader="checks", lines=lines, error=error)


class UsedGrade(Record):
    """People's grade of an attempt has gone into shaping a judge."""

    attempt: str
    judge: str
    purpose: str
    at: str


class PairChoice(ScrubbedRecord):
    """A judge's or a person's choice between two attempts."""

    attempts: tuple[str, str]
    """In the order in which they were shown."""
    fingerprint: str
    winner: Literal["1", "2", "tie"]
    reason: str = ""
    judge: str | None = None
    by: Author | None = None
    at: str
