"""Where a judge and people differ, and what can be done about each such line."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Annotated, Literal

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line
from casewright.dataset.revisions.edits import CaseEdit, update_cases
from casewright.dataset.revisions.revision import RevisionReport
from casewright.engine.plans.regrade import adopt_revision
from casewright.judges.disputes import Dispute, between_people, disputes_in
from casewright.judges.labels import given_up_for, keep_example, labels_in, teachable
from casewright.operations.answers import Answer, Passage, Status, Table, strong
from casewright.operations.arguments import CaseId, DryRun, RunName
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.dataset.revisions import revised
from casewright.operations.runs.verdicts import results_of
from casewright.review.calibration import corrected_rate, grades_needed
from casewright.review.grades import Grade, find_result, save_grade
from casewright.review.opinions import Opinions, agreement_by_line, count_contested
from casewright.review.queues import CONTESTED, NARROWING, SECOND
from casewright.runs.loading import load_cases
from casewright.runs.records import open_run
from casewright.runs.results import distinct

MAX_ROWS_LISTED = 40
LineId = Annotated[str, Flag(metavar="rN")]
TrialNumber = Annotated[int | None, Flag("Which trial, where the run has several.", least=1)]


@operation("judge disputes")
def disputes(here: Context, run: RunName) -> Answer[list[Dispute]]:
    """List where the judge differs from people, and they from each other, by rubric line, with everyone's reasons."""
    found = disputes_in(results := results_of(here, run))
    nothing = "No line is disputed."
    if not any(one.personal for one in results.trials):
        nothing = f"Nobody has graded a line of {run} yet. `casewright runs grade {run} --queue random` shows a trial."
    return Answer(found, [one.to_json() for one in found], _describe(found) if found else [nothing])


def _describe(found: Sequence[Dispute]) -> Iterator[Passage]:
    for text, group in groupby(found[:MAX_ROWS_LISTED], lambda one: one.text):
        yield strong(f"{one_line(text, 200)} ({sum(one.text == text for one in found):,})")
        for one in group:
            yield f"  {one.result.case.id} trial {one.result.trial} {one.line}"
            yield from (f"    {said}" for said in one.grader_marks)
    if found[MAX_ROWS_LISTED:]:
        yield f"And {len(found) - MAX_ROWS_LISTED:,} more, which --json lists."


@operation("judge example")
def example(
    here: Context,
    run: RunName,
    case: CaseId,
    line: LineId,
    *,
    judge: Annotated[str | None, Flag("[default: the run's]", "NAME", offers="named judges")] = None,
    trial: TrialNumber = None,
    force: Annotated[bool, Flag("Even if the corrected pass rate must give up its random grades.")] = False,
    dry_run: DryRun = False,
) -> Answer[int]:
    """Keep a person's grade of one line, with their comment, as an example for a judge."""
    results = results_of(here, run)
    if not (judge := judge or (results.run.header.judge.target if results.run.header.judge else None)):
        raise UsageError(f"the run {run} has no judge", remedy="Name one with --judge.")
    label = next(labels_in(results.run, [find_result(results, case, trial)]), None)
    if label is None or line not in label.marks:
        raise UsageError(f"{line} has no grade that people agree on", place=case, remedy="Grade or settle it first.")
    teachable(here.project, judge)
    aside = len(given_up_for(results, label.result))
    loss = f"was picked from the random draw, so the corrected rate gives up all {aside:,} of its grades for good"
    if aside > 1 and not (force or dry_run):
        raise UsageError(loss, place=case, remedy="Pass --force, or pick an example that was graded in another queue.")
    if not dry_run:
        keep_example(results, label, line, judge)
    told = [f"{'It would be kept' if dry_run else 'Kept'} as an example for {judge}, from its next run or regrade on."]
    data = {"judge": judge, "set_aside": aside} | ({"dry_run": True} if dry_run else {})
    return Answer(aside, data, [*told, f"It {loss}."] if aside > 1 else told)


@operation("judge reword")
def reword(
    here: Context,
    run: RunName,
    case: CaseId,
    line: LineId,
    text: str,
    *,
    everywhere: Annotated[bool, Flag("Also in the run's other cases that have the same line.")] = False,
) -> Answer[RevisionReport]:
    """Reword a rubric line, in the dataset and in a run. Its grades lapse until it is graded again."""
    stored = open_run(here.project, run)
    if stored.header.origin.has_own_cases:
        raise UsageError(f"the cases of {run} are not the dataset's", remedy="Edit them where they came from.")
    own = here.dataset.case(case)
    own.require_lines([line], {one.id: one.text for one in own.rubric})
    others = filter(None, map(here.dataset.find, stored.cases() if everywhere else ()))
    places = {one.id: each.id for one in others for each in one.rubric if each.text == own.lines[line]}
    edits = {case_id: CaseEdit(rubric_edit={line_id: text}) for case_id, line_id in (places | {own.id: line}).items()}
    report = update_cases(here.dataset, list(edits), edits, why=f"Reworded while checking {run}")
    for case_id in stored.cases().keys() & edits:
        adopt_revision(open_run(here.project, run), case_id)
    return revised(report)


@operation("judge settle")
def settle(
    here: Context,
    run: RunName,
    case: CaseId,
    line: LineId,
    mark: Annotated[Literal["pass", "fail"], Flag(metavar="pass|fail")],
    *,
    message: Annotated[str, Flag("Why.", names="-m --message")] = "",
    trial: TrialNumber = None,
) -> Answer[None]:
    """Settle a line on which people differ. This grade counts, and each of theirs is kept."""
    stored = open_run(here.project, run)
    result = find_result(load_cases(stored, [case]), case, trial)
    if line not in Opinions.of(result).differing:
        raise UsageError(
            f"people do not differ on {line}", place=case, remedy="`casewright runs grade` changes a grade."
        )
    save_grade(stored, result, Grade.of(result).plus(Grade({line: mark}, comment=message)), queue=CONTESTED)
    return Answer(None, between_people(result, line).to_json() | {"settled": mark}, [f"Settled {line} as a {mark}."])


@operation("judge people")
def people(here: Context, run: RunName) -> Answer[None]:
    """Measure how well the people who graded a run agree with each other, by rubric line."""
    overall, lines = agreement_by_line(results := results_of(here, run))
    opinions = [
        (one, Opinions.of(one)) for one in distinct(one for one in results.trials if Opinions.of(one).differing)
    ]
    differences = [
        between_people(result, line).to_json() | {"settled": result.personal.get(line) if line in own.settled else None}
        for result, own in opinions
        for line in own.differing
    ]
    figures = [
        {"text": text, "pairs": one.lines, "agreement": one.agreement.value, "interval": one.agreement.interval}
        | {"kappa": one.kappa}
        for text, one in [(None, overall), *lines.items()]
    ]
    data = {"run": run, "overall": figures[0], "lines": figures[1:], "differences": differences}
    if not lines:
        return Answer(None, data, [f"No line has two people's grades. The queue `{SECOND}` asks for them, blind."])
    named = [("all", overall), *lines.items()][:MAX_ROWS_LISTED]
    rows = [[text, one.lines, one.agreement, "n/a" if one.kappa is None else f"{one.kappa:.2f}"] for text, one in named]
    waiting = f"{counted(count_contested(results), 'line')} to settle, in the queue `{CONTESTED}`."
    rest = [f"And {len(lines) + 1 - len(named):,} more, which --json lists."] if len(lines) >= len(named) else []
    return Answer(None, data, [Table(["line", "pairs", "agreement", "kappa"], rows), *rest, waiting])


@operation("judge needs")
def needs(
    here: Context,
    run: RunName,
    *,
    margin: Annotated[float, Flag("Half of the wanted interval's width.", "POINTS", least=0.1, most=50)] = 5,
) -> Answer[None]:
    """Say how many more grades the corrected pass rate needs for a narrower interval.

    It exits with 4 when the run itself is too small for that.
    """
    more, reached = grades_needed(results := results_of(here, run), margin / 100)
    corrected, is_enough = corrected_rate(results), reached <= margin / 100
    if not is_enough:
        told = f"All {counted(more, 'grade')} that are left would give ±{reached * 100:.1f} points. Run more cases."
    elif more:
        queue = f"`casewright runs grade {run} --queue {NARROWING}`"
        told = f"About {counted(more, 'more grade')} would give ±{margin:g} points: {queue}."
    else:
        told = f"The interval is already within ±{margin:g} points."
    data = {"run": run, "more_grades": more if is_enough else None, "margin": reached}
    text = [*([f"Pass rate: {corrected}"] if corrected else []), told]
    status = Status.DONE if is_enough else Status.INCONCLUSIVE
    return Answer(None, data | {"corrected": corrected and vars(corrected)}, text, status)
