"""The project's failure modes, in `failure-modes.json`: each with a name, a description and a detector."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from casewright.base.errors import UsageError, choices
from casewright.checks.check import Check
from casewright.checks.kinds import AnyCheck
from casewright.dataset.store.lock import SECONDS_TO_WAIT
from casewright.files.formats.documents import digest, pretty
from casewright.files.formats.models import Model, Record, read_versioned
from casewright.files.project import ProjectFolder, cache_folder
from casewright.files.storage.files import write_atomic
from casewright.files.storage.locks import locked

FILE, BOOK, VERSION = "failure-modes.json", "modes.json", 1
TAG = "mode:"
"""With a mode's name, it tags the cases that were made for that mode."""


class Definition(Model):
    description: str = ""
    line: str | None = None
    check: AnyCheck | None = None
    formerly: tuple[str, ...] = ()
    added: str = ""

    @model_validator(mode="after")
    def _one_detector(self) -> Self:
        if self.line and self.check:
            raise ValueError("has both a line and a check; keep one")
        return self


class _File(Record):
    version: int
    modes: dict[str, Definition] = Field(default_factory=dict)


class _BatchLines(Record):
    lines: dict[str, str] = Field(default_factory=dict)


@dataclass(frozen=True)
class FailureMode:
    """A conversation is free of it if it passes the line or the check. With neither, only people find it."""

    name: str
    description: str = ""
    line: str | None = None
    check: Check | None = None
    formerly: tuple[str, ...] = ()
    """Its earlier names, with which the cases that stored runs have pinned are still tagged."""
    added: str = ""
    """When it was defined, if no note had it by then. An earlier grade says nothing of it."""
    batch_lines: Mapping[str, str] = field(default_factory=dict)
    """By batch, where batches gave the name different lines and the project has not chosen one."""

    def in_run(self, name: str) -> "FailureMode":
        return replace(self, line=self.batch_lines.get(name, self.line), batch_lines={})

    @property
    def fingerprint(self) -> str | None:
        """Of the detector. Findings hang on it, and so outlive a change of name."""
        return digest(self.check.to_json()) if self.check else digest(self.line) if self.line else None

    @property
    def detector(self) -> str:
        return f"check: {self.check}" if self.check else self.line or ""

    def to_json(self) -> dict[str, Any]:
        check = self.check and self.check.to_json()
        return {"mode": self.name, "description": self.description, "line": self.line, "check": check}


def read_modes(project: ProjectFolder) -> dict[str, FailureMode]:
    """By name. A line that a batch holds counts until the project gives that name a detector."""
    modes = {
        name: FailureMode(name, one.description, one.line, one.check, one.formerly, one.added)
        for name, one in _read(project).modes.items()
    }
    held: dict[str, dict[str, str]] = {}
    for path in _books(project):
        for name, line in read_versioned(path, _BatchLines, VERSION).lines.items():
            held.setdefault(name, {})[path.parent.name] = line
    for name, lines in held.items():
        if not (mode := modes.get(name, FailureMode(name))).fingerprint:
            differ = len(set(lines.values())) > 1
            modes[name] = replace(mode, line=[*lines.values()][-1], batch_lines=lines if differ else {})
    return modes


def find_mode(project: ProjectFolder, name: str) -> FailureMode:
    if name not in (modes := read_modes(project)):
        remedy = choices(name, modes) if modes else "`casewright traces define MODE --line TEXT` makes one."
        raise UsageError(f"the project has no failure mode {name!r}", remedy=remedy)
    return modes[name]


@contextmanager
def changing_modes(project: ProjectFolder) -> Iterator[dict[str, Definition]]:
    # Outside the project, so that no lock lies beside a file that goes into git.
    (locks := cache_folder() / "locks").mkdir(parents=True, exist_ok=True)
    with locked(locks / f"modes-{digest(str(project.root))}.lock", wait=SECONDS_TO_WAIT):
        stored = _read(project)
        yield (modes := dict(stored.modes))
        if modes != stored.modes:
            written = {name: modes[name].to_json() for name in sorted(modes)}
            write_atomic(project.root / FILE, pretty(stored.to_json() | {"modes": written}))


def _read(project: ProjectFolder) -> _File:
    path = project.root / FILE
    return read_versioned(path, _File, VERSION) if path.exists() else _File(version=VERSION)


def _books(project: ProjectFolder) -> list[Path]:
    found = (path for place in ("runs", "traces") for path in (project.root / place).glob(f"[!.]*/{BOOK}"))
    return sorted(found, key=lambda path: path.parent.name)
