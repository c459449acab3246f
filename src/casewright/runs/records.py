"""What a run stores under `runs/<name>/`.

`run.json` and `cases.jsonl` are written when it starts. `trials.jsonl` and `grades.jsonl` grow a row at a
time; where rows are about the same thing, the last one holds. `steps.jsonl` is there while a trial is unfinished.
A batch of traces has files of its own, and is read as a run too.
"""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, model_validator

from casewright.base.errors import CasewrightError, DataError, UsageError, choices
from casewright.base.secrets import scrubbed
from casewright.batches import records as batches
from casewright.batches.files import BatchFiles, pinned_in
from casewright.conversations.conversation import Conversation
from casewright.dataset.case import Case
from casewright.files.authors import Author
from casewright.files.formats.documents import pretty
from casewright.files.formats.jsonl import Appender, read_appended, read_row_at
from casewright.files.formats.models import RESTORE_IT, Record, read_versioned, validated
from casewright.files.project import ProjectFolder, checked_name
from casewright.files.storage.files import new_folder, stamp, write_atomic, write_file
from casewright.files.storage.locks import locked
from casewright.runs.arms import Arm
from casewright.runs.commit import GitState, git_state
from casewright.runs.migrations import FORMAT_VERSION, migrated_header
from casewright.runs.origins import FromFile, Membership, Origin
from casewright.runs.requests import request_for
from casewright.runs.rows import Grading, TrialRow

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
    held_back: tuple[str, ...] = ()
    """The cases that were chosen for it, and left out for being held back."""
    eval: str | None = None
    git: GitState | None = None
    note: str | None = None
    labels: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, stored: Any) -> Any:
        return migrated_header(stored)

    @property
    def skill_under_test(self) -> str | None:
        """The skill that each trial must load in order to pass: in `skill runtime`, that of the arm with it."""
        is_with = self.experiment is not None and self.experiment.arm == "with"
        return self.origin.name if is_with and self.origin.kind == "skill" else None

    @property
    def sample(self) -> str | None:
        return self.origin.draw.get("sample") if self.origin.kind == "dataset" else None

    @property
    def labels_in_words(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.labels.items())

    def facts(self) -> dict[str, Any]:
        """What tells it from other runs, for JSON."""
        own = {name: getattr(self, name) for name in ("at", "eval", "sample", "note", "labels")}
        git = {name: getattr(self.git, name, None) for name in ("commit", "dirty")}
        return {"target": self.arm.target, "prompt": self.arm.prompt_name, **own, **git}


def annotations(note: str | None, labels: Mapping[str, str] | None) -> dict[str, Any]:
    """A note and labels, as a header holds them."""
    if "" in (labels := labels or {}):
        raise UsageError("--label has no key", remedy="Write it as KEY=VALUE.")
    kept = {scrubbed(key): scrubbed(value) for key, value in labels.items()}
    return {"note": scrubbed(note or "").strip() or None, "labels": kept}


class _Pinned(BaseModel):
    id: str


@dataclass(frozen=True)
class StoredRun:
    project: ProjectFolder
    folder: Path
    header: Header
    batch: BatchFiles | None = None
    """If it is a batch of traces: where its cases and trials come from."""

    @property
    def name(self) -> str:
        return self.folder.name.removesuffix(batches.ASIDE)

    @property
    def is_in_batch_format(self) -> bool:
        return self.batch is not None and self.batch.folder == self.folder

    @property
    def trials_file(self) -> Path:
        return self.folder / (batches.TRACES if self.is_in_batch_format else TRIALS)

    @property
    def stamps(self) -> list[str]:
        """Changes whenever its results may have. People's grades are in the dataset's log."""
        own = (self.folder / name for name in (HEADER, batches.HEADER, batches.MESSAGES, CASES, GRADES, NOTES, USED))
        return [stamp(path) for path in (*own, self.trials_file, self.project.root / "dataset" / "log")]

    @property
    def is_untouched(self) -> bool:
        return not (self.batch or (self.folder / TRIALS).stat().st_size or (self.folder / STEPS).exists())

    def cases(self) -> dict[str, Case]:
        return {case.id: case for case in self.pinned()}

    def case_ids(self) -> set[str]:
        """Quicker than `cases`."""
        if self.batch:
            return set(self.cases())
        return {one.id for _, one in read_appended(self.folder / CASES, _Pinned.model_validate_json)}

    def pinned(self) -> Iterator[Case]:
        """Every version that was ever pinned: a regrade adds newer ones."""
        if self.batch:
            return self.batch.cases(self.batch.contents()[0], pinned_in(self.folder))
        return (case for _, case in read_appended(self.folder / CASES, Case.model_validate_json))

    def pin(self, cases: Sequence[Case]) -> None:
        """Newer versions of its cases. The caller is `writing`."""
        if self.batch and self.is_in_batch_format:
            self.batch.pin(cases)
            return
        with Appender(self.folder / CASES) as pinned:
            for case in cases:
                pinned.add(case.to_line())

    def trials(self) -> Iterator[tuple[int, TrialRow]]:
        if self.batch:
            return self.trials_at(self.batch.contents()[1])
        return read_appended(self.folder / TRIALS, TrialRow.model_validate_json)

    def trials_at(self, offsets: Sequence[int]) -> Iterator[tuple[int, TrialRow]]:
        if self.batch:
            return ((one.offset, TrialRow.of_trace(one)) for one in self.batch.whole(self.batch.at_offsets(offsets)))
        return ((offset, read_row_at(self.trials_file, offset, TrialRow.model_validate_json)) for offset in offsets)

    def trial_at(self, offset: int) -> TrialRow:
        [(_, trial)] = self.trials_at([offset])
        return trial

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
        return replace(self, header=self.header.replace(**fields))

    def amended(self, **fields: Any) -> "StoredRun":
        """The run with its header changed on disk. The caller is `writing`."""
        run = self.with_header(**fields)
        if self.is_in_batch_format:  # A listener may have added a trial since this one was opened.
            changed = {name: value.to_json() if isinstance(value, Arm) else value for name, value in fields.items()}
            header = BatchFiles.at(self.folder).header.replace(**changed)
            write_atomic(self.folder / batches.HEADER, pretty(header.to_json()))
            return _view(self.project, self.folder, BatchFiles(self.folder, header))
        write_atomic(self.folder / HEADER, pretty(run.header.to_json()))
        return run


def _view(project: ProjectFolder, folder: Path, batch: BatchFiles) -> StoredRun:
    own = batch.header
    fields = {name: getattr(own, name) for name in ("id", "at", "by", "judge", "trials", "concurrency")}
    arm = Arm(target="traces", settings={"kind": "imported", "traces": own.id})
    fields |= {"version": FORMAT_VERSION, "arm": arm, "origin": FromFile(file=own.source)}
    header = validated(Header.model_validate, fields, batch.folder / batches.HEADER, RESTORE_IT)
    return StoredRun(project, folder, header, batch)


def as_batch(run: StoredRun) -> StoredRun:
    """One that an earlier release stored as a run is read through a copy in the cache: reading changes nothing."""
    if run.batch:
        return run
    from casewright.batches.migration import copy_in_cache

    return replace(run, batch=copy_in_cache(run.folder, _batch_header(run.header)))


def migrated(run: StoredRun) -> StoredRun:
    """A batch that can be added to."""
    if run.is_in_batch_format:
        return run
    from casewright.batches.migration import migrate

    folder = migrate(run.project, run.folder, _batch_header(run.header))
    return _view(run.project, folder, BatchFiles.at(folder))


def _batch_header(old: Header) -> batches.BatchHeader:
    assert old.origin.kind == "file"
    fields = {name: getattr(old, name) for name in ("id", "at", "by", "trials", "concurrency")}
    fields |= {name: value for name, value in (old.model_extra or {}).items() if name != "criteria"}
    judge = old.judge.to_json() if old.judge else None
    return batches.BatchHeader(**fields, version=batches.FORMAT_VERSION, source=old.origin.file, judge=judge)


def new_token() -> str:
    return secrets.token_hex(6)


def run_folder(project: ProjectFolder, name: str) -> Path:
    """Runs and batches share their names. Where git has brought both, the run has it."""
    folder = project.root / "runs" / checked_name(name, "run")
    return folder if (folder / HEADER).exists() else batches.batch_folder(project, name) or folder


def run_names(project: ProjectFolder) -> list[str]:
    return sorted(
        {*(one.parent.name for one in project.root.glob(f"runs/[!.]*/{HEADER}")), *batches.batch_names(project)}
    )


def open_run(project: ProjectFolder, name: str, *, holdout: bool = False) -> StoredRun:
    """A holdout's run is refused, unless the caller undertakes to show no more than its totals."""
    path = run_folder(project, name) / HEADER
    try:
        header = read_versioned(path, Header, FORMAT_VERSION)
    except DataError:
        if path.exists():
            raise
        if not (folder := batches.batch_folder(project, name)):
            raise UsageError(f"there is no run {name!r}", remedy=choices(name, run_names(project), most=20)) from None
        if (batch := BatchFiles.at(folder)).header.migrated:
            batches.clear_remains(project.root / "runs" / name)
        return _view(project, folder, batch)
    if header.arm.is_traces:
        with suppress(CasewrightError, OSError):  # One that is damaged is still read, and mended, as a run.
            return as_batch(StoredRun(project, path.parent, header))
    if header.holdout and not holdout:
        remedy = "`casewright runs show` gives its totals. Delivering or revealing its suite opens it, and is recorded."
        raise UsageError(f"the run {name} is of test cases, whose outputs and results stay hidden", remedy=remedy)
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
    if not (header.git or header.arm.is_imported):  # Today's commit did not make outputs from elsewhere.
        header = header.replace(git=git_state(project))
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
