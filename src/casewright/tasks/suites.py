"""Suites and their tasks: `suite.toml` and `task.toml` in thirdshift's format 1, and where they are kept."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, Field, NonNegativeInt, StrictInt, model_validator

from casewright.base.errors import UsageError, choices
from casewright.files.formats.documents import read_toml
from casewright.files.formats.models import Model, require_version, validated
from casewright.files.project import ProjectFolder, data_folder, stays_inside
from casewright.sandbox.settings import Sandbox
from casewright.settings import load_settings

SUITE_FILE, TASK_FILE = "suite.toml", "task.toml"
FORMAT_VERSION = 1
M = TypeVar("M", bound=Model)
SessionKind = Literal["code-review", "spec-review", "process"]


def _declared(path: str) -> str:
    if re.search(r"[*?\\]|^[A-Za-z]:", path) or {"", ".", ".."} & set(path.removesuffix("/").split("/")):
        raise ValueError(f"{path!r} is not a path in the repository, or a folder ending in /; wildcards do not work")
    return path


def _confined(path: str) -> str:
    if any(part.lower().rstrip(". ") in (".git", "git~1") for part in PureWindowsPath(stays_inside(path)).parts):
        raise ValueError(f"{path!r} is inside .git")
    return path


def _commit_id(text: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", text):
        raise ValueError("should be a commit's full id, as `git rev-parse` prints it")
    return text.lower()


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    return text


Declarations = tuple[Annotated[str, AfterValidator(_declared)], ...]
Confined = Annotated[str, AfterValidator(_confined)]
CommitId = Annotated[str, AfterValidator(_commit_id)]
CommandList = tuple[Annotated[tuple[str, ...], Field(min_length=1)], ...]


class Dependencies(Model):
    factory_skills: Declarations
    session_prompts: Declarations
    harness_defaults: Declarations
    model_defaults: Declarations
    effort_defaults: Declarations
    builtin_processes: Declarations = ()


class SuiteManifest(Model):
    format: Literal[1]
    trials_per_arm: Annotated[StrictInt, Field(gt=0)]
    dependencies: Dependencies
    sandbox: Sandbox = False
    """For an agent that has none of its own. Without the key, agents are confined."""

    @property
    def stated_sandbox(self) -> Sandbox | None:
        return self.sandbox if "sandbox" in self.model_fields_set else None


class TrialInputs(Model):
    issue_url: str
    pr_url: str
    base: str
    branch: str


class Difficulty(Model):
    passes: NonNegativeInt
    trials: NonNegativeInt
    experiment: str
    commit: str
    harness: str
    model: str | None = None
    effort: str | None = None


class ProcessGrading(Model):
    test_files: Annotated[tuple[Confined, ...], Field(min_length=1)]
    test_fakes: tuple[Confined, ...] = ()
    fail_to_pass: Annotated[CommandList, Field(min_length=1)]
    pass_to_pass: CommandList
    # thirdshift's own graders read these two.
    new_tests: Any = None
    real_fix: Any = None


class TaskManifest(Model):
    format: Literal[1]
    state: Literal["proposed", "approved"]
    session: SessionKind
    repository: Annotated[str, AfterValidator(_not_blank)]
    base: CommitId
    change: CommitId
    criteria: Annotated[str, AfterValidator(_not_blank)]
    checks: CommandList = ()
    inputs: dict[Confined, Confined]
    trial: TrialInputs | None = None
    difficulty: Difficulty | None = None
    provenance: str | None = None
    environment: str | None = None
    process_grading: ProcessGrading | None = None
    sandbox: Sandbox = False
    """For its checks and tests, which otherwise have the agent's."""

    @model_validator(mode="after")
    def _only_a_process_has_hidden_tests(self) -> Self:
        if self.process_grading and self.session != "process":
            raise ValueError('process_grading: belongs to session = "process"')
        return self


def read_manifest(path: Path, model: type[M]) -> M:
    document = read_toml(path)
    require_version(document.get("format", FORMAT_VERSION), FORMAT_VERSION, path)
    return validated(model.model_validate, document, path)


def plain_name(name: str, place: str | Path = "") -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,120}", name):
        remedy = "Use ASCII letters, digits, dashes and underscores."
        raise UsageError(f"{name!r} cannot name a suite or a task", place=place, remedy=remedy)
    return name


def _folders_in(folder: Path) -> list[Path]:
    found = sorted(path for path in folder.glob("[!.]*") if path.is_dir())
    return [path for path in found if plain_name(path.name, path)]


@dataclass(frozen=True)
class Task:
    folder: Path
    manifest: TaskManifest

    @classmethod
    def at(cls, folder: Path) -> "Task":
        return cls(folder, read_manifest(folder / TASK_FILE, TaskManifest))

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def file(self) -> Path:
        return self.folder / TASK_FILE

    @property
    def repository(self) -> Path:
        return self.folder / Path(self.manifest.repository).expanduser()

    @property
    def suite(self) -> str:
        return self.folder.parents[1].name

    @property
    def is_approved(self) -> bool:
        return self.manifest.state == "approved"

    def input_files(self) -> dict[str, Path]:
        """By their paths in the prepared repository."""
        files = {name: (self.folder / own).resolve() for name, own in self.manifest.inputs.items()}
        for name, path in files.items():
            if not (path.is_relative_to(self.folder.resolve()) and path.is_file()):
                cause = f"inputs.{name}: {self.manifest.inputs[name]} is missing, or a link that leaves its folder"
                raise UsageError(cause, place=self.file, remedy="Put the file itself beside task.toml.")
        return files

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "state": self.manifest.state, "session": self.manifest.session}


@dataclass(frozen=True)
class TaskSuite:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def manifest(self) -> SuiteManifest:
        return read_manifest(self.folder / SUITE_FILE, SuiteManifest)

    @cached_property
    def tasks(self) -> list[Task]:
        return list(map(Task.at, _folders_in(self.folder / "tasks")))

    def task(self, name: str) -> Task:
        folders = {one.name: one for one in _folders_in(self.folder / "tasks")}
        if name not in folders:
            raise UsageError(f"the suite {self.name} has no task {name!r}", remedy=choices(name, folders))
        return Task.at(folders[name])

    def to_json(self) -> dict[str, Any]:
        own = self.manifest.model_dump(mode="json", exclude={"format"})
        own |= {"sandbox": True} if self.manifest.stated_sandbox is None else {}
        return {"name": self.name, "dir": str(self.folder), **own, "tasks": [task.to_json() for task in self.tasks]}


@dataclass(frozen=True)
class SuiteStore:
    """Where suites are kept. New ones go in `own`, and a name there hides the same name in thirdshift's folder."""

    own: Path

    @classmethod
    def of(cls, project: ProjectFolder, given: Path | None = None) -> "SuiteStore":
        setting = load_settings(project).defaults.suites
        return cls(given or (project.root / Path(setting).expanduser() if setting else data_folder() / "suites"))

    def suites(self) -> list[TaskSuite]:
        roots = Path.home() / ".thirdshift/evals/suites", self.own
        found = {folder.name: folder for root in roots for folder in _folders_in(root)}
        return [TaskSuite(found[name]) for name in sorted(found)]

    def suite(self, name: str) -> TaskSuite:
        known = {suite.name: suite for suite in self.suites()}
        if name not in known:
            raise UsageError(f"there is no suite {name!r}", place=self.own, remedy=choices(name, known))
        return known[name]


def touched(suites: Sequence[TaskSuite], paths: Iterable[str]) -> list[dict[str, str]]:
    """Each declaration that a changed path falls under."""
    changed = sorted({posixpath.normpath(path.replace("\\", "/")) for path in paths})
    return [
        {"suite": suite.name, "path": path, "category": category, "declaration": declared}
        for suite in suites
        for category, declarations in suite.manifest.dependencies
        for declared in declarations
        for path in changed
        if path == declared or (declared.endswith("/") and f"{path}/".startswith(declared))
    ]
