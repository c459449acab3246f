"""Runs, trials and comparisons in words, as commands print them and panes draw them."""

from collections.abc import Collection, Iterator, Sequence
from itertools import product
from textwrap import indent

from casewright.base.text import counted, one_line, percent
from casewright.checks.evidence import CANNOT_RUN, NOT_SEEN
from casewright.engine.dialogue.resumption import NOT_REPEATED
from casewright.engine.jobs import remaining_jobs
from casewright.files.formats.documents import as_text
from casewright.operations.answers import Line, Passage, Table, diff_lines, some, strong
from casewright.results.figures.classes import ClassFigures
from casewright.results.figures.comparison import CLASS_HEADER, FLIP_HEADER, RunComparison
from casewright.results.figures.confusion import OTHERS_HEADER, Confusion
from casewright.results.figures.metrics import CHANGE_HEADER, METRIC_HEADER, change_rows, number
from casewright.results.figures.modes import MODE_HEADER
from casewright.results.figures.retrieval import STAGE_HEADER, failed_in
from casewright.results.figures.summary import Summary, commonest_errors
from casewright.results.figures.tally import TALLY_HEADER
from casewright.results.reports.documents import RunReport
from casewright.review.grades import comments_on, overruled_on
from casewright.review.opinions import count_contested
from casewright.review.queues import QUEUES
from casewright.review.steps import Step, aligned, describe_parting, steps_of
from casewright.runs.modes.trials import RunModes
from casewright.runs.records import StoredRun
from casewright.runs.redaction.grading import UNSEEN
from casewright.runs.results import SKILL_MISSED, Result, Results, conversation_of, input_of
from casewright.statistics.reliability import RELIABILITY_HEADER

MAX_CLASSES_LISTED = 15
MAX_FLIPS_LISTED = 10
MAX_FOLDED_LENGTH = 200
MAX_LABELS_IN_MATRIX = 8
MAX_MISTAKES_LISTED = 20
SYMBOLS = {"pass": "✓", "fail": "✗", "invalid": "?", None: "·"}


def describe_totals(run: StoredRun, summary: Summary) -> Iterator[Passage]:
    size = f"{counted(summary.cases, 'case')}, {counted(summary.tally.trials, 'trial')}"
    yield strong(f"Run {run.name} of {run.header.arm.target}: {size}")
    facts = summary.tally, summary.balance_note, summary.corrected, summary.spending, run.header.arm.confinement
    yield from (str(one) for one in facts if one and str(one))
    if run.header.holdout:
        yield "This is a run of test cases: only its totals are shown."
    if summary.metrics:
        yield from ("", Table(METRIC_HEADER, summary.metric_rows))
    yield from (Line(line, "caution") for line in summary.left_out_lines)
    if summary.reliability[1:]:
        yield from ("", Table(RELIABILITY_HEADER, (row.cells for row in summary.reliability[:MAX_CLASSES_LISTED])))
    if summary.reliability[MAX_CLASSES_LISTED:]:
        yield f"--json goes on to k = {len(summary.reliability)}."


def describe_run(report: RunReport) -> Iterator[Passage]:
    run, summary = report.results.run, report.summary
    classes = ClassFigures.of(summary, run.header.trials)
    yield from describe_totals(run, summary)
    if worst := classes.rated:
        yield from ("", Table(["class", *TALLY_HEADER], ([key, *one.cells] for key, one in worst[:MAX_CLASSES_LISTED])))
    if rest := worst[MAX_CLASSES_LISTED:]:
        how = "may yet do as well" if summary.tally.open else "did no worse"
        yield f"and {counted(len(rest), 'class', 'classes')} that {how}; --json lists them all"
    if classes.small:
        yield from ("", classes.note)
    if report.confusion:
        matrix = confusion_matrix(report.confusion)
        yield from ("", matrix) if matrix else describe_mistakes(report.confusion)
    yield from describe_faults(report)
    if not run.header.holdout and (split := len(QUEUES["split"].waiting(report.results))):
        first = f"`casewright runs grade {run.name} --queue split`"
        yield f"The panel is split on {counted(split, 'trial')}. Grade those first, with {first}."
    if not run.header.holdout and (contested := count_contested(report.results)):
        settle = f"`casewright runs grade {run.name} --queue contested`"
        yield f"People differ on {counted(contested, 'line')}, where the latest grade counts. To settle: {settle}."
    if summary.tally.ungraded and not run.header.holdout:
        yield f"Grade the rest in the workbench, or with `casewright runs grade {run.name} CASE`."
    if summary.tally.failed and not run.header.holdout:
        yield f"Read the failures with `casewright runs trials {run.name}`."
    if held := len(run.header.held_back):
        where = "`casewright dataset health held-back` says why"
        yield Line(f"It left out {counted(held, 'case')} held back; {where}.", "caution")
    if report.results.stopped:
        yield Line(f"The run {report.results.stopped}.", "caution")
    if not (summary.complete or run.header.origin.suite):
        pending = f" ({counted(summary.pending, 'trial')} to go)" if summary.pending else ""
        yield Line(f"Incomplete{pending}. {_how_to_finish(report.results)}", "caution")


def _how_to_finish(results: Results) -> str:
    errors = [job.earlier and job.earlier.error for job in remaining_jobs(results)]
    marks = (NOT_REPEATED, UNSEEN, NOT_SEEN, CANNOT_RUN)
    stuck = sum(any(mark in error for mark in marks) for error in errors if error)
    resume = f"`casewright run --resume {results.run.name}`"
    if results.run.header.arm.is_imported and any(one.outcome == "void" for one in results.trials):
        rest = f" Grade the others with {resume}." if errors else ""
        return f"Its void trials were made elsewhere, so make them again there and import the outputs.{rest}"
    if stuck:
        rest = f" Go on with the others with {resume}." if stuck < len(errors) else ""
        return f"Resuming alone cannot finish {counted(stuck, 'trial')}, whose error says what can.{rest}"
    return f"Finish it with {resume}."


def describe_faults(report: RunReport) -> Iterator[Passage]:
    """Those that the confusion between labels does not show."""
    if report.confusion and report.confusion.others:
        yield from ("", Table(OTHERS_HEADER, report.confusion.commonest_others))
    if report.summary.failed_in:
        yield from ("", Table(STAGE_HEADER, report.summary.stage_rows))
    if report.summary.modes:
        yield from ("", Table(["failure mode", "trials"], report.summary.modes.items()))
    if report.detected:
        yield from ("", Table(MODE_HEADER, (one.cells for one in report.detected)))
    yield from (Line(f"{count:,} × {reason}", "bad") for reason, count in commonest_errors(report.results))


def confusion_matrix(confusion: Confusion) -> Table | None:
    """None where there are too many labels, so that the mistakes are listed instead."""
    if len(confusion.labels) > MAX_LABELS_IN_MATRIX:
        return None
    rows = [[label, *(confusion.counts[label, given] for given in confusion.columns)] for label in confusion.labels]
    return Table(["expected \\ given", *map(one_line, confusion.columns)], rows)


def describe_mistakes(confusion: Confusion) -> Iterator[Passage]:
    if mistakes := confusion.mistakes[:MAX_MISTAKES_LISTED]:
        yield from ("", Table(["expected", "given", "trials"], mistakes))
        if rest := confusion.mistakes[MAX_MISTAKES_LISTED:]:
            yield f"and {counted(len(rest), 'confusion')} that are no commoner; --json has them all"


def _describe_step(step: Step) -> Iterator[str]:
    """What folds is cut to a line here, and is whole under --json."""
    text = one_line(step.text, MAX_FOLDED_LENGTH) if step.folds else step.text.rstrip()
    title = f"▸ {one_line(step.heading)} " if step.folds else f"{step.heading:<9} "
    title = f"│ {title}" if step.work else title
    yield f"{'✗' if step.faults else ' '}{step.number or '':>3} {title}{indent(text, ' ' * 15).lstrip()}"
    if step.result is not None:
        yield f" {step.result_number:>3} {'│' if step.work else ' '} → {one_line(step.result, MAX_FOLDED_LENGTH)}"
    yield from (f"     ✗ {one_line(fault)}" for fault in step.faults)


def describe_trials(run: StoredRun, trials: Sequence[Result]) -> str:
    """Of one case. Each conversation after the first says where it parts from that."""
    texts = {one.trial: describe_trial(run, one) for one in trials}
    modes = RunModes.of(run)
    for one in trials:
        texts[one.trial] += "".join(f"\n  found     {said}" for said in modes.described(one))
    talks = {one.trial: steps_of(reply) for one in trials if (reply := conversation_of(run, one)) and reply.steps}
    for first, other in product(list(talks)[:1], list(talks)[1:]):
        texts[other] += f"\n  Beside trial {first}: {describe_parting(aligned(talks[first], talks[other]))}"
    return "\n\n".join(texts.values())


def describe_trial(run: StoredRun, result: Result) -> str:
    reply, case = conversation_of(run, result), result.case
    calls = [f"▸ {call.name} {as_text(call.input)}" for call in reply.tool_calls] if reply else []
    output = "\n".join([*calls, reply.output.rstrip()]) if reply else result.void or ""
    score = (
        f" · score {percent(result.score)}"
        if result.is_decided and result.score != (result.outcome == "passed")
        else ""
    )
    ending = " (crashed)" if result.crashed else " (cut short)" * result.truncated
    ending += f" in {stage}" if (stage := failed_in(result)) in ("retrieval", "generation") else ""
    lines = [f"{case.id} · trial {result.trial} · {result.outcome}{ending}{score}"]
    lines += [f"  ✗ {one_line(result.cut_short or '')}"] if result.crashed else []
    lines += [f"  ✗ {SKILL_MISSED}"] if result.skill_missed else []
    texts: dict[str, str | None] = {"input": input_of(case), "output": output}
    if reply and (reply.steps or reply.passages):
        lines += (indent(text, "  ") for step in steps_of(reply, result) for text in _describe_step(step))
        texts = {"vars": "\n".join(f"{name}: {as_text(value)}" for name, value in case.vars.items())}
    texts |= {"diff": reply.diff if reply else None, "expected": case.expected}
    texts["metrics"] = " · ".join(f"{name} {number(value)}" for name, value in result.metrics.items())
    lines += [f"  {title:<10}{indent(text, ' ' * 12).lstrip()}" for title, text in texts.items() if text]
    for line_id, text in case.lines.items():
        reason = result.reason(line_id)
        lines.append(f"  {SYMBOLS[result.marks.get(line_id)]} {line_id:<8}{text}" + (f" ({reason})" if reason else ""))
    lines += [f"  ! {one_line(result.grading_error)}"] if result.grading_error else []
    remarks = {"overruled": overruled_on(result), "comment": comments_on(result)}
    remarks["modes"] = [", ".join(result.note.modes)] if result.note and result.note.modes else []
    return "\n".join([*lines, *(f"  {title:<10}{text}" for title, texts in remarks.items() for text in texts)])


def describe_rates(comparison: RunComparison) -> Iterator[Passage]:
    yield from (f"{name}: {tally}" for name, tally in comparison.tallies.items())
    yield strong(str(comparison))
    yield from (Line(caveat, "caution") for caveat in comparison.caveats)


def describe_changes(comparison: RunComparison, unlisted: Collection[str] = ()) -> Iterator[Passage]:
    """The cases that moved or were left out, but for the `unlisted` groups, and then the metrics."""
    groups = {title: ids for title, ids in comparison.groups.items() if ids and title not in unlisted}
    yield from (f"{len(ids):,} {title}: {some(ids)}" for title, ids in groups.items())
    if comparison.metrics:
        yield from ("", Table(CHANGE_HEADER, change_rows(comparison.metrics)))


def describe_comparison(comparison: RunComparison) -> Iterator[Passage]:
    yield from (*describe_rates(comparison), *describe_changes(comparison))
    if diff := comparison.prompt_diff:
        yield from (strong("\nThe prompt:"), *diff_lines(diff, "  "))
    if rows := comparison.class_rows:
        yield from ("", Table(CLASS_HEADER, rows))
    for title, pairs in comparison.flips.items():
        rest = f" (the first {MAX_FLIPS_LISTED}; --json lists them all)" if pairs[MAX_FLIPS_LISTED:] else ""
        cells = ([pair.case_id, *(one_line(cell, 60) for cell in pair.cells[1:])] for pair in pairs[:MAX_FLIPS_LISTED])
        yield from (strong(f"\n{title.capitalize()}{rest}:"), Table(FLIP_HEADER, cells))
