"""`suite.toml` and `task.toml`, in thirdshift's format 1."""

import re
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, Field, NonNegativeInt, StrictInt, model_validator

from casewright.base.formats.documents import read_toml
from casewright.base.formats.models import Model, require_version, validated
from casewright.base.project import stays_inside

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
Commands = tuple[Annotated[tuple[str, ...], Field(min_length=1)], ...]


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
    fail_to_pass: Annotated[Commands, Field(min_length=1)]
    pass_to_pass: Commands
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
    checks: Commands = ()
    inputs: dict[Confined, Confined]
    trial: TrialInputs | None = None
    difficulty: Difficulty | None = None
    provenance: str | None = None
    environment: str | None = None
    process_grading: ProcessGrading | None = None

    @model_validator(mode="after")
    def _only_a_process_has_hidden_tests(self) -> Self:
        if self.process_grading and self.session != "process":
            raise ValueError('process_grading: belongs to session = "process"')
        return self


def read_manifest(path: Path, model: type[M]) -> M:
    document = read_toml(path)
    require_version(document.get("format", FORMAT_VERSION), FORMAT_VERSION, path)
    return validated(model.model_validate, document, path)
