"""Whether a skill helps: each case in a fresh folder, without the skill and with it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from casewright.base.errors import UsageError, choices, refuse_all
from casewright.base.formats.documents import read_document
from casewright.base.formats.models import Model, validated
from casewright.base.project import ProjectFolder
from casewright.base.settings import CommandSettings, load_settings
from casewright.base.storage.files import checksum
from casewright.dataset.checks import Inspect
from casewright.runs.engine.staging import Staging
from casewright.runs.engine.workplace import SKILL, START, Workplace
from casewright.runs.plans.admission import choose_judge
from casewright.runs.plans.experiments import Experiment, SuiteArm
from casewright.runs.store.arms import arm_of
from casewright.skills import case_sets, installation
from casewright.skills.case_sets import Eval
from casewright.skills.skill import Skill

DEFAULT_TRIALS = 3


class _Environment(Model):
    provider: str | None = None
    model: str | None = None
    runs: int | None = None


class _Environments(Model):
    environments: dict[str, _Environment]


@dataclass(frozen=True)
class RuntimeOptions:
    target: str | None = None
    judge: str | None = None
    trials: int | None = None
    environment: str | None = None
    trusted: bool = False
    name: str | None = None


def preflight(skill: Skill, given: Path | None = None) -> list[Eval]:
    if not (path := given or case_sets.evals_file(skill)):
        raise UsageError(f"has no {case_sets.EVALS}", place=skill.folder, remedy="`casewright skill draft` starts one.")
    evals = case_sets.read_evals(skill, path)
    if problems := [f"line {one.line}: the case {one.label}: {problem}" for one in evals for problem in one.problems]:
        raise refuse_all(problems, place=path, remedy="Nothing was run. Correct them first.")
    if not any(one.case and one.case.lines for one in evals):
        raise UsageError("has no case with anything to check", place=path, remedy="Add assertions, outputs or a judge.")
    return evals


def _environment(skill: Skill, name: str | None) -> _Environment:
    if name is None:
        return _Environment()
    path = skill.folder / "evals/environment.json"
    known = validated(_Environments.model_validate, read_document(path), path).environments
    if name not in known:
        raise UsageError(f"has no environment {name!r}", place=path, remedy=choices(name, known))
    return known[name]


@contextmanager
def plan_runtime(
    project: ProjectFolder, skill: Skill, evals: list[Eval], options: RuntimeOptions
) -> Iterator[Experiment]:
    known, environment = load_settings(project), _environment(skill, options.environment)
    name = known.target_name(options.target or environment.provider)
    agent = installation.require_watchable(name, known.targets[name])
    if environment.model:
        agent = validated(
            CommandSettings.model_validate, agent.to_json() | {"model": environment.model}, f"the target {name}"
        )
    judges = [f"the judge of {one.label}" for one in evals if "judge" in one.row]
    installation.require_trust([skill], trusted=options.trusted, judged_by=judges)
    # A fixture is part of the question, so a run with other fixtures is not comparable.
    hashes = {one.label: {name: checksum(path) or "" for name, path in one.fixtures.items()} for one in evals}
    cases = [one.case.replace(media=hashes[one.label], verbatim=True) for one in evals if one.case]
    judge, arm = choose_judge(project, known, options.judge, cases), arm_of(project, name, agent)
    with TemporaryDirectory(prefix="casewright-") as scratch:
        arms = []
        for label, installed in (("without", []), ("with", [skill])):
            places = {
                case.id: _workplace(skill, one, agent, Path(scratch, label, case.id), bool(installed))
                for case, one in zip(cases, evals, strict=True)
            }
            own = arm.with_skills(installation.contents_hash(installed))
            arms.append(SuiteArm(label, own, agent, Staging(places.__getitem__)))
        trials = options.trials or environment.runs or DEFAULT_TRIALS
        yield Experiment(project, skill.suite, cases, arms, trials, judge, options.name)


def _workplace(skill: Skill, one: Eval, agent: CommandSettings, parcel: Path, with_skill: bool) -> Workplace:
    (parcel / START).mkdir(parents=True)
    for name, path in one.fixtures.items():
        (parcel / START / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, parcel / START / name)
    if with_skill:
        installation.install(skill, agent, parcel / START)
    if "judge" in one.row:
        shutil.copytree(
            skill.folder, parcel / SKILL, symlinks=True, ignore=shutil.ignore_patterns(".git", "runs", ".venv")
        )
    checks = tuple(check for check in (one.case.checks if one.case else ()) if isinstance(check, Inspect))
    return Workplace(parcel, checks, timeout=one.timeout)
