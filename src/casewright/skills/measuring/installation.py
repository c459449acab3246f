"""Putting skills in an agent's fresh folder."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.calls.workspaces.workspace import require_agent
from casewright.files.formats.documents import digest
from casewright.files.storage.files import checksum
from casewright.skills.lint import capabilities
from casewright.skills.skill import FILE, NAME, Skill
from casewright.targets.command import CommandSettings
from casewright.targets.protocol import TargetSettings


@dataclass(frozen=True)
class AgentOptions:
    target: Annotated[str | None, Flag("[default: the default, or the only one]", "NAME", offers="targets")] = None
    trust: Annotated[bool, Flag("Allow the skills' own programs to be run.")] = False


def is_agent(settings: TargetSettings) -> bool:
    """It prints an agent's stream. JSON may wrap a model as well as an agent, so there the user must say."""
    return isinstance(settings, CommandSettings) and settings.output.endswith("-stream")


def require_watchable(name: str, settings: TargetSettings) -> CommandSettings:
    agent = require_agent(name, settings)
    if agent.output == "text":
        remedy = 'Set its output to "claude-stream", "codex-stream" or "json".'
        raise UsageError(
            f"the target {name} prints plain text, which cannot show whether a skill loaded", remedy=remedy
        )
    return agent


def require_trust(skills: Sequence[Skill], *, trusted: bool, judged_by: Sequence[str] = ()) -> None:
    """No waiver lifts this. An agent runs whatever a skill tells it to, so any bundled program counts."""
    programs = list(judged_by)
    for skill in () if trusted else skills:
        files = [path for path in skill.files() if path.suffix in capabilities.SCRIPT_SUFFIXES or _has_shebang(path)]
        programs += [f"{skill.name}/{path.relative_to(skill.folder).as_posix()}" for path in files]
        programs += [f"{skill.name} {one.message}" for one in capabilities.capabilities({FILE: skill.text})]
    if programs and not trusted:
        cause = f"this would run a skill's own programs: {', '.join(programs)}"
        raise UsageError(cause, remedy="Read them, then add --trust. With `sandbox = false`, they run as you.")


def _has_shebang(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"#!"


def contents_hash(skills: Sequence[Skill]) -> str:
    return digest([[path.relative_to(one.folder).as_posix(), checksum(path)] for one in skills for path in _own(one)])


def _own(skill: Skill) -> list[Path]:
    return skill.files() if skill.file.name == FILE else [skill.file]


def install(skill: Skill, agent: CommandSettings, start: Path) -> None:
    """Without its case sets, which hold the answers."""
    if not NAME.fullmatch(skill.name):
        raise UsageError(f"{skill.name!r} is not a valid name", place=skill.file, remedy="`skill lint` gives the fix.")
    home = start / (".agents" if agent.output == "codex-stream" else ".claude") / "skills" / skill.name
    for path in _own(skill):
        copy = home / (FILE if path == skill.file else path.relative_to(skill.folder))
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
