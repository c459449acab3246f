"""Whether a skill helps: each case in a fresh folder, without the skill and with it."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from casewright.base.errors import UsageError, choices, refuse_all
from casewright.base.flags import Flag
from casewright.calls.setup import TargetSetup
from casewright.calls.workspaces.workspace import SKILL, START, Workspace
from casewright.checks.programs import Inspect
from casewright.checks.tool_calls import Process
from casewright.conversations.conversation import Conversation
from casewright.conversations.skill_loads import skills_loaded
from casewright.dataset.exchange.dialects.dialect import as_list
from casewright.engine.plans.experiments import Experiment, SuiteArm, latest_experiment
from casewright.engine.plans.preflight import choose_judge
from casewright.files.formats.documents import as_text, read_document
from casewright.files.formats.models import Model, validated
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import checksum
from casewright.gate.evidence import GateVerdict, settled_majority
from casewright.gate.stored import gate_graded
from casewright.results.figures.summary import Summary, summarise
from casewright.runs.arms import arm_of
from casewright.runs.results import Result, Results, conversation_of
from casewright.runs.scores import outcome_of
from casewright.settings import load_settings
from casewright.skills import case_sets, wording
from casewright.skills.case_sets import Eval
from casewright.skills.lint.capabilities import texts_of, undeclared
from casewright.skills.measuring import installation
from casewright.skills.measuring.installation import AgentOptions
from casewright.skills.skill import Skill
from casewright.statistics.intervals import ClusteredRate, Rate
from casewright.targets.command import CommandSettings

DEFAULT_TRIALS = 3
ENVIRONMENTS = "evals/environment.json"
RATES = ("strict", "completion", "process", "process_items", "loaded")


class _Environment(Model):
    provider: str | None = None
    model: str | None = None
    runs: int | None = None


class _Environments(Model):
    environments: dict[str, _Environment]


@dataclass(frozen=True)
class RuntimeOptions(AgentOptions):
    """The runs

    For example: --target claude --judge large --trials 3
    """

    judge: Annotated[str | None, Flag("Grades the prose assertions.", "NAME", offers="judges")] = None
    trials: Annotated[int | None, Flag(f"[default: {DEFAULT_TRIALS}]", "K", least=1)] = None
    environment: Annotated[str | None, Flag(f"From {ENVIRONMENTS}: its target, model and trials.", "NAME")] = None
    name: Annotated[str | None, Flag("The runs are RUN-without and RUN-with.", "RUN")] = None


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
    path = skill.folder / ENVIRONMENTS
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
        given = agent.model_dump(exclude_unset=True) | {"model": environment.model}
        agent = validated(CommandSettings.model_validate, given, f"the target {name}")
    agent = agent.in_folders(any(one.is_confined for one in evals) or None)
    judges = [f"the judge of {one.label}" for one in evals if "judge" in one.row]
    installation.require_trust([skill], trusted=options.trust, judged_by=judges)
    # A fixture is part of the question, so a run with other fixtures is not comparable.
    hashes = {one.label: {name: checksum(path) or "" for name, path in one.fixtures.items()} for one in evals}
    cases = [one.case.replace(media=hashes[one.label], verbatim=True) for one in evals if one.case]
    judge, arm = choose_judge(project, known, options.judge, cases), arm_of(project, name, agent)
    with TemporaryDirectory(prefix="casewright-") as scratch:
        arms = []
        for label, installed in (("without", []), ("with", [skill])):
            places = {
                case.id: _workspace(skill, one, agent, Path(scratch, label, case.id), bool(installed))
                for case, one in zip(cases, evals, strict=True)
            }
            own = arm.with_skills(installation.contents_hash(installed))
            arms.append(SuiteArm(label, own, agent, TargetSetup(places.__getitem__)))
        trials = options.trials or environment.runs or DEFAULT_TRIALS
        yield Experiment(project, skill.suite, cases, arms, trials, judge, options.name)


def _workspace(skill: Skill, one: Eval, agent: CommandSettings, bundle: Path, with_skill: bool) -> Workspace:
    (bundle / START).mkdir(parents=True)
    for name, path in one.fixtures.items():
        (bundle / START / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, bundle / START / name)
    if with_skill:
        installation.install(skill, agent, bundle / START)
    if "judge" in one.row:
        shutil.copytree(
            skill.folder, bundle / SKILL, symlinks=True, ignore=shutil.ignore_patterns(".git", "runs", ".venv")
        )
    checks = tuple(check for check in (one.case.checks if one.case else ()) if isinstance(check, Inspect))
    return Workspace(bundle, checks, timeout=one.timeout, hide=(skill.folder,))


@dataclass(frozen=True)
class Runtime:
    """What the two arms show. A pass counts for the skill only if the skill loaded."""

    skill: Skill
    evals: list[Eval]
    without: Results
    with_: Results

    @classmethod
    def latest(cls, project: ProjectFolder, skill: Skill) -> "Runtime | None":
        arms = latest_experiment(project, skill.suite, ["without", "with"])
        return cls(skill, case_sets.evals_of(skill), *arms) if arms else None

    def _reply(self, results: Results, result: Result) -> Conversation:
        return conversation_of(results.run, result) or Conversation(output="")

    @cached_property
    def summaries(self) -> list[Summary]:
        return [summarise(self.without), summarise(self.with_)]

    @property
    def complete(self) -> bool:
        return all(summary.complete for summary in self.summaries)

    def verdict(self, earlier: Results | None = None) -> GateVerdict | None:
        """Whether it is better than no skill, or no worse than an earlier run with it."""
        if not self.complete:
            return None
        verdict = gate_graded(earlier or self.without, self.with_, no_worse=bool(earlier))
        if verdict and not earlier and self.rates["without"]["loaded"].hits:
            reason = "The skill loaded in the arm without it too. Remove the agent's other copy, and run this again."
            return replace(verdict, decision="INCONCLUSIVE", reason=reason, more_cases=None, regressed=False)
        return verdict

    @cached_property
    def rates(self) -> dict[str, dict[str, Rate]]:
        """By arm, then by name."""
        return {"without": self._rates_of(self.without), "with": self._rates_of(self.with_)}

    def _rates_of(self, results: Results) -> dict[str, Rate]:
        by_case = [[self._marks(results, one) for one in trials] for trials in results.by_case().values()]
        return {
            name: ClusteredRate.of([[mark for marks in trials for mark in marks[name]] for trials in by_case])
            for name in RATES
        }

    def _marks(self, results: Results, result: Result) -> dict[str, list[bool]]:
        """What one trial adds to each rate."""
        marks = result.marks if (is_graded := result.is_decided) else {}
        process = [key for key, check in result.case.numbered_checks.items() if isinstance(check, Process)]
        steps = [marks.get(key, "fail") for key in process] if is_graded else []
        return {
            "strict": [result.outcome == "passed"] if is_graded else [],
            "completion": _passes([mark for key, mark in marks.items() if key not in process]),
            "process": _passes(steps),
            "process_items": [passed for step in steps for passed in _passes([step])],
            "loaded": [] if result.void else [self.skill.name in skills_loaded(self._reply(results, result))],
        }

    @property
    def passed_without_skill(self) -> int:
        return sum(one.passed_without_skill for one in self.with_.trials)

    def excesses(self) -> dict[str, int]:
        """Calls to a forbidden tool, and trials over their limit of calls. They are counted, and fail nothing."""
        rows, forbidden, over = {one.case.id: one.row for one in self.evals if one.case}, 0, 0
        for result in self.with_.trials:
            calls, row = self._reply(self.with_, result).tool_calls, rows.get(result.case.id, {})
            forbidden += sum(call.name in as_list(row.get("forbidden_tools")) for call in calls)
            over += isinstance(row.get("max_tool_calls"), int) and len(calls) > row["max_tool_calls"]
        return {"forbidden_calls": forbidden, "over_call_limit": over}

    def _behaviour(self, evals: Sequence[Eval]) -> bool | None:
        ids = {one.case.id for one in evals if one.case}
        outcomes = [one.outcome for one in self.with_.trials if one.case.id in ids]
        planned = len(ids & self.with_.cases.keys()) * self.with_.run.header.trials
        return settled_majority(outcomes.count("passed"), outcomes.count("failed"), planned)

    def readings(self) -> Iterator[dict[str, Any]]:
        """Expectation, promise and behaviour side by side. None is a column with no evidence."""
        claims, rest = [claim for _, claim in case_sets.expectations(self.skill)], list(self.evals)
        for claim in claims:
            own = [one for one in self.evals if claim in (one.row.get("claim"), one.row.get("prompt"))]
            rest = [one for one in rest if one not in own]
            promised = wording.overlap(self.skill.description, claim)[0] > 0
            yield _reading("expectation", claim, True, promised, self._behaviour(own), has_cases=bool(own))
        for one in rest:
            prompt, lines = as_text(one.row.get("prompt")), one.case.lines.values() if one.case else ()
            asked = "\n".join([prompt, as_text(one.row.get("expected_output", "")), *lines])
            promised = one.row.get("source") == "promise" or wording.overlap(self.skill.description, asked)[0] > 0
            expected = any(wording.overlap(claim, asked)[0] for claim in claims) if claims else None
            yield _reading("case", f"{one.label}: {prompt}", expected, promised, self._behaviour([one]))
        for capability in undeclared(texts_of(self.skill)):
            yield _reading("script", capability.message, None, False, True)

    def to_json(self) -> dict[str, Any]:
        arms = {
            label: summary.to_json() | {"rates": {name: rate.value for name, rate in rates.items()}}
            for (label, rates), summary in zip(self.rates.items(), self.summaries, strict=True)
        }
        counts = {"passed_without_skill": self.passed_without_skill, **self.excesses()}
        readings = list(self.readings())
        return {"skill": self.skill.name, **arms, **counts, "readings": readings, "complete": self.complete}


def _passes(marks: Sequence[str]) -> list[bool]:
    """The outcome of some of a trial's lines, if they have one."""
    outcome = outcome_of(marks, len(marks))
    return [] if outcome == "ungraded" else [outcome == "passed"]


def _reading(
    kind: str, about: str, expected: bool | None, promised: bool, behaves: bool | None, *, has_cases: bool = True
) -> dict[str, Any]:
    if kind == "script":
        reading = "The skill's text does not say so."
    else:
        results = {True: "Most of its trials pass.", False: "Half or more of its trials fail.", None: "Not decided."}
        reading = results[behaves] if has_cases else "No case has this as its claim."
        reading += "" if promised else " The description does not seem to promise it."
    evidence = {"expectation": expected, "promise": promised, "behaviour": behaves}
    return {"kind": kind, "about": about, **evidence, "reading": reading}
