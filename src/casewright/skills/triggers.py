"""Whether descriptions route their queries: by a model's word, or by watching an agent."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from casewright.base.conversation import Conversation
from casewright.base.errors import UsageError
from casewright.base.project import ProjectFolder
from casewright.base.settings import load_settings
from casewright.dataset.case import Case
from casewright.dataset.exchange.dialects.skills import NO, YES
from casewright.runs.engine.staging import Staging
from casewright.runs.engine.workplace import START, Workplace
from casewright.runs.plans.experiments import Experiment, SuiteArm
from casewright.runs.store.arms import arm_of
from casewright.runs.store.origins import FromSuite
from casewright.runs.store.skill_loads import skills_chosen
from casewright.skills import case_sets, installation
from casewright.skills.catalog import Catalog
from casewright.skills.skill import Skill

NONE = "NONE"
_ASKED = (
    "{catalog}\n\nA user now sends this message:\n<message>\n{{{{input}}}}\n</message>\n\n"
    "Do not carry it out. {question}"
)


@dataclass(frozen=True)
class TriggerOptions:
    target: str | None = None
    trials: int = 1
    as_agent: bool | None = None
    """By default, `installing.is_agent` decides."""
    trusted: bool = False
    name: str | None = None


def yes_or_no_prompt(catalog: str, skill: str) -> str:
    return _ASKED.format(
        catalog=catalog, question=f"Would you load the skill `{skill}` for it? Answer YES or NO alone."
    )


@contextmanager
def plan_trigger(
    project: ProjectFolder, catalog: Catalog, skill: Skill, queries: list[Case], options: TriggerOptions
) -> Iterator[Experiment]:
    catalog.require(skill)
    prompt = yes_or_no_prompt(catalog.message(), skill.name)
    with _arm(project, catalog, options, prompt, (YES, NO), lambda loaded: YES if skill.name in loaded else NO) as arm:
        yield Experiment(project, skill.suite, queries, [arm], options.trials, name=options.name)


@contextmanager
def plan_matrix(project: ProjectFolder, catalog: Catalog, options: TriggerOptions) -> Iterator[Experiment]:
    """Every skill's positive queries, each asked once: which skill takes it?"""
    cases = [
        case.replace(id=f"{skill.name}.{case.id}", expected=skill.name, class_=skill.name)
        for skill in catalog.skills
        for case in case_sets.positives(case_sets.read_queries(case_sets.query_files(skill)))
    ]
    if not cases:
        remedy = f"Give each an {case_sets.QUERIES}. `casewright skill catalog` says which skills are left out."
        raise UsageError("no skill in that folder's catalog has trigger queries", remedy=remedy)
    names = [skill.name for skill in catalog.skills]
    prompt = _ASKED.format(
        catalog=catalog.message(), question=f"Which skill would you load first? Answer its name alone, or {NONE}."
    )
    with _arm(
        project,
        catalog,
        options,
        prompt,
        (*names, NONE),
        lambda loaded: next((one for one in loaded if one in names), NONE),
    ) as arm:
        yield Experiment(project, FromSuite(kind="skill", name="tree"), cases, [arm], options.trials, name=options.name)


@contextmanager
def _arm(
    project: ProjectFolder,
    catalog: Catalog,
    options: TriggerOptions,
    prompt: str,
    answers: tuple[str, ...],
    answer_of: Callable[[list[str]], str],
) -> Iterator[SuiteArm]:
    known = load_settings(project)
    settings = known.targets[name := known.target_name(options.target)]
    arm = arm_of(project, name, settings)
    if not (installation.is_agent(settings) if options.as_agent is None else options.as_agent):
        yield SuiteArm("trigger", arm.replace(prompt=prompt, answers=answers), settings)
        return
    agent = installation.require_watchable(name, settings)
    installation.require_trust(catalog.skills, trusted=options.trusted)

    def interpret(reply: Conversation) -> Conversation:
        """A run that was cut short by its budget has still shown what it loads."""
        return reply.replace(output=answer_of(skills_chosen(reply)), reasoning=reply.output, truncated=False)

    with TemporaryDirectory(prefix="casewright-") as parcel:
        for skill in catalog.skills:
            installation.install(skill, agent, Path(parcel, START))
        arm = arm.with_skills(installation.contents_hash(catalog.skills))
        yield SuiteArm("trigger", arm, agent, Staging(lambda _: Workplace(Path(parcel)), interpret))
