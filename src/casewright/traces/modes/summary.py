"""Failure modes: how often each was seen, and whether reading still finds new ones.

A trace's modes are on its note. `modes.json`, in the batch's folder, has what a model proposed for it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import Field

from casewright.base.errors import UsageError, choices
from casewright.base.text import counted, one_line
from casewright.dataset.store.lock import SECONDS_TO_WAIT
from casewright.files.formats.documents import pretty
from casewright.files.formats.models import Record, read_versioned
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import write_atomic
from casewright.files.storage.locks import locked
from casewright.runs.modes.definitions import BOOK, VERSION, FailureMode, changing_modes, read_modes
from casewright.runs.notes import own_notes
from casewright.runs.records import StoredRun
from casewright.statistics.intervals import FEWEST_GRADES, Rate
from casewright.traces.reading.search import TraceSet
from casewright.traces.reading.trace import Trace, named_traces

QUIET = 20
"""After this many traces without a new mode, more reading is unlikely to find a common one."""


class ProposedMode(Record):
    line: str = ""
    traces: tuple[str, ...]


class ModeBook(Record):
    version: int
    lines: dict[str, str] = Field(default_factory=dict)
    """Rubric lines from when they belonged to a batch. `read_modes` reads them."""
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
    """What puts the book, the definition, and the grades of this mode's traces, back as they are now."""
    before, traces = read_book(run), list(named_traces(run, [one.name for one in mode.traces]))
    with changing_modes(run.project) as modes:
        defined = modes.get(mode.name)

    def restore() -> None:
        with changing_modes(run.project) as modes:
            modes.pop(mode.name, None)
            modes.update({mode.name: defined} if defined else {})
        with changing_book(run, before):
            for trace in traces:
                trace.graded(trace.grade)

    return restore


def known_modes(run: StoredRun) -> list[str]:
    latest = {note.attempt: note for note in own_notes(run)}
    return sorted({*read_modes(run.project), *(mode for note in latest.values() for mode in note.modes)})


def listed_name(batch: str, trace: str, among: Sequence[StoredRun]) -> str:
    return f"{batch}/{trace}" if among[1:] else trace


def read_traces(found: TraceSet, *, with_void: bool = False) -> list[Trace]:
    """Those that a person has said something of, in the order in which they were first noted."""
    notes = sorted((note for run in found.batches for note in own_notes(run)), key=lambda note: note.at)
    order = {attempt: place for place, attempt in enumerate(dict.fromkeys(note.attempt or "" for note in notes))}
    traces = sorted(found.with_attempts(order).traces() if order else (), key=lambda one: order[one.row.attempt])
    said = (one for one in traces if one.verdict or one.grade.modes or one.grade.text)
    return [one for one in said if with_void or one.verdict != "void"]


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
    defined: FailureMode | None = None
    batches: Sequence[StoredRun] = ()

    @property
    def share(self) -> str:
        """Of those read: counts, while they are too few for a rate."""
        return f"{self.rate.hits} of {self.rate.total}" if 0 < self.rate.total < FEWEST_GRADES else str(self.rate)

    def to_json(self) -> dict[str, Any]:
        seen = {"count": len(self.traces), "rate": self.rate.value, "interval": self.rate.interval}
        traces = [listed_name(one.run.name, one.name, self.batches) for one in self.traces]
        rest = {"line": self.line, "model_labelled": self.model_labelled, "traces": traces}
        return (self.defined or FailureMode(self.name)).to_json() | seen | rest


@dataclass(frozen=True)
class ModeSummary:
    """What a person has made of some traces, beside the project's modes."""

    found: TraceSet
    read: list[Trace]
    """In the order in which they were first noted."""
    books: Mapping[str, ModeBook]
    """By batch."""
    defined: Mapping[str, FailureMode]

    @classmethod
    def of(cls, project: ProjectFolder, found: TraceSet) -> "ModeSummary":
        books, defined = {run.name: read_book(run) for run in found.batches}, read_modes(project)
        if len(books) == 1:
            defined = {name: mode.in_run(*books) for name, mode in defined.items()}
        return cls(found, read_traces(found), books, defined)

    @cached_property
    def size(self) -> int:
        return self.found.count()

    @cached_property
    def modes(self) -> list[Mode]:
        """The commonest first."""
        found = []
        for name in dict.fromkeys([*self.first_seen, *self.defined]):
            traces, defined = [one for one in self.read if name in one.grade.modes], self.defined.get(name)
            by_model = sum(one.name in self.books[one.run.name].model_labelled.get(name, ()) for one in traces)
            rate, line = Rate(len(traces), len(self.read)), defined.line if defined else None
            found.append(Mode(name, traces, rate, line, by_model, defined=defined, batches=self.found.batches))
        return sorted(found, key=lambda mode: -len(mode.traces))

    @property
    def proposals(self) -> list[Mode]:
        found = []
        for batch, book in self.books.items():
            for name, proposed in book.proposed.items():
                traces = [one for one in self.read if one.run.name == batch and one.name in proposed.traces]
                rate, line = Rate(len(traces), len(self.read)), proposed.line or None
                found.append(Mode(name, traces, rate, line, len(traces), is_proposed=True, batches=self.found.batches))
        return [one for one in found if one.traces]

    def mode(self, name: str) -> Mode:
        if found := next((one for one in self.modes if one.name == name), None):
            return found
        if any(name in book.proposed for book in self.books.values()):
            raise UsageError(f"the failure mode {name!r} is only proposed", remedy="Accept it first.")
        remedy = (
            choices(name, [one.name for one in self.modes]) if self.modes else "`casewright traces define` makes one."
        )
        raise UsageError(f"there is no failure mode {name!r}", remedy=remedy)

    @property
    def ungrouped(self) -> list[Trace]:
        return [one for one in self.read if one.verdict != "pass" and not one.grade.modes]

    @cached_property
    def first_seen(self) -> dict[str, int]:
        """For each mode, how many traces had been read when it appeared."""
        seen: dict[str, int] = {}
        for number, trace in enumerate(self.read, 1):
            seen |= {mode: number for mode in trace.grade.modes if mode not in seen}
        return seen

    @property
    def since_new(self) -> int:
        """How many traces were read after the last new mode. A failure that has no mode yet may be one."""
        ungrouped = {one.row.attempt for one in self.ungrouped}
        unknown = (number for number, one in enumerate(self.read, 1) if one.row.attempt in ungrouped)
        return len(self.read) - max([0, *self.first_seen.values(), *unknown])

    @property
    def is_saturated(self) -> bool:
        return self.since_new >= QUIET

    @property
    def saturation(self) -> str:
        if self.is_saturated:
            return f"No new mode has appeared in the last {counted(self.since_new, 'trace')}."
        return f"New modes may still appear. Read {QUIET - self.since_new} more without a new one before you stop."
