"""A judge's identity: its targets, and all that they are told."""

from dataclasses import dataclass
from pathlib import Path

from casewright.base.errors import DataError, UsageError, choices
from casewright.files.formats.models import validated
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import read_text, unify_newlines
from casewright.grading.guidance import GradedExample, Guidance
from casewright.runs.arms import Arm, arm_of, differences
from casewright.settings import JudgeSettings, Settings, load_settings
from casewright.targets.protocol import TargetSettings

MAX_GUIDANCE_LENGTH = 200_000


@dataclass(frozen=True)
class Voter:
    arm: Arm
    """Of the bare target, so that judges which share it share its cached replies."""
    settings: TargetSettings
    guidance: Guidance = Guidance()

    @property
    def guided(self) -> Arm:
        return self.arm.replace(settings=self.arm.settings | self.guidance.identity)


@dataclass(frozen=True)
class Judge:
    name: str
    voters: tuple[Voter, ...]
    """One, unless it is a panel."""

    @property
    def arm(self) -> Arm:
        """As a run pins it."""
        if len(self.voters) == 1:
            return self.voters[0].guided.replace(target=self.name)
        return Arm(target=self.name, settings={"panel": sorted(one.guided.fingerprint for one in self.voters)})

    @property
    def is_deterministic(self) -> bool:
        return all(one.settings.deterministic for one in self.voters)


def load_judge(project: ProjectFolder, name: str) -> Judge:
    """By its own name, or by a target's."""
    known = load_settings(project)
    if known.judges and name not in known.judges and not known.targets.get(name):
        raise UsageError(f"there is no judge or target {name!r}", remedy=choices(name, [*known.judges, *known.targets]))
    members = known.judges[name].panel if name in known.judges else ()
    return Judge(name, tuple(_voter(project, known, member) for member in members or [name]))


def judge_for(project: ProjectFolder, name: str | None, usual: Arm | None) -> Judge:
    """The named one, else a run's own as it is today, else the project's default."""
    if not (name := name or (usual.target if usual else load_settings(project).defaults.judge)):
        raise UsageError("there is no judge to ask", remedy="Name one with --judge.")
    return load_judge(project, name)


def pinned_judge(project: ProjectFolder, arm: Arm, remedy: str) -> Judge:
    """Today's judge of that name, provided that it is still the same."""
    judge = load_judge(project, arm.target)
    if changed := differences(arm, judge.arm):
        raise UsageError(f"the judge {arm.target} has changed since the run began: {', '.join(changed)}", remedy=remedy)
    return judge


def _voter(project: ProjectFolder, known: Settings, name: str) -> Voter:
    own = known.judges.get(name) or JudgeSettings(target=name)
    if own.panel:
        raise UsageError(f"the panel {name} is a member of a panel", remedy="List its judges there instead.")
    target = known.target_name(own.target)
    instructions = _text(project.root / own.instructions) if own.instructions else None
    if instructions == "":
        raise DataError("is empty", place=str(own.instructions), remedy=f"Write how the judge {name} should decide.")
    examples = read_examples(project.root / own.examples) if own.examples else ()
    settings = known.targets[target]
    return Voter(arm_of(project, target, settings), settings, Guidance(instructions, examples))


def read_examples(path: Path) -> tuple[GradedExample, ...]:
    rows = enumerate(_text(path, strip=False).split("\n"), 1)
    return tuple(validated(GradedExample.model_validate_json, row, f"{path}:{at}") for at, row in rows if row.strip())


def _text(path: Path, *, strip: bool = True) -> str:
    text = unify_newlines(read_text(path))
    if len(text) > MAX_GUIDANCE_LENGTH:
        cause = f"has more than {MAX_GUIDANCE_LENGTH:,} characters, all of which go with every call"
        raise DataError(cause, place=path, remedy="Shorten it.")
    return text.strip() if strip else text
