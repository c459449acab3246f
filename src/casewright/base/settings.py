"""`casewright.toml`: the targets, the judge and the defaults of a project."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from casewright.base.errors import DataError, UsageError, choices
from casewright.base.files import read_text, write_atomic
from casewright.base.models import Model, validated
from casewright.base.project import Project, checked_name

TEMPLATE = """\
# Casewright's settings. Keys never go here: name the variable that holds one.

# [defaults]
# target = "bot"
# concurrency = 8

# A program that reads {prompt, input, case, vars, trial} as JSON on stdin, and prints its answer.
# [targets.bot]
# kind = "command"
# command = ["python3", "bot.py"]
"""


class CommandSettings(Model):
    kind: Literal["command"]
    command: Annotated[tuple[str, ...], Field(min_length=1)]
    stdin: Literal["json", "text"] = "json"
    timeout: PositiveFloat = 120


TargetSettings = CommandSettings


class Defaults(Model):
    target: str | None = None
    concurrency: PositiveInt = 8
    trials: PositiveInt = 1


class Settings(Model):
    defaults: Defaults = Field(default_factory=Defaults)
    targets: dict[str, TargetSettings] = Field(default_factory=dict)

    def target_name(self, name: str | None) -> str:
        """The named target, else the default, else the only one."""
        name = name or self.defaults.target or (next(iter(self.targets)) if len(self.targets) == 1 else None)
        if name in self.targets:
            return str(name)
        if not self.targets:
            remedy = "Add a [targets.NAME] table to casewright.toml; `casewright init` writes examples."
            raise UsageError("no target is set up", remedy=remedy)
        cause = f"there is no target {name!r}" if name else "--target is needed"
        raise UsageError(cause, remedy=choices(name or "", self.targets))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise DataError(f"is not valid TOML: {error}", place=path, remedy="Fix the syntax there.") from None


def load_settings(project: Project) -> Settings:
    path = project.settings_file
    return validated(Settings.model_validate, read_toml(path), path) if path.exists() else Settings()


def create_settings(project: Project) -> bool:
    """Write the starting file. False when there already is one."""
    if project.settings_file.exists():
        return False
    write_atomic(project.settings_file, TEMPLATE)
    return True


def add_target(project: Project, name: str, settings: dict[str, Any]) -> None:
    import tomlkit

    path = project.settings_file
    if checked_name(name, "target") in load_settings(project).targets:
        raise UsageError(f"there already is a target {name!r}", place=path, remedy="Choose another name.")
    validated(Settings.model_validate, {"targets": {name: settings}}, "the new target")
    document = tomlkit.parse(read_text(path) if path.exists() else TEMPLATE)
    document.setdefault("targets", tomlkit.table(is_super_table=True))[name] = settings
    write_atomic(path, tomlkit.dumps(document))
