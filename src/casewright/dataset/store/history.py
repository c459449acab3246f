"""A case's log: every change to it and every note about it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter

from casewright.dataset.case import Case
from casewright.files.authors import Author
from casewright.files.formats.jsonl import parse_rows
from casewright.files.formats.models import Record
from casewright.files.storage.files import read_bytes

ChangeKind = Literal["add", "update", "retire", "restore"]
NoteKind = Literal["graded", "analyze", "difficult", "rubric-suspect", "observation"]
NoteVerdict = Literal["right", "wrong", "void"]
Mark = Literal["pass", "fail", "invalid"]
"""`invalid` marks the line as suspect: the fault is the case's, not the output's."""


class PreMergeVersion(Record):
    """A version as it stood on another branch, before a merge replayed it."""

    case: Case
    renamed: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    """The rubric ids that it had there, with those that its lines have here."""


class Change(Record):
    type: Literal["change"]
    rev: int
    at: str
    op: ChangeKind
    changes: list[dict[str, Any]]
    why: str
    by: Author
    case: Case
    was: tuple[PreMergeVersion, ...] = ()
    read: dict[str, Any] | None = None
    """What the case's file gave, where an import made this change. The next import merges against it."""


class Comment(Record):
    step: int | None = None
    text: str = ""


class Note(Record):
    type: Literal["note"]
    at: str
    kind: NoteKind
    case_rev: int = Field(alias="caseRev")
    run: str | None = None
    verdict: NoteVerdict | None = None
    rubric: dict[str, Mark] = {}  # noqa: RUF012 (pydantic copies defaults)
    text: str
    by: Author
    fingerprint: str | None = None
    """The question that its writer saw. zen's notes have only `caseRev`."""
    trial: int | None = None
    attempt: str | None = None
    """The stored output that it grades. A later note on the same attempt replaces this one."""
    checks: dict[str, Mark] = {}  # noqa: RUF012
    modes: tuple[str, ...] = ()
    """Failure modes: the writer's own names for what went wrong."""
    step: int | None = None
    """The first that went wrong, by its position among the messages, from 1."""
    more: tuple[Comment, ...] = ()
    """What was said of other steps."""
    queue: str | None = None
    """How the trial came to be graded. Only a random queue may calibrate a judge."""
    overall: bool = False
    """The verdict was given outright, rather than following from the lines."""
    kept: tuple[str, ...] = ()
    """The lines, and the `verdict`, that were carried over from the note before, and so may be another person's."""
    withdraws: bool = False
    """Its writer takes back all that they said. What it holds is other people's."""
    settles: bool = False
    """It decides between people's grades, and replaces none of them as theirs."""
    confirms: str | None = None
    """Its writer vouches for an expected answer. This is the hash of that answer and of what the case asks."""
    automatic: bool = False
    """Recorded from checks or a judge, not given by a person."""
    pinned_as: dict[str, str] = Field({}, alias="pinnedAs")
    """For a line whose id a merge changed: the id that it has in the run."""

    def moved(self, revision: int, renamed: Mapping[str, str]) -> "Note":
        """The same note, about the same version under its number and ids on this branch."""
        pinned = {renamed.get(line, line): self.pinned_as.get(line, line) for line in self.rubric}
        return self.replace(
            case_rev=revision,
            rubric={renamed.get(line, line): mark for line, mark in self.rubric.items()},
            pinned_as={here: there for here, there in pinned.items() if here != there},
        )

    @property
    def as_pinned(self) -> "Note":
        return self.moved(self.case_rev, self.pinned_as) if self.pinned_as else self


LogRow = Change | Note


@cache
def _log_row() -> TypeAdapter[LogRow]:
    return TypeAdapter(Annotated[LogRow, Field(discriminator="type")])


def parse_log_row(line: bytes) -> LogRow:
    return _log_row().validate_json(line)


@dataclass(frozen=True)
class History:
    rows: list[LogRow]

    @property
    def changes(self) -> list[Change]:
        return [row for row in self.rows if isinstance(row, Change)]

    def at(self, revision: int) -> Case | None:
        return next((change.case for change in reversed(self.changes) if change.rev <= revision), None)

    def placed(self, note: Note, seen: Case) -> Note:
        """A note on a version that a run pinned before a merge renumbered it."""
        version = attrgetter("rev", "lines", "fingerprint")
        for change in self.changes:
            for former in change.was:
                if version(former.case) == version(seen):
                    return note.moved(change.rev, former.renamed)
        return note

    def notes_on(self, fingerprint: str) -> list[Note]:
        """The notes that count for one version of the question, oldest first."""
        standing: dict[object, Note] = {}
        for position, note in enumerate(self.rows):
            if isinstance(note, Note) and self._question_seen(note) == fingerprint:
                key = note.attempt or position
                standing.pop(key, None)
                standing[key] = note
        return list(standing.values())

    def _question_seen(self, note: Note) -> str | None:
        if note.fingerprint:
            return note.fingerprint
        case = self.at(note.case_rev)
        return case.fingerprint if case else None


def latest_verdict(notes: list[Note]) -> NoteVerdict | None:
    """The last verdict given. Within one run, a person's outranks an automatic one."""
    decided = [note for note in notes if note.verdict]
    if not decided:
        return None
    personal = [note for note in decided if note.run == decided[-1].run and not note.automatic]
    return (personal or decided)[-1].verdict


def case_file(case_id: str) -> str:
    return f"cases/{case_id}.json"


def log_file(case_id: str) -> str:
    return f"log/{case_id}.jsonl"


def read_history(folder: Path, case_id: str, having: bytes = b"") -> History:
    """Empty unless the log has those bytes, or a damaged end. To search it is much quicker than to parse it."""
    log = read_bytes(path := f"{folder}/{log_file(case_id)}", optional=True)
    return History(parse_rows(log, parse_log_row, path) if having in log or not log.endswith(b"}\n") else [])


def trial_notes(folder: Path, case_id: str) -> list[Note]:
    """The notes that grade a stored output, with the rubric ids of its run."""
    rows = read_history(folder, case_id, having=b'"attempt"').rows
    return [row.as_pinned for row in rows if isinstance(row, Note) and row.attempt]
