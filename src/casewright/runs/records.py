"""What a run stores under `runs/<name>/`.

`run.json` and `cases.jsonl` are written when it starts. `trials.jsonl` and `grades.jsonl` grow a row at a
time; where rows are about the same thing, the last one holds.
"""

import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from casewright.base.authors import Author
from casewright.base.documents import json_line, pretty
from casewright.base.errors import UsageError, choices
from casewright.base.files import read_bytes, sync_folder, write_file
from casewright.base.jsonl import read_appended, read_row_at
from casewright.base.locks import locked
from casewright.base.models import Record, require_version, stored
from casewright.base.project import Project, checked_name
from casewright.dataset.case import Case
from casewright.dataset.manifest import Versioned
from casewright.grading.grades import LineGrade
from casewright.targets.protocol import Reply, Usage

FORMAT_VERSION = 1
HEADER, CASES, TRIALS, GRADES = "run.json", "cases.jsonl", "trials.jsonl", "grades.jsonl"


class Arm(Record):
    target: str
    settings: dict[str, Any] = Field(default_factory=dict)
    """Those that can change an answer."""
    files: dict[str, str] = Field(default_factory=dict)
    """The hash of each file that the target declares or names."""
    prompt: str | None = None
    prompt_file: str | None = None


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
    lines: dict[str, LineGrade] = Field(default_factory=dict)
    error: str | None = None
    usage: Usage | None = None
    cost: float | None = None


@dataclass(frozen=True)
class Run:
    project: Project
    folder: Path
    header: Header

    @property
    def name(self) -> str:
        return self.folder.name

    def cases(self) -> dict[str, Case]:
        return {case.id: case for _, case in read_appended(self.folder / CASES, Case.model_validate_json)}

    def trials(self) -> Iterator[tuple[int, Trial]]:
        return read_appended(self.folder / TRIALS, Trial.model_validate_json)

    def trial_at(self, offset: int) -> Trial:
        return read_row_at(self.folder / TRIALS, offset, Trial.model_validate_json)

    def gradings(self) -> Iterator[Grading]:
        return (grading for _, grading in read_appended(self.folder / GRADES, Grading.model_validate_json))

    @contextmanager
    def writing(self) -> Iterator[None]:
        with locked(self.folder / ".lock", wait=0.5):
            yield


def new_token() -> str:
    return secrets.token_hex(6)


def run_folder(project: Project, name: str) -> Path:
    return project.root / "runs" / checked_name(name, "run")


def run_names(project: Project) -> list[str]:
    return sorted(path.parent.name for path in (project.root / "runs").glob(f"[!.]*/{HEADER}"))


def open_run(project: Project, name: str) -> Run:
    path = run_folder(project, name) / HEADER
    if not path.exists():
        raise UsageError(f"there is no run {name!r}", remedy=choices(name, run_names(project), most=20))
    data = read_bytes(path)
    require_version(stored(Versioned.model_validate_json, data, path).version, FORMAT_VERSION, path)
    return Run(project, path.parent, stored(Header.model_validate_json, data, path))


def list_runs(project: Project) -> list[Run]:
    """Newest first."""
    runs = (open_run(project, name) for name in run_names(project))
    return sorted(runs, key=lambda run: run.header.at, reverse=True)


def refuse_taken_name(project: Project, name: str) -> None:
    if run_folder(project, name).exists():
        remedy = f"Choose another name, or finish it with `casewright run --resume {name}`."
        raise UsageError(f"there already is a run {name!r}", remedy=remedy)


def create_run(project: Project, name: str, header: Header, cases: Sequence[Case]) -> Run:
    """The folder appears whole, or not at all."""
    refuse_taken_name(project, name)
    folder = run_folder(project, name)
    staging = folder.with_name(f".{header.id}")
    staging.mkdir(parents=True)
    try:
        write_file(staging / HEADER, pretty(header.to_json()))
        write_file(staging / CASES, b"".join(json_line(case.to_json()) for case in cases))
        write_file(staging / ".gitignore", b".lock\n")
        staging.rename(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    sync_folder(folder.parent)
    return Run(project, folder, header)
