"""The loop: a suite, its baseline, and one edit at a time."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line
from casewright.calls.budget import BudgetSpentError
from casewright.conversations.inputs import asked_in
from casewright.dataset.case import Case
from casewright.dataset.samples.draw import Design
from casewright.dataset.samples.filters import Filters
from casewright.dataset.samples.sample import draw_sample
from casewright.files.storage.files import as_if_read, read_text
from casewright.gate.stored import GateRule
from casewright.operations.answers import Answer, Line, Passage, Status, Table, decided, some, strong
from casewright.operations.arguments import DryRun, TrialCount
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.prompts.files import ColumnMap, cases_in
from casewright.operations.prompts.forecast import likely_calls, rewrites, suite_calls
from casewright.operations.prompts.history import Folder, estimate, estimate_fixed, estimate_round, percent, workdir_at
from casewright.operations.selection import SamplingFlags, selected
from casewright.operations.spending import Cluster, Limits, likely
from casewright.prompts.suites.folder import workdir_folder
from casewright.prompts.suites.plan import SuiteOptions, SuitePlan, plan_suite
from casewright.prompts.suites.registry import BASELINE_TRIALS
from casewright.prompts.suites.seen_cases import seen_note
from casewright.prompts.tuning import rounds
from casewright.prompts.tuning.gepa_search import Evolution
from casewright.prompts.tuning.rewriter import Refused, one_edit
from casewright.prompts.tuning.rewriter import improve as improve_prompt
from casewright.prompts.tuning.rounds import Round, most_calls


@operation("prompt init")
def init(
    here: Context,
    folder: Folder,
    *,
    from_: Annotated[Path | None, Flag("Take the cases from this file instead of the dataset.")] = None,
    column: ColumnMap = None,
    no_smoke: Annotated[bool, Flag("Do not try one case first.")] = False,
    yes: Annotated[bool, Flag("Approve the split without being asked.")] = False,
    dry_run: DryRun = False,
    options: SuiteOptions = SuiteOptions(),
    filters: Filters = Filters(),
    drawing: SamplingFlags = SamplingFlags(),
) -> Answer[Path]:
    """Make a workdir: a suite split into train and test, and the first prompt."""
    if from_ and (filters.given() or drawing.count is not None):
        remedy = "Import the file first, or leave them out."
        raise UsageError("filters choose from the dataset, not from a file", remedy=remedy)
    if from_:
        cases = cases_in(here, from_, column or {})
    elif column:
        raise UsageError("--column maps a file", remedy="Add --from FILE.")
    else:
        cases = (drawn := selected(here, filters, drawing)).cases(here.dataset)
        for warning in drawn.warnings:
            here.warn(warning)
    path = workdir_folder(here.project, folder, here.directory)
    kind = None if from_ or filters.sample or filters.ids_from else filters

    def spare() -> list[Case]:
        return [] if kind is None else draw_sample(here.dataset, kind, Design(by=(), order=())).cases(here.dataset)

    plan = plan_suite(
        here.project, path, cases, options, from_dataset=not from_, seed=drawing.seed, filters=kind, spare=spare
    )
    here.show(_describe_split(plan))
    if plan.seen:
        here.warn(seen_note(len(plan.seen), len(plan.test)))
    if plan.left_out:
        here.warn(
            "Left out, being held back or having no check, no expected answer, or a rubric but no judge: "
            + some(plan.left_out)
        )
    if dry_run or (not yes and here.confirm("Use this split?", default=True) is False):
        status = Status.DONE if dry_run else Status.NO
        return Answer(path, plan.to_json() | {"smoke": None}, ["Nothing was written."], status)
    told = f"Wrote {path}. Next: casewright prompt baseline {folder}"
    if smoke := None if no_smoke else plan.smoke_test(Limits().call_options(here)):
        outcome = "passes" if smoke["passed"] else "fails"
        told = f"Smoke test on {smoke['case']}: {one_line(smoke['output'], 80)!r} {outcome}.\n{told}"
    plan.create()
    return Answer(path, plan.to_json() | {"smoke": smoke}, [told])


def _describe_split(plan: SuitePlan) -> Iterator[Passage]:
    marks = dict.fromkeys(plan.to_json()["must_pass"], "must pass: ")
    yield f"{len(plan.train):,} train and {len(plan.test):,} test cases.\n"
    for name, cases in (("Train", plan.train), ("Test", plan.test)):
        rows = [[one.id, one.class_ or "", marks.get(one.id, "") + one_line(asked_in(one.input), 60)] for one in cases]
        yield from (strong(f"{name}: {counted(len(cases), 'case')}"), Table(["id", "label", "input"], rows), "")
    if plan.near_duplicates:
        yield f"{counted(len(plan.near_duplicates), 'group')} of near-duplicates stay on one side each."


def _answer(here: Context, result: Round) -> Answer[None]:
    test = "test not measured" if result.test is None else f"test {percent(result.test)}"
    scores = f"{result.version}: train {percent(result.train)}, {test}; {counted(result.calls, 'call')}."
    best = f"The best is {result.standing.best.version}."
    verdict = decided(result.decision, here.without_warnings(result.reason))
    moves = result.verdict and result.verdict.moves
    if result.decision == "KEEP" and moves and moves.broken:
        verdict = Line(verdict.text, "caution")
    text: list[Passage] = [verdict, scores, best, *result.standing.advice()]
    return Answer(None, result.to_json(), text, Status.of_decision(result.decision))


@operation("prompt baseline")
def baseline(
    here: Context,
    folder: Folder,
    *,
    prompt: Annotated[Path | None, Flag("[default: the best so far, or the suite's prompt_file]")] = None,
    trials: TrialCount = BASELINE_TRIALS,
    cluster: Cluster = None,
    dry_run: DryRun = False,
    limits: Limits = Limits(),
) -> Answer[None]:
    """Freeze the suite, and measure the prompt on both splits. Run it again after changing the suite."""
    workdir = workdir_at(here, folder)
    if dry_run:
        return estimate_fixed(workdir, rounds.baseline_calls(workdir, prompt, trials))
    return _answer(here, rounds.baseline(workdir, limits.call_options(here, cluster), prompt=prompt, trials=trials))


@operation("prompt try")
def try_(
    here: Context,
    folder: Folder,
    file: Path | None = None,
    *,
    hypothesis: Annotated[str, Flag("The cause, the one edit, and what should move.")],
    text: Annotated[str | None, Flag("The new prompt itself, in place of FILE.", is_long=True)] = None,
    rule: Annotated[GateRule, Flag("`classic` is Prompt Rail's.")] = "evidence",
    cluster: Cluster = None,
    dry_run: DryRun = False,
    limits: Limits = Limits(),
) -> Answer[None]:
    """One whole iteration: leak check, measure, gate, record. Repeat the command to resume it.

    Exits with 0 for KEEP, 1 for REVERT, 3 for OVERFIT and 4 for INCONCLUSIVE.
    """
    if (file is None) == (text is None):
        raise UsageError("an iteration needs one new prompt", remedy="Give either FILE or --text.")
    workdir, call_options = workdir_at(here, folder), limits.call_options(here, cluster)
    if file and not file.exists() and (own := workdir.folder / os.path.relpath(file, here.directory)).exists():
        file = own
    text = read_text(file) if file else as_if_read(text or "")
    if dry_run:
        rounds.prepare_candidate(workdir, text, hypothesis, call_options, file)
        return estimate(workdir, most_calls(workdir, trials=1)) if rule == "classic" else estimate_round(workdir)
    return _answer(here, rounds.try_prompt(workdir, text, hypothesis, call_options, path=file, rule=rule))


@operation("prompt improve")
def improve(
    here: Context,
    folder: Folder,
    *,
    with_: Annotated[str, Flag("The model that proposes each edit.", "TARGET", offers="targets")],
    rounds: Annotated[int, Flag("How many proposals to try.", least=1)] = 3,
    rewriter: Annotated[Literal["edit", "gepa"], Flag("One edit a round, or the best of a search by GEPA.")] = "edit",
    search_trials: Annotated[int | None, Flag("For a search. [default: 6 for each train case]", "N", least=1)] = None,
    cluster: Cluster = None,
    dry_run: DryRun = False,
    limits: Limits = Limits(),
) -> Answer[None]:
    """Run the loop unattended. The rewriter sees train failures and past hypotheses, and nothing of test."""
    workdir, call_options = workdir_at(here, folder), limits.call_options(here, cluster)
    if search_trials and rewriter != "gepa":
        raise UsageError("--search-trials limits a search by GEPA", remedy="Add --rewriter gepa.")
    search = Evolution.within(workdir, search_trials) if rewriter == "gepa" else None
    if dry_run:
        proposing, gating = search.most_calls(workdir) if search else 1, most_calls(workdir)
        most, written = rounds * (gating + proposing), search.reflections if search else 1
        tried = suite_calls(workdir, (likely_calls(workdir) or gating) + proposing - written)
        usual = (tried + rewrites(workdir, with_, written)) * rounds
        return likely(usual, most, limits.max_calls)
    done, stopped = list[dict[str, Any]](), None

    def report(result: Round | Refused) -> None:
        done.append(result.to_json())
        here.warn(f"Round {len(done)}: {result.decision}. {here.without_warnings(result.reason)}")

    try:
        improve_prompt(workdir, with_, rounds, call_options, report, propose=search.propose if search else one_edit)
    except BudgetSpentError as error:
        stopped = error.cause
    standing, best, calls = workdir.standing(), workdir.best(), call_options.budget.calls
    spent = f"{counted(len(done), 'round')}, {counted(calls, 'call')}" + (f"; {stopped}" if stopped else "")
    told = strong(f"{spent}. Best: {best.version}, train {percent(best.train)}, test {percent(best.test_score)}.")
    data = {"rounds": done, "calls": calls, "stopped": stopped} | standing.to_json()
    return Answer(None, data, [told, *standing.advice()], Status.UNFINISHED if stopped else Status.DONE)
