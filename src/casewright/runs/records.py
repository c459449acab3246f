"""What a run stores under `runs/<name>/`.

`run.json` and `cases.jsonl` are written when it starts. `trials.jsonl` and `grades.jsonl` grow a row at a
time; where rows are about the same thing, the last one holds.
"""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from casewright.base.authors import Author
from casewright.base.documents import digest, json_line, pretty
from casewright.base.errors import UsageError, choices
from casewright.base.files import new_folder, stamp, write_atomic, write_file
from casewright.base.jsonl import read_appended, read_row_at
from casewright.base.locks import locked
from casewright.base.models import Record, read_versioned
from casewright.base.project import Project, checked_name
from casewright.dataset.case import Case
from casewright.grading.grades import LineGrade
from casewright.targets.protocol import Reply, Usage

FORMAT_VERSION = 1
HEADER, CASES, TRIALS, GRADES, NOTES = "run.json", "cases.jsonl", "trials.jsonl", "grades.jsonl", "notes.jsonl"
LOCK = ".lock"


class NameTakenError(UsageError):
    pass


class Arm(Record):
    target: str
    settings: dict[str, Any] = Field(default_factory=dict)
    """Those that can change an answer."""
    files: dict[str, str] = Field(default_factory=dict)
    """The hash of each file that the target declares or names."""
    prompt: str | None = None
    prompt_file: str | None = None
    is_template: bool = False
    """The prompt, filled from the variables, is the whole request."""
    folder: str | None = None
    """Where a suite's own runner starts. Other targets start in the project."""
    answers: tuple[str, ...] = ()
    """The only answers; any other is void. The prompt is then plain text, but for its last `{{input}}`."""

    @property
    def fingerprint(self) -> str:
        return digest([self.settings, self.files, self.prompt, *self.answers])

    @property
    def is_imported(self) -> bool:
        """Its outputs were made elsewhere, so there is nothing to call."""
        return self.settings.get("kind") == "imported"


class Header(Record):
    version: int
    id: str
    """Tells this run from an earlier one, or a colleague's, of the same name."""
    at: str
    by: Author
    arm: Arm
    judge: Arm | None = None
    trials: int
    concurrency: int
    dataset_rev: int | None = None
    criteria: dict[str, Any] = Field(default_factory=dict)
    suite: str | None = None
    """Where its cases come from, when not from the dataset."""
    split: str | None = None
    holdout: bool = False
    """Only its totals may be shown."""

    @property
    def skill_under_test(self) -> str | None:
        """The skill that each trial must load in order to pass: in `skill runtime`, that of the arm with it."""
        kind, _, name = (self.suite or "").partition(" ")
        return name if kind == "skill" and self.criteria.get("arm") == "with" else None


class Trial(Record):
    case: str
    trial: int
    attempt: str
    """Names this one output. A void trial that is tried again gets a new attempt."""
    at: str
    reply: Reply | None = None
    void: str | None = None
    latency: float | None = None
    cost: float | None = None
    cached: bool = False


class Grading(Record):
    """One grader's conclusions about one attempt."""

    attempt: str
    fingerprint: str
    grader: Literal["checks", "judge"]
    judge: str | None = None
    """The fingerprint of the judge's arm. Only the run's present judge counts."""
    lines: dict[str, LineGrade] = Field(default_factory=dict)
    error: str | None = None
    usage: Usage | None = None
    cost: float | None = None

    @classmethod
    def of_checks(cls, case: Case, trial: Trial, lines: dict[str, LineGrade], error: str | None) -> "Grading":
        return cls(attempt=trial.attempt, fingerprint=case.fingerprint, grader="checks", lines=lines, error=error)


@dataclass(frozen=True)
class Run:
    project: Project
    folder: Path
    header: Header
    _created_with: tuple[str, Sequence[Case]] | None = field(default=None, compare=False, repr=False)
    """The stamp of `cases.jsonl` and what was written there, which a new run need not read back."""

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def stamps(self) -> list[str]:
        """Changes whenever its results may have. People's grades are in the dataset's log."""
        own = (self.folder / name for name in (HEADER, CASES, TRIALS, GRADES, NOTES))
        return [stamp(path) for path in (*own, self.project.root / "dataset" / "log")]

    def cases(self) -> dict[str, Case]:
        return {case.id: case for case in self.pinned()}

    def pinned(self) -> Iterator[Case]:
        """Every version that was ever pinned: a regrade adds newer ones."""
        if self._created_with and self._created_with[0] == stamp(self.folder / CASES):
            return iter(self._created_with[1])
        return (case for _, case in read_appended(self.folder / CASES, Case.model_validate_json))

    def trials(self) -> Iterator[tuple[int, Trial]]:
        return read_appended(self.folder / TRIALS, Trial.model_validate_json)

    def trial_at(self, offset: int) -> Trial:
        return read_row_at(self.folder / TRIALS, offset, Trial.model_validate_json)

    def gradings(self) -> Iterator[Grading]:
        return (grading for _, grading in read_appended(self.folder / GRADES, Grading.model_validate_json))

    @contextmanager
    def writing(self) -> Iterator[None]:
        with locked(self.folder / LOCK, wait=0.5):
            yield

    def amended(self, **fields: Any) -> "Run":
        """The run with its header changed. The caller is `writing`."""
        header = self.header.replace(**fields)
        write_atomic(self.folder / HEADER, pretty(header.to_json()))
        return Run(self.project, self.folder, header)


def new_token() -> str:
    return secrets.token_hex(6)


def run_folder(project: Project, name: str) -> Path:
    return project.root / "runs" / checked_name(name, "run")


def run_names(project: Project) -> list[str]:
    return sorted(path.parent.name for path in (project.root / "runs").glob(f"[!.]*/{HEADER}"))


def open_run(project: Project, name: str, *, holdout: bool = False) -> Run:
    """A holdout's run is refused, unless the caller undertakes to show no more than its totals."""
    path = run_folder(project, name) / HEADER
    if not path.exists():
        raise UsageError(f"there is no run {name!r}", remedy=choices(name, run_names(project), most=20))
    header = read_versioned(path, Header, FORMAT_VERSION)
    if header.holdout and not holdout:
        remedy = "`casewright runs show` gives its totals. Delivering or revealing its suite opens it, and is recorded."
        raise UsageError(f"the run {name} is a holdout, whose outputs and results stay hidden", remedy=remedy)
    return Run(project, path.parent, header)


def list_runs(project: Project, *, holdout: bool = False) -> list[Run]:
    """Newest first; holdouts only on the terms of `open_run`."""
    runs = (open_run(project, name, holdout=True) for name in run_names(project))
    return sorted(
        (run for run in runs if holdout or not run.header.holdout), key=lambda run: run.header.at, reverse=True
    )


def refuse_taken_name(project: Project, name: str, remedy: str = "") -> None:
    # A checkout of another branch takes a run away and leaves its lock.
    if any(path.name != LOCK for path in run_folder(project, name).glob("*")):
        remedy = remedy or f"Choose another name, or finish it with `casewright run --resume {name}`."
        raise NameTakenError(f"there already is a run {name!r}", remedy=remedy)


def create_run(project: Project, name: str, header: Header, cases: Sequence[Case], trials: Iterable[Trial] = ()) -> Run:
    """The folder appears whole, or not at all."""
    refuse_taken_name(project, name)
    folder = run_folder(project, name)
    try:
        with new_folder(folder) as staging:
            write_file(staging / HEADER, pretty(header.to_json()))
            write_file(staging / CASES, b"".join(json_line(case.to_json()) for case in cases))
            write_file(staging / TRIALS, b"".join(json_line(trial.to_json()) for trial in trials))
            write_file(staging / ".gitignore", b"*.lock\n")
            if [path.name for path in folder.glob("*")] == [LOCK]:
                (folder / LOCK).unlink()
    except OSError:
        refuse_taken_name(project, name)  # Another process may have got there first.
        raise
    return Run(project, folder, header, (stamp(folder / CASES), cases))
