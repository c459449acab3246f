"""The files of a batch, their rows, and where its folder is."""

import shutil
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from casewright.conversations.conversation import Evidence, Usage
from casewright.files.authors import Author
from casewright.files.formats.documents import digest
from casewright.files.formats.models import Record
from casewright.files.project import ProjectFolder, cache_folder, checked_name

FORMAT_VERSION = 1
HEADER, TRACES, MESSAGES, SPANS, CASES = "batch.json", "traces.jsonl", "messages.jsonl", "spans.jsonl", "cases.jsonl"
INTAKE_LOCK = "intake.lock"
"""Held by the one process that adds to a batch, for as long as it does."""
OUT_OF_GIT, IN_GIT = b"*\n", b"*.lock\n"
ASIDE = "~batch"
"""Ends the name of a batch's folder under `runs/`, where it is when `traces/` has no room for it."""

Refs = tuple[str | tuple[str], ...]
"""A list that is kept short. An item in brackets is the id of a piece that holds a stretch of it."""


class BatchHeader(Record):
    version: int
    id: str
    at: str
    by: Author
    source: str
    """The first file that was imported, or the listener's address."""
    judge: dict[str, Any] | None = None
    trials: int = 1
    """The most traces that one case has."""
    concurrency: int
    """Of grading."""
    migrated: str | None = None
    """The hash of the run that it was made from, if an earlier release stored it."""


class Ends(Record):
    """What tells that one trace goes on where another stopped, when no session says so."""

    sent: str | None = None
    """The hash of the history that it began with."""
    said: str | None = None
    """The hash of all that had been said by its end."""
    user: str | None = None
    """The hash of the user's id."""


class TraceRow(Record):
    """One conversation, as far as it was known. All but its messages can be read from the row alone."""

    key: str
    """Tells it from every other, so that it is imported once."""
    size: int
    """How many spans it was made from, or how many messages it came with. Only a larger one replaces it."""
    case: str
    trial: int = 1
    attempt: str
    replaces: tuple[str, ...] = ()
    """The attempts of the earlier rows that it makes obsolete."""
    remasked: bool = False
    """Messages of the rows that it replaces have been masked further, so they no longer read as they did."""
    at: str | None = None
    """When it happened, if that was recorded."""
    stored: str
    format: str
    file: str | None = None
    ids: Refs = ()
    session: str | None = None
    recorded_trial: int | None = None
    metadata: dict[str, Any] = Field(default_factory=dict)
    error: str | None = None
    latency: float | None = None
    cost: float | None = None
    usage: Usage | None = None
    score: float | None = None
    reported: tuple[Evidence, ...] = ()
    tools: str | None = None
    messages: Refs = ()
    opening: int = 0
    """How many of the messages came before the first answer."""
    opens: str | None = None
    """The hash of its case's input, if its opening and its metadata are that case's input and variables."""
    own_opening: bool = False
    """Its case does not open as it does."""
    reply: dict[str, Any] = Field(default_factory=dict)
    """Where an earlier release summed its messages up otherwise than they are now: what it stored."""
    ends: Ends | None = None


class SpanRow(NamedTuple):
    """A span, whose text is in pieces. It is stored as a list, since an agent's trace has hundreds."""

    hash: str
    id: str
    parent: str | None
    start: float
    end: float
    rest: str
    asked: Refs
    answered: Refs
    usage: tuple[int, int] | Usage | None = None
    """Two numbers are the input and the output tokens."""
    cost: float | None = None


class SpanLine(Record):
    """Spans of one trace. One that only `joins` ties the trace to others, where no session does."""

    trace: str
    session: str | None = None
    joins: str | None = None
    spans: tuple[SpanRow, ...] = ()


def _places(project: ProjectFolder, name: str) -> tuple[Path, Path]:
    return project.root / "traces" / checked_name(name, "run"), project.root / "runs" / f"{name}{ASIDE}"


def batch_folder(project: ProjectFolder, name: str) -> Path | None:
    return next(iter(batch_folders(project, name)), None)


def batch_folders(project: ProjectFolder, name: str) -> list[Path]:
    """Git can bring a second one."""
    return list(filter(is_batch_folder, _places(project, name)))


def is_batch_folder(folder: Path) -> bool:
    """`traces/` may hold people's own exports too, under any names."""
    return (folder / HEADER).is_file() and (folder / MESSAGES).is_file()


def free_folder(project: ProjectFolder, name: str, *, aside: bool = False) -> Path:
    """For a new batch. It never shares a folder with files that are not its own."""
    usual, other = _places(project, name)
    is_taken = usual.parent.is_file() or usual.is_file() or not _has_only_locks(usual)
    if _has_only_locks(folder := other if aside or is_taken else usual):
        for lock in folder.glob("*.lock"):  # A checkout of another branch takes a batch away and leaves them.
            lock.unlink(missing_ok=True)
    return folder


def _has_only_locks(folder: Path) -> bool:
    return all(path.name.endswith(".lock") for path in folder.glob("*"))


def batch_names(project: ProjectFolder) -> list[str]:
    found = (*project.root.glob(f"traces/[!.]*/{HEADER}"), *project.root.glob(f"runs/[!.]*{ASIDE}/{HEADER}"))
    return sorted({path.parent.name.removesuffix(ASIDE) for path in found if is_batch_folder(path.parent)})


def copies_of(old: Path) -> Path:
    """Where a batch that is still stored as a run is kept for reading."""
    return cache_folder() / "batches" / digest(str(old))


def remains_of(old: Path) -> Path:
    """Where the run that a batch was migrated from is hidden, until it is deleted."""
    return old.with_name(f".{old.name}.migrated")


def clear_remains(old: Path) -> None:
    remains = remains_of(old)
    remains.unlink() if remains.is_symlink() else shutil.rmtree(remains, ignore_errors=True)
