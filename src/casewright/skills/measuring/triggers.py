"""Whether descriptions route their queries: by a model's word, or by watching an agent."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted, percent
from casewright.calls.setup import TargetSetup
from casewright.calls.workspaces.workspace import START, Workspace
from casewright.conversations.conversation import Conversation
from casewright.conversations.skill_loads import skills_chosen
from casewright.dataset.case import Case
from casewright.dataset.exchange.dialects.skills import NO, YES
from casewright.engine.plans.experiments import Experiment, SuiteArm, latest_experiment
from casewright.files.project import ProjectFolder
from casewright.gate.evidence import settled_majority
from casewright.runs.arms import arm_of
from casewright.runs.origins import FromSuite
from casewright.runs.results import Results
from casewright.settings import load_settings
from casewright.skills import case_sets
from casewright.skills.catalog import Catalog
from casewright.skills.measuring import installation
from casewright.skills.measuring.installation import AgentOptions
from casewright.skills.skill import Skill
from casewright.statistics.agreement import Agreement
from casewright.statistics.intervals import F1, Rate

NONE = "NONE"
_WAYS = "Watch it run, or ask it. [default: watch a command that streams]"
_ASKED = (
    "{catalog}\n\nA user now sends this message:\n<message>\n{{{{input}}}}\n</message>\n\n"
    "Do not carry it out. {question}"
)


@dataclass(frozen=True)
class TriggerOptions(AgentOptions):
    """The run

    For example: --target small --ask --trials 3
    """

    agent: Annotated[bool | None, Flag(_WAYS, names="--agent/--ask")] = None
    trials: Annotated[int, Flag("Tries at each query.", "K", least=1)] = 1
    name: Annotated[str | None, Flag("What the run is stored as.", "RUN")] = None


def yes_or_no_prompt(catalog: str, skill: str) -> str:
    question = f"Would you load the skill `{skill}` for it? Answer YES or NO alone."
    return _ASKED.format(catalog=catalog, question=question)


@contextmanager
def plan_trigger(
    project: ProjectFolder, catalog: Catalog, skill: Skill, queries: list[Case], options: TriggerOptions
) -> Iterator[Experiment]:
    catalog.require(skill)
    prompt = yes_or_no_prompt(catalog.message(), skill.name)
    with _arm(project, catalog, [skill], options, prompt, {skill.name: YES}, NO) as arm:
        yield Experiment(project, skill.suite, queries, [arm], options.trials, name=options.name)


@contextmanager
def plan_matrix(project: ProjectFolder, catalog: Catalog, options: TriggerOptions) -> Iterator[Experiment]:
    """Every skill's positive queries, each asked once: which skill takes it?"""
    cases = [
        case.replace(id=f"{skill.name}.{case.id}", expected=skill.name, class_=skill.name)
        for skill in catalog.skills
        for case in case_sets.positives(case_sets.queries_of(skill))
    ]
    if not cases:
        remedy = f"Give each an {case_sets.QUERIES}. `casewright skill catalog` says which skills are left out."
        raise UsageError("no skill in that folder's catalog has trigger queries", remedy=remedy)
    question = f"Which skill would you load first? Answer its name alone, or {NONE}."
    prompt = _ASKED.format(catalog=catalog.message(), question=question)
    answers = {one.name: one.name for one in catalog.skills}
    with _arm(project, catalog, catalog.skills, options, prompt, answers, NONE) as arm:
        yield Experiment(project, FromSuite(kind="skill", name="tree"), cases, [arm], options.trials, name=options.name)


@contextmanager
def _arm(
    project: ProjectFolder,
    catalog: Catalog,
    tested: Sequence[Skill],
    options: TriggerOptions,
    prompt: str,
    answers: dict[str, str],
    none: str,
) -> Iterator[SuiteArm]:
    """`answers` are what loading each skill amounts to, and `none` what loading none of them does."""
    known = load_settings(project)
    settings = known.targets[name := known.target_name(options.target)]
    arm = arm_of(project, name, settings)
    if not (installation.is_agent(settings) if options.agent is None else options.agent):
        yield SuiteArm("trigger", arm.replace(prompt=prompt, answers=(*answers.values(), none)), settings)
        return
    agent = installation.require_watchable(name, settings)
    installation.require_trust(catalog.skills, trusted=options.trust)
    agent = agent.in_folders(any(map(case_sets.is_confined, tested)) or None)

    def interpret(reply: Conversation) -> Conversation:
        """A run that was cut short by its budget has still shown what it loads."""
        answer = next((answers[one] for one in skills_chosen(reply) if one in answers), none)
        return reply.replace(output=answer, reasoning=reply.output, truncated=False)

    with TemporaryDirectory(prefix="casewright-") as bundle:
        for skill in catalog.skills:
            installation.install(skill, agent, Path(bundle, START))
        arm = arm_of(project, name, agent).with_skills(installation.contents_hash(catalog.skills))
        yield SuiteArm("trigger", arm, agent, TargetSetup(lambda _: Workspace(Path(bundle)), interpret))


def takers(results: Results) -> dict[str, dict[str, int]]:
    """For the queries of each skill, how many trials went to each."""
    matrix: dict[str, Counter[str]] = {case.class_ or "": Counter() for case in results.cases.values()}
    for one in results.trials:
        matrix[one.case.class_ or ""]["void" if one.void else one.preview] += 1
    return {owner: dict(row) for owner, row in matrix.items()}


@dataclass(frozen=True)
class Route:
    query: str
    owner: str
    taker: str | None
    """A skill, or NONE. None while void trials leave it open."""

    @property
    def is_right(self) -> bool:
        return self.taker == self.owner


@dataclass(frozen=True)
class FolderRouting:
    """Where each skill's queries went. One reaches its skill when most of its trials do."""

    run: str
    routes: list[Route]

    @classmethod
    def of(cls, results: Results) -> "FolderRouting":
        routes = []
        for key, trials in results.by_case().items():
            case, passed = results.cases[key], sum(one.outcome == "passed" for one in trials)
            others = Counter(one.preview for one in trials if one.outcome == "failed")
            is_right = settled_majority(passed, others.total(), results.run.header.trials)
            taker = None if is_right is None else case.class_ if is_right else others.most_common(1)[0][0]
            routes.append(Route(case.asked, case.class_ or "", taker))
        return cls(results.run.name, routes)

    @property
    def misrouted(self) -> list[Route]:
        return [one for one in self.routes if one.taker is not None and not one.is_right]

    @property
    def undecided(self) -> list[Route]:
        return [one for one in self.routes if one.taker is None]

    def of_skill(self, name: str) -> list[Route]:
        return [one for one in self.routes if one.owner == name]

    def precision(self, name: str) -> Rate:
        taken = [one.is_right for one in self.routes if one.taker == name]
        return Rate(sum(taken), len(taken))

    def to_json(self) -> dict[str, Any]:
        def decided(routes: Sequence[Route]) -> float | None:
            return Rate(sum(one.is_right for one in routes), sum(one.taker is not None for one in routes)).value

        right, queries = sum(one.is_right for one in self.routes), len(self.routes)
        return {
            "run": self.run,
            "accuracy": decided(self.routes),
            "accuracy_bounds": (right / queries, (right + len(self.undecided)) / queries),
            "skills": {
                name: {
                    "queries": count,
                    "recall": decided(self.of_skill(name)),
                    "precision": self.precision(name).value,
                }
                for name, count in Counter(one.owner for one in self.routes).items()
            },
            "misrouted": [{"query": one.query, "skill": one.owner, "taken_by": one.taker} for one in self.misrouted],
            "unusable": [one.query for one in self.undecided],
        }


@dataclass(frozen=True)
class Routing:
    """What one skill's trigger run shows. A query fires when most trials do, however the void ones might go."""

    run: str
    overall: Agreement
    categories: dict[str, Agreement]
    misrouted: list[Case]
    unusable: list[Case]
    void: int

    @classmethod
    def of(cls, results: Results) -> "Routing":
        pairs, misrouted, unusable = defaultdict(list), [], []
        for key, trials in results.by_case().items():
            case, wanted = results.cases[key], results.cases[key].expected == YES
            fired = [(one.outcome == "passed") == wanted for one in trials if one.is_decided]
            if (fires := settled_majority(fired.count(True), fired.count(False), results.run.header.trials)) is None:
                unusable.append(case)
                continue
            pairs[case.class_ or ""].append((wanted, fires))
            misrouted += [case] if fires != wanted else []
        overall = Agreement.of(pair for group in pairs.values() for pair in group)
        void = sum(one.outcome == "void" for one in results.trials)
        categories = {name: Agreement.of(pairs[name]) for name in sorted(pairs)}
        return cls(results.run.name, overall, categories, misrouted, unusable, void)

    @classmethod
    def latest(cls, project: ProjectFolder, skill: Skill) -> "Routing | None":
        return next(map(cls.of, latest_experiment(project, skill.suite, ["trigger"])), None)

    @property
    def rates(self) -> dict[str, Rate]:
        counts = self.overall
        return {
            "accuracy": counts.agreement,
            "precision": Rate(counts.both_pass, counts.both_pass + counts.false_pass),
            "recall": counts.sensitivity,
            "f1": F1(counts.both_pass, counts.both_pass + counts.false_pass + counts.false_fail),
            "false_positive_rate": Rate(counts.false_pass, counts.specificity.total),
            "false_negative_rate": Rate(counts.false_fail, counts.sensitivity.total),
        }

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the most that the accuracy can become, once the unusable queries are decided."""
        right, queries = self.overall.agreement.hits, self.overall.lines + len(self.unusable)
        return right / queries, (right + len(self.unusable)) / queries

    def __str__(self) -> str:
        queries = counted(self.overall.lines + len(self.unusable), "query", "queries")
        said = f"{self.overall.agreement.hits} of {queries} went the right way"
        if not self.unusable:
            return said
        least, most = map(percent, self.bounds)
        return f"{said}. The rates leave out {len(self.unusable)} undecided; with them, accuracy is {least} to {most}"

    def to_json(self) -> dict[str, Any]:
        counts = self.overall
        confusion = {"tp": counts.both_pass, "fn": counts.false_fail, "fp": counts.false_pass, "tn": counts.both_fail}
        return {
            "run": self.run,
            **{name: rate.value for name, rate in self.rates.items()},
            "intervals": {name: rate.interval for name, rate in self.rates.items()},
            "accuracy_bounds": self.bounds,
            "confusion": confusion,
            "categories": {
                name: {"queries": one.lines, "accuracy": one.agreement.value} for name, one in self.categories.items()
            },
            "misrouted": [{"query": one.input, "should_trigger": one.expected == YES} for one in self.misrouted],
            "unusable": [one.input for one in self.unusable],
            "void": self.void,
        }
