"""Whether a skill's description triggers it, and whether its body helps."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted
from casewright.files.formats import markdown
from casewright.files.storage.files import read_text
from casewright.gate.stored import gate_graded
from casewright.operations.answers import Answer, Line, Passage, Status, Table, decided
from casewright.operations.arguments import DryRun, RunName, TargetName
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.runs.verdicts import describe_harm, harm_json
from casewright.operations.skills import reports
from casewright.operations.spending import Cluster, Limits, experiment_forecast, likely
from casewright.results.figures.summary import summarise
from casewright.runs.loading import load_results
from casewright.runs.records import open_run
from casewright.skills.case_sets import require_queries
from casewright.skills.catalog import CatalogOptions, build_catalog
from casewright.skills.measuring.runtime import Runtime, RuntimeOptions, plan_runtime, preflight
from casewright.skills.measuring.triggers import (
    FolderRouting,
    Routing,
    TriggerOptions,
    plan_matrix,
    plan_trigger,
    takers,
)
from casewright.skills.measuring.tuning import DescriptionTuning
from casewright.skills.skill import FILE, open_skill

SkillsFolder = Annotated[Path | None, Flag("The skills that it competes with. [default: those beside it]", "DIR")]
Against = Annotated[RunName | None, Flag("An earlier run with the skill. Exits as `runs compare --no-worse` does.")]

NO_VERDICT = "No verdict yet. Grade the trials in the workbench or with --judge. Running this again retries void ones."


@operation("skill catalog")
def catalog(here: Context, root: Path, *, listing: CatalogOptions = CatalogOptions()) -> Answer[None]:
    """Print the message that lists the skills to the model. ROOT is a project, or a folder of skills."""
    found = build_catalog(root, listing)
    left_out = (f"Left out: {here.project.relative(file)}: {why}" for file, why in found.excluded.items())
    for warning in () if here.as_json else (*left_out, *found.warnings):
        here.warn(warning)
    return Answer(None, found.to_json(), [found.message() or "No skill would be shown."])


@operation("skill trigger")
def trigger(
    here: Context,
    skill: Annotated[Path, Flag(metavar="SKILL|ROOT")],
    queries: Path | None = None,
    *,
    markdown: Annotated[bool, Flag("Print Markdown.")] = False,
    root: SkillsFolder = None,
    cluster: Cluster = None,
    dry_run: DryRun = False,
    options: TriggerOptions = TriggerOptions(),
    listing: CatalogOptions = CatalogOptions(),
    limits: Limits = Limits(),
) -> Answer[None]:
    """Measure whether a skill triggers on its queries; for a folder of skills, which takes whose.

    Exits with 1 if a query is misrouted, and 5 if a trial is void.
    """
    if is_one := (skill / FILE).is_file() or skill.name == FILE:
        cases = require_queries(found := open_skill(skill), queries)
        plan = plan_trigger(here.project, build_catalog(root or found.folder.parent, listing), found, cases, options)
    elif queries:
        raise UsageError(f"holds no {FILE}", place=skill, remedy="A file of queries goes with one skill.")
    else:
        plan = plan_matrix(here.project, listed := build_catalog(root or skill, listing), options)
        for file, why in listed.excluded.items():
            here.warn(f"Left out: {here.project.relative(file)}: {why}")
    with plan as experiment:
        if dry_run:
            return experiment_forecast(experiment)
        [results] = experiment.carry_out(limits.call_options(here, cluster))
    if voids := [one.void for one in results.trials if one.void]:
        here.warn(f"{counted(len(voids), 'trial')} void, such as: {voids[0]}. The same command tries them again.")
    if is_one:
        routing = Routing.of(results)
        data, misrouted = routing.to_json(), bool(routing.misrouted)
        text = _report(f"Run {routing.run}: {routing}", reports.describe_routing(routing), markdown)
    else:
        folder = FolderRouting.of(results)
        data, misrouted = folder.to_json() | {"matrix": takers(results)}, bool(folder.misrouted)
        passages = reports.describe_folder(folder, [one.name for one in listed.skills])
        text = _report(f"Run {folder.run}: {reports.folder_headline(folder)}", passages, markdown)
    status = Status.NO if misrouted else Status.DONE
    return Answer(None, data, text, status if summarise(results).complete else Status.UNFINISHED)


def _report(title: str, passages: Iterable[Passage], as_markdown: bool) -> Iterator[Passage]:
    if not as_markdown:
        yield from (title, "", *passages)
        return
    yield f"# {markdown.escaped(title)}"
    for one in filter(None, passages):
        if isinstance(one, Table):
            yield from ("", f"{markdown.table(one.header, one.rows)}\n".encode())
        else:
            yield from ("", markdown.escaped(one.text if isinstance(one, Line) else str(one)))


@operation("skill tune")
def tune(
    here: Context,
    skill: Path,
    queries: Path | None = None,
    *,
    target: TargetName | None = None,
    description: Annotated[Path | None, Flag("Gate this description; it needs --hypothesis.")] = None,
    hypothesis: Annotated[str, Flag("Why that description should do better.")] = "",
    with_: Annotated[TargetName | None, Flag("A model that proposes descriptions.", "TARGET")] = None,
    rounds: Annotated[int, Flag("How many proposals to try.", least=1)] = 3,
    apply: Annotated[bool, Flag("Write the best description into SKILL.md.")] = False,
    root: SkillsFolder = None,
    dry_run: DryRun = False,
    listing: CatalogOptions = CatalogOptions(),
    limits: Limits = Limits(),
) -> Answer[None]:
    """Iterate a description as a prompt suite, in prompts/skill-NAME.

    One that takes a neighbour's queries is not kept.
    """
    found = open_skill(skill)
    tuning = DescriptionTuning(here.project, build_catalog(root or found.folder.parent, listing), found)
    plan = None if tuning.exists else tuning.plan(require_queries(found, queries), target)
    if not plan and (queries or target not in (None, tuning.workdir().suite.target)):
        remedy = "Leave them out, or move it away."
        raise UsageError("has its queries and target already", place=tuning.folder, remedy=remedy)
    edit = (read_text(description), hypothesis) if description else None
    if dry_run:
        return likely(*tuning.forecast(plan, 1 if edit else 0, with_, rounds if with_ else 0))
    if plan:
        plan.create()
    done = tuning.iterate(limits.call_options(here), edit, with_, rounds)
    if (better := tuning.better_description()) and apply:
        tuning.apply(better)
    end = f"It is now in {found.file}." if apply else "--apply writes it."
    best = (
        f"The best description: {better}\n{end}" if better else "No edit has been kept. Give --description or --with."
    )
    text: list[Passage] = [*(decided(one["decision"], here.without_warnings(one["reason"])) for one in done), best]
    status = Status.of_decision(done[-1]["decision"]) if edit and not with_ else Status.DONE
    return Answer(None, {"rounds": done, "description": better, "applied": bool(better and apply)}, text, status)


@operation("skill runtime")
def runtime(
    here: Context,
    skill: Path,
    evals: Path | None = None,
    *,
    against: Against = None,
    cluster: Cluster = None,
    dry_run: DryRun = False,
    options: RuntimeOptions = RuntimeOptions(),
    limits: Limits = Limits(),
) -> Answer[None]:
    """Run each case through an agent, without the skill and with it. The exit code is the gate's decision."""
    cases = preflight(opened := open_skill(skill), evals)
    earlier = load_results(open_run(here.project, against)) if against else None
    with plan_runtime(here.project, opened, cases, options) as experiment:
        if dry_run:
            return experiment_forecast(experiment)
        found = Runtime(opened, cases, *experiment.carry_out(limits.call_options(here, cluster)))
    verdict = found.verdict(earlier)
    data = found.to_json() | (verdict.to_json() if verdict else {"decision": None}) | {"regressed": False}
    if earlier and verdict and (gain := gate_graded(earlier, found.with_)):
        data |= harm_json(verdict, gain)
    if verdict is None:
        end, status = Line(NO_VERDICT), Status.UNFINISHED
    elif earlier:
        end, status = describe_harm(verdict, earlier.run.name), Status.of_decision(verdict.decision)
    else:
        end, status = decided(verdict.decision, verdict.reason), Status.of_decision(verdict.decision)
    return Answer(None, data, [*_describe_runtime(found), "", end], status)


def _describe_runtime(found: Runtime) -> Iterator[Passage]:
    for arm, one in zip(("Without the skill", "With the skill"), found.summaries, strict=True):
        yield f"{arm}, run {one.run}: {one.tally}" + (f" · {one.spending}" if str(one.spending) else "")
    sandbox = found.with_.run.header.arm.sandbox
    yield f"The agent ran in a sandbox, {sandbox}." if sandbox else "The agent ran without a sandbox."
    yield from ("", *reports.describe_rates(found), *reports.describe_failures(found))
    yield from reports.describe_readings(found)
