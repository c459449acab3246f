"""What a run stores under `runs/<name>/`.

`run.json` and `cases.jsonl` are written when it starts. `trials.jsonl` and `grades.jsonl` grow a row at a
time; where rows are about the same thing, the last one holds. `steps.jsonl` is there while a trial is unfinished.
"""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from casewright.base.errors import UsageError, choices
from casewright.checks.check import LineGrade
from casewright.conversations.conversation import Conversation, Usage
from casewright.dataset.case import Case
from casewright.files.authors import Author
from casewright.files.formats.documents import pretty
from casewright.files.formats.jsonl import read_appended, read_row_at
from casewright.files.formats.models import Record, ScrubbedRecord, read_versioned
from casewright.files.project import ProjectFolder, checked_name
from casewright.files.storage.files import new_folder, stamp, write_atomic, write_file
from casewright.files.storage.locks import locked
from casewright.runs.arms import Arm
from casewright.runs.migrations import FORMAT_VERSION, migrated_header
from casewright.runs.origins import Membership, Origin
from casewright.runs.requests import request_for

HEADER, CASES, TRIALS, GRADES, NOTES = "run.json", "cases.jsonl", "trials.jsonl", "grades.jsonl", "notes.jsonl"
STEPS, CHOICES, USED, LOCK = "steps.jsonl", "choices.jsonl", "used.jsonl", ".lock"


class NameTakenError(UsageError):
    pass


class Header(Record):
    version: int
    id: str
    """Tells this run from an earlier one, or a colleague's, of the same name."""
    at: str
    by: Author
    arm: Arm
    judge: Arm | None = None
    user: Arm | None = None
    """Who plays the simulated users."""
    trials: int
    concurrency: int
    origin: Origin
    experiment: Membership | None = None
    outside_media: bool = False
    """Media files from outside the project may be sent."""
    no_cache: bool = False
    """It began without the reply cache, and so is finished without it."""
    holdout: bool = False
    """Only its totals may be shown."""

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, stored: Any) -> Any:
        return migrated_header(stored)

    @property
    def skill_under_test(self) -> str | None:
        """The skill that each trial must load in order to pass: in `skill runtime`, that of the arm with it."""
        is_with = self.experiment is not None and self.experiment.arm == "with"
        return self.origin.name if is_with and self.origin.kind == "skill" else None


class CallCost(Record):
    usage: Usage | None = None
    cost: float | None = None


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
    score: float | None = None
    """From 0 to 1, as it was recorded elsewhere."""
    trace: Recording | None = None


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


@dataclass(frozen=True)
class StoredRun:
    project: ProjectFolder
    folder: Path
    header: Header

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def stamps(self) -> list[str]:
        """Changes whenever its results may have. People's grades are in the dataset's log."""
        own = (self.folder / name for name in (HEADER, CASES, TRIALS, GRADES, NOTES, USED))
        return [stamp(path) for path in (*own, self.project.root / "dataset" / "log")]

    @property
    def is_untouched(self) -> bool:
        return not ((self.folder / TRIALS).stat().st_size or (self.folder / STEPS).exists())

    def cases(self) -> dict[str, Case]:
        return {case.id: case for case in self.pinned()}

    def pinned(self) -> Iterator[Case]:
        """Every version that was ever pinned: a regrade adds newer ones."""
        return (case for _, case in read_appended(self.folder / CASES, Case.model_validate_json))

    def trials(self) -> Iterator[tuple[int, TrialRow]]:
        return read_appended(self.folder / TRIALS, TrialRow.model_validate_json)

    def trial_at(self, offset: int) -> TrialRow:
        return read_row_at(self.folder / TRIALS, offset, TrialRow.model_validate_json)

    def opened(self, case: Case, reply: Conversation, trial: TrialRow | None = None) -> Conversation:
        """With what the target was first sent, which is not stored, and the trial's time and cost."""
        spent = {"latency": trial.latency, "cost": trial.cost} if trial else {}
        opening = request_for(case, self.header.arm, 1).messages if reply.own_opening is None else reply.own_opening
        reported = tuple(dict.fromkeys((*reply.reported, *self.header.arm.always_reports)))
        return reply.replace(opening=tuple(opening), reported=reported, **spent)

    def gradings(self) -> Iterator[Grading]:
        return (grading for _, grading in read_appended(self.folder / GRADES, Grading.model_validate_json))

    @contextmanager
    def writing(self, wait: float = 0.5) -> Iterator[None]:
        with locked(self.folder / LOCK, wait=wait):
            yield

    def with_header(self, **fields: Any) -> "StoredRun":
        """Changed in memory only."""
        return StoredRun(self.project, self.folder, self.header.replace(**fields))

    def amended(self, **fields: Any) -> "StoredRun":
        """The run with its header changed on disk. The caller is `writing`."""
        run = self.with_header(**fields)
        write_atomic(self.folder / HEADER, pretty(run.header.to_json()))
        return run


def new_token() -> str:
    return secrets.token_hex(6)


def run_folder(project: ProjectFolder, name: str) -> Path:
    return project.root / "runs" / checked_name(name, "run")


def run_names(project: ProjectFolder) -> list[str]:
    return sorted(path.parent.name for path in (project.root / "runs").glob(f"[!.]*/{HEADER}"))


def open_run(project: ProjectFolder, name: str, *, holdout: bool = False) -> StoredRun:
    """A holdout's run is refused, unless the caller undertakes to show no more than its totals."""
    path = run_folder(project, name) / HEADER
    if not path.exists():
        raise UsageError(f"there is no run {name!r}", remedy=choices(name, run_names(project), most=20))
    header = read_versioned(path, Header, FORMAT_VERSION)
    if header.holdout and not holdout:
        remedy = "`casewright runs show` gives its totals. Delivering or revealing its suite opens it, and is recorded."
        raise UsageError(f"the run {name} is a holdout, whose outputs and results stay hidden", remedy=remedy)
    return StoredRun(project, path.parent, header)


def list_runs(project: ProjectFolder, *, holdout: bool = False) -> list[StoredRun]:
    """Newest first; holdouts only on the terms of `open_run`."""
    runs = (open_run(project, name, holdout=True) for name in run_names(project))
    return sorted(
        (run for run in runs if holdout or not run.header.holdout), key=lambda run: run.header.at, reverse=True
    )


def refuse_taken_name(project: ProjectFolder, name: str, remedy: str = "") -> None:
    # A checkout of another branch takes a run away and leaves its lock.
    if any(path.name != LOCK for path in run_folder(project, name).glob("*")):
        remedy = remedy or f"Choose another name, or finish it with `casewright run --resume {name}`."
        raise NameTakenError(f"there already is a run {name!r}", remedy=remedy)


def create_run(
    project: ProjectFolder, name: str, header: Header, cases: Sequence[Case], trials: Sequence[TrialRow] = ()
) -> StoredRun:
    """The folder appears whole, or not at all."""
    refuse_taken_name(project, name)
    folder = run_folder(project, name)
    try:
        with new_folder(folder) as staging:
            write_file(staging / HEADER, pretty(header.to_json()))
            write_file(staging / CASES, b"".join(case.to_line() for case in cases))
            write_file(staging / TRIALS, b"".join(trial.to_line() for trial in trials))
            write_file(staging / ".gitignore", b"*.lock\n")
            if [path.name for path in folder.glob("*")] == [LOCK]:
                (folder / LOCK).unlink()
    except OSError:
        refuse_taken_name(project, name)  # Another process may have got there first.
        raise
    return StoredRun(project, folder, header)
