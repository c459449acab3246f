"""What is made of a run: a person's grades, the judge measured by them, and the decision between two runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line
from casewright.gate.evidence import GateVerdict
from casewright.gate.stored import GateRule, gate_harm, gate_runs
from casewright.judges.disputes import between_people
from casewright.operations.answers import Answer, Line, Passage, Status, Table, decided, strong
from casewright.operations.arguments import CaseId, DryRun, RunName
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.marks import LineMarks, Message, Modes, OverallVerdict, TrialNumber, parse_marks
from casewright.operations.runs.descriptions import describe_comparison, describe_trial
from casewright.results.figures.comparison import compare
from casewright.results.reports.trials import result_json
from casewright.review.calibration import AGREEMENT_HEADER, JudgeCheck, check_judge, corrected_rate, is_judged
from casewright.review.grades import Grade, clear_grade, find_result, graded, record_verdicts, save_grade, shares_grade
from casewright.review.opinions import Opinions
from casewright.review.queues import QUEUES
from casewright.runs.loading import load_cases, load_results
from casewright.runs.notes import grader_of
from casewright.runs.records import StoredRun, open_run
from casewright.runs.results import Result, Results

MAX_DISPUTES_LISTED = 20
QueueName = Annotated[str | None, Flag("Without CASE: the queue whose next trial is meant.", choices=tuple(QUEUES))]
Holdout = Annotated[tuple[str, str] | None, Flag("With --gate: the same two arms' runs on test cases.", "A B")]


def results_of(here: Context, run: str) -> Results:
    return load_results(open_run(here.project, run))


@operation("runs grade")
def grade(
    here: Context,
    run: RunName,
    case: Annotated[str | None, Flag(offers="cases")] = None,
    *,
    queue: QueueName = None,
    clear: Annotated[bool, Flag("First take back your own grade. Other people's stay.")] = False,
    message: Message = "",
    verdict: OverallVerdict = None,
    rubric: LineMarks = (),
    mode: Modes = (),
    trial: TrialNumber = None,
) -> Answer[None]:
    """Grade a trial, line by line or as a whole. Your grade outranks a check's or a judge's.

    For example: casewright runs grade first late-order --rubric r1=pass,r2=fail -m "No refund is offered."

    Without a CASE it takes the next trial of a queue, and without a grade it only shows that trial.
    In a queue, identical replies to one case are graded together.
    """
    given = Grade(parse_marks(rubric), verdict, message, mode)
    stored, chosen = open_run(here.project, run), QUEUES[queue or "all"]
    if case and queue:
        raise UsageError("a queue chooses its own trials", remedy="Leave out the case, or --queue.")
    if case:
        result = find_result(load_cases(stored, [case]), case, trial)
    elif waiting := chosen.waiting(load_results(stored)):
        result = chosen.presented(waiting[0])
        here.warn(f"{counted(len(waiting), 'trial')} waiting in the queue {chosen.name}.")
    elif given == Grade():
        return Answer(None, None, [f"The queue {chosen.name} is done."])
    else:
        raise UsageError(f"the queue {chosen.name} is done", remedy="Name the case whose grade you mean to change.")
    if clear:
        graded(stored, result, given)  # A grade that is refused clears nothing.
        result = chosen.presented(clear_grade(stored, result))
    if given != Grade():
        whole = Grade.of(result).plus(given)
        result = save_grade(stored, result, whole) if case else replace_grade(stored, result, whole, queue)
    shown = replace(result, gradings={}, notes=()) if chosen.is_blind else result
    contested = () if chosen.is_blind else Opinions.of(shown).contested
    sides = (f"  {line}: {said}" for line in contested for said in between_people(shown, line).grader_marks)
    return Answer(None, result_json(stored, shown), [describe_trial(stored, shown), *sides])


def replace_grade(run: StoredRun, result: Result, whole: Grade, queue: str | None) -> Result:
    """`runs grade`, for a trial that is already read, and with all that is now said of it and its repeats."""
    if result.reply_hash:
        for other in map(QUEUES[queue or "all"].presented, load_cases(run, [result.case.id]).trials):
            if shares_grade(other, result):
                save_grade(run, other, whole, queue=queue)
    return save_grade(run, result, whole, queue=queue)


@operation("runs record")
def record(here: Context, run: RunName, *, dry_run: DryRun = False) -> Answer[str]:
    """Write a run's automatic verdicts as notes, so that --verdict can draw them."""
    verdicts = record_verdicts(results_of(here, run), dry_run=dry_run)
    detail = ", ".join(f"{count:,} {verdict}" for verdict, count in Counter(verdicts.values()).items())
    done = f"{'Would record' if dry_run else 'Recorded'} {counted(len(verdicts), 'verdict')}{detail and ': '}{detail}"
    return Answer(done, {"run": run, "recorded": len(verdicts), "verdicts": verdicts}, [f"{done}."])


@operation("runs agreement")
def agreement(here: Context, run: RunName) -> Answer[None]:
    """Check the judge against people's grades, and correct its pass rate."""
    checked, corrected = check_judge(results := results_of(here, run)), corrected_rate(results)
    data = {"run": run} | checked.to_json() | {"corrected": corrected and vars(corrected)}
    advice = f"For a corrected pass rate: `casewright runs grade {run} --queue random`."
    if not is_judged(results):
        advice = (
            f"No judge has graded {run}, so there is nothing to correct. `casewright runs show {run}` has its rate."
        )
        return Answer(None, data, [advice])
    return Answer(None, data, [*_describe_agreement(checked), "", f"Pass rate: {corrected}" if corrected else advice])


def _describe_agreement(checked: JudgeCheck) -> Iterator[Passage]:
    nothing = "No rubric line has been graded by both a person and the judge."
    yield Table(AGREEMENT_HEADER, checked.rows) if checked.overall.lines else nothing
    if checked.disputes:
        yield strong(f"\n{counted(len(checked.disputes), 'disputed line')}:")
    for result, line in checked.disputes[:MAX_DISPUTES_LISTED]:
        yield f"{result.case.id} trial {result.trial} {line}: {one_line(result.case.lines[line], 80)}"
        said = f"{grader_of(result.notes, line)} says {result.personal[line]}"
        yield f"    {said}; the judge says otherwise: {result.automatic[line].reason}"
    if rest := checked.disputes[MAX_DISPUTES_LISTED:]:
        yield f"And {len(rest):,} more, which --json lists."


@operation("runs compare")
def compare_runs(
    here: Context,
    base: Annotated[RunName, Flag(metavar="A")],
    candidate: Annotated[RunName, Flag(metavar="B")],
    *,
    gate: Annotated[bool, Flag("Decide whether to keep B; the exit code is the decision.")] = False,
    no_worse: Annotated[bool, Flag("Exit with 0 if B is no worse, 1 if it is worse, 4 on an unproven fall.")] = False,
    test: Annotated[Holdout, Flag(offers="runs")] = None,
    must_pass: Annotated[Sequence[CaseId], Flag("With --gate: a case that B may not break.")] = (),
    rule: Annotated[GateRule | None, Flag("With --gate. [default: evidence]")] = None,
) -> Answer[None]:
    """Compare run B with run A on the questions that both saw."""
    if no_worse and (rule == "classic" or must_pass):
        raise UsageError("--rule classic and --must-pass weigh a gain", remedy="Leave them out, or use --gate alone.")
    if (test or must_pass or rule) and not (gate or no_worse):
        raise UsageError("--test, --must-pass and --rule are for the gate", remedy="Add --gate.")
    train = results_of(here, base), results_of(here, candidate)
    holdout = (results_of(here, test[0]), results_of(here, test[1])) if test else None
    verdict = gate_runs(train, holdout, rule=rule or "evidence", must_pass=must_pass) if gate or no_worse else None
    comparison = compare(*train)
    data, text = comparison.to_json(), list(describe_comparison(comparison))
    if comparison.flips and comparison.prompt_diff:
        text.append(f"\nTo find which part of the edit moved each case: `casewright runs blame {base} {candidate}`")
    if verdict is None:
        return Answer(None, data, text)
    if no_worse:
        harm = gate_harm(train, holdout)
        text.append(describe_harm(harm, base))
        return Answer(None, data | harm_json(harm, verdict), text, Status.of_decision(harm.decision))
    text.append(decided(verdict.decision, verdict.reason))
    data |= verdict.to_json() | {"regressed": verdict.regressed}
    return Answer(None, data, text, Status.of_decision(verdict.decision))


def harm_json(harm: GateVerdict, gain: GateVerdict) -> dict[str, Any]:
    """`decision` always speaks of a gain, so that no script takes "no worse" for "better"."""
    of_gain = {"decision": gain.decision, "reason": gain.reason, "more_cases": gain.more_cases}
    of_harm = {"no_worse": harm.decision == "KEEP", "no_worse_reason": harm.reason, "regressed": harm.regressed}
    return harm.to_json() | of_gain | of_harm


def describe_harm(verdict: GateVerdict, base: str) -> Line:
    if verdict.decision == "INCONCLUSIVE":
        return decided(verdict.decision, verdict.reason)
    return strong(f"{'A' if verdict.regressed else 'No'} regression from {base}. {verdict.reason}")
