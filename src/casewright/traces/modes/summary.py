"""Failure modes: how often each was seen, and whether reading still finds new ones.

A trace's modes are on its note. `modes.json`, in the batch's folder, has what belongs to a mode itself.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from casewright.base.errors import UsageError, choices
from casewright.base.text import counted, one_line
from casewright.dataset.store.lock import SECONDS_TO_WAIT
from casewright.files.formats.documents import pretty
from casewright.files.formats.models import Record, read_versioned
from casewright.files.storage.files import write_atomic
from casewright.files.storage.locks import locked
from casewright.runs.notes import own_notes
from casewright.runs.records import StoredRun
from casewright.statistics.intervals import Rate
from casewright.traces.reading.trace import Trace, named_traces, shuffled

BOOK, VERSION = "modes.json", 1
QUIET = 20
"""After this many traces without a new mode, more reading is unlikely to find a common one."""


class ProposedMode(Record):
    line: str = ""
    traces: tuple[str, ...]


class ModeBook(Record):
    version: int
    lines: dict[str, str] = Field(default_factory=dict)
    """Each mode's rubric line, which a trace passes if it is free of the mode."""
    proposed: dict[str, ProposedMode] = Field(default_factory=dict)
    """A model's grouping, which counts for nothing until it is accepted."""
    proposer: dict[str, str] = Field(default_factory=dict)
    """The target that proposed each mode."""
    model_labelled: dict[str, list[str]] = Field(default_factory=dict)
    """The traces that got a mode from an accepted proposal."""


def read_book(run: StoredRun) -> ModeBook:
    path = run.folder / BOOK
    return read_versioned(path, ModeBook, VERSION) if path.exists() else ModeBook(version=VERSION)


@contextmanager
def changing_book(run: StoredRun, start: ModeBook | None = None) -> Iterator[ModeBook]:
    with locked(run.folder / ".modes.lock", wait=SECONDS_TO_WAIT):
        yield (book := start or read_book(run))
        write_atomic(run.folder / BOOK, pretty(book.model_dump(mode="json")))


def restorer(run: StoredRun, mode: "Mode") -> Callable[[], None]:
    """What puts the book, and the grades of this mode's traces, back as they are now."""
    before, traces = read_book(run), list(named_traces(run, [one.name for one in mode.traces]))

    def restore() -> None:
        with changing_book(run, before):
            for trace in traces:
                trace.graded(trace.grade)

    return restore


def known_modes(run: StoredRun) -> list[str]:
    latest = {note.attempt: note for note in own_notes(run)}
    return sorted({mode for note in latest.values() for mode in note.modes})


def avoiding(failure: str) -> str:
    """A note says what went wrong, and a rubric line must say what is right."""
    return f"Avoids this failure: {one_line(failure)}"


@dataclass(frozen=True)
class Mode:
    name: str
    traces: Sequence[Trace]
    rate: Rate
    """Among the traces that were read."""
    line: str | None
    model_labelled: int
    is_proposed: bool = False

    def to_json(self) -> dict[str, Any]:
        seen = {"count": len(self.traces), "rate": self.rate.value, "interval": self.rate.interval}
        rest = {"line": self.line, "model_labelled": self.model_labelled, "traces": [one.name for one in self.traces]}
        return {"mode": self.name, **seen, **rest}


@dataclass(frozen=True)
class ModeSummary:
    """What a person has made of a batch."""

    run: StoredRun
    order: dict[str, str]
    """As `shuffled` gives it."""
    read: list[Trace]
    """In the order in which they were first noted."""
    book: ModeBook

    @classmethod
    def of(cls, run: StoredRun) -> "ModeSummary":
        order = shuffled(run)
        names = {attempt: name for name, attempt in order.items()}
        noted = dict.fromkeys(note.attempt for note in own_notes(run))
        traces = named_traces(run, (names[attempt] for attempt in noted if attempt in names))
        read = [one for one in traces if one.verdict != "void" and (one.verdict or one.grade.modes or one.grade.text)]
        return cls(run, order, read, read_book(run))

    @property
    def modes(self) -> list[Mode]:
        """The commonest first."""
        found = []
        for name in self.first_seen:
            traces = [one for one in self.read if name in one.grade.modes]
            by_model = sum(one.name in self.book.model_labelled.get(name, ()) for one in traces)
            found.append(Mode(name, traces, Rate(len(traces), len(self.read)), self.book.lines.get(name), by_model))
        return sorted(found, key=lambda mode: -len(mode.traces))

    @property
    def proposals(self) -> list[Mode]:
        found = []
        for name, proposed in self.book.proposed.items():
            traces = [one for one in self.read if one.name in proposed.traces]
            rate = Rate(len(traces), len(self.read))
            found.append(Mode(name, traces, rate, proposed.line or None, len(traces), is_proposed=True))
        return [one for one in found if one.traces]

    def mode(self, name: str) -> Mode:
        if found := next((one for one in self.modes if one.name == name), None):
            return found
        if name in self.book.proposed:
            raise UsageError(f"the failure mode {name!r} is only proposed", remedy="Accept it first.")
        remedy = choices(name, self.first_seen) if self.first_seen else "`casewright traces note --mode` gives one."
        raise UsageError(f"no trace of {self.run.name} has the failure mode {name!r}", remedy=remedy)

    @property
    def ungrouped(self) -> list[Trace]:
        return [one for one in self.read if one.verdict != "pass" and not one.grade.modes]

    @property
    def first_seen(self) -> dict[str, int]:
        """For each mode, how many traces had been read when it appeared."""
        seen: dict[str, int] = {}
        for number, trace in enumerate(self.read, 1):
            seen |= {mode: number for mode in trace.grade.modes if mode not in seen}
        return seen

    @property
    def since_new(self) -> int:
        """How many traces were read after the last new mode. A failure that has no mode yet may be one."""
        ungrouped = {one.name for one in self.ungrouped}
        unknown = (number for number, one in enumerate(self.read, 1) if one.name in ungrouped)
        return len(self.read) - max([0, *self.first_seen.values(), *unknown])

    @property
    def is_saturated(self) -> bool:
        return self.since_new >= QUIET

    @property
    def saturation(self) -> str:
        if self.is_saturated:
            return f"No new mode has appeared in the last {counted(self.since_new, 'trace')}."
        return f"New modes may still appear. Read {QUIET - self.since_new} more without a new one before you stop."
