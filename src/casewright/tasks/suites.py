"""Finding suites and their tasks, and telling which a change touches."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from casewright.base.errors import UsageError, choices
from casewright.base.project import ProjectFolder, data_folder
from casewright.base.settings import load_settings
from casewright.tasks.manifests import SuiteManifest, TaskManifest, read_manifest

SUITE_FILE, TASK_FILE = "suite.toml", "task.toml"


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
        return {"name": self.name, "dir": str(self.folder), **own, "tasks": [task.to_json() for task in self.tasks]}


@dataclass(frozen=True)
class Shelf:
    """Where suites are kept. New ones go in `own`, and a name there hides the same name in thirdshift's folder."""

    own: Path

    @classmethod
    def of(cls, project: ProjectFolder, given: Path | None = None) -> "Shelf":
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


@dataclass(frozen=True)
class Touch:
    suite: str
    path: str
    category: str
    declaration: str


def touched(suites: Sequence[TaskSuite], paths: Iterable[str]) -> list[Touch]:
    changed = sorted({posixpath.normpath(path.replace("\\", "/")) for path in paths})
    return [
        Touch(suite.name, path, category, declared)
        for suite in suites
        for category, declarations in suite.manifest.dependencies
        for declared in declarations
        for path in changed
        if path == declared or (declared.endswith("/") and f"{path}/".startswith(declared))
    ]
