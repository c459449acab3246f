"""The verbs that grade runs: grade, regrade, import and record."""

from collections import Counter
from dataclasses import replace
from typing import Any

import click

from casewright.base.errors import UsageError
from casewright.base.text import counted
from casewright.cli.console import Exit, say, warn
from casewright.cli.executing import carry_out, finish_run, print_estimate, warn_of
from casewright.cli.invocation import Command, Invocation, dry_run_option, pass_invocation, spending_options
from casewright.cli.marks import grade_options, parse_marks
from casewright.cli.runs.reading import describe_trial
from casewright.runs.plans.outputs import plan_import
from casewright.runs.plans.regrade import plan_regrade
from casewright.runs.reports.trials import result_json
from casewright.runs.review.grades import Grade, find_result, record_verdicts, save_grade
from casewright.runs.review.queues import QUEUES
from casewright.runs.store.records import open_run
from casewright.runs.store.results import load_results

judge_option = click.option("--judge", metavar="NAME", help="The target that grades rubric lines, or `none`.")


@click.command(cls=Command)
@click.argument("name", metavar="RUN")
@click.argument("case_id", metavar="[CASE]", required=False)
@grade_options
@click.option("--queue", type=click.Choice(list(QUEUES)), help="Without CASE: the queue whose next trial is meant.")
@click.option("--clear", is_flag=True, help="Take back your earlier grade, so that the automatic one counts.")
@pass_invocation
def grade(here: Invocation, /, name: str, case_id: str | None, queue: str | None, clear: bool, **flags: Any) -> None:
    """Grade a trial, line by line or as a whole. Your grade outranks a check's or a judge's.

    Without a CASE it takes the next trial of a queue, and without a grade it only shows that trial.
    """
    given = Grade(parse_marks(flags["rubric"]), flags["verdict"], flags["message"], flags["modes"])
    results = load_results(run := open_run(here.project, name))
    chosen = QUEUES[queue or "all"]
    if case_id and queue:
        raise UsageError("a queue chooses its own trials", remedy="Leave out the case, or --queue.")
    if case_id:
        result = find_result(results, case_id, flags["trial"])
    elif waiting := chosen.waiting(results):
        result = chosen.presented(waiting[0])
        warn(f"{counted(len(waiting), 'trial')} waiting in the queue {chosen.name}.")
    elif given == Grade():
        return here.answer(None, lambda: say(f"The queue {chosen.name} is done."))
    else:
        raise UsageError(f"the queue {chosen.name} is done", remedy="Name the case whose grade you mean to change.")
    if clear or given != Grade():
        result = save_grade(run, result, given if clear else Grade.of(result).plus(given), queue=queue)
    shown = replace(result, gradings={}) if chosen.is_blind else result
    return here.answer(result_json(run, shown), lambda: say(describe_trial(run, shown)))


@click.command(cls=Command)
@click.argument("name", metavar="RUN")
@judge_option
@spending_options
@dry_run_option
@pass_invocation
def regrade(here: Invocation, /, name: str, judge: str | None, dry_run: bool, **flags: Any) -> Exit:
    """Grade stored outputs again, by today's checks and rubrics, without calling the target."""
    plan = plan_regrade(open_run(here.project, name), judge)
    warn_of(plan.warnings)
    if dry_run:
        return print_estimate(here, len(plan.cases), plan.estimate())
    return finish_run(here, plan.start(), flags, regrade=True)


@click.command("import", cls=Command)
@click.argument("file")
@click.option("--name", metavar="RUN", help="[default: the file and the time]")
@click.option("--id", "id_column", metavar="COL", help="The column of case ids.")
@click.option("--output", "output_column", metavar="COL", help="The column of outputs.")
@judge_option
@spending_options
@dry_run_option
@pass_invocation
def import_(here: Invocation, /, file: str, **flags: Any) -> Exit:
    """Make a run of outputs from elsewhere: JSONL, JSON or CSV of id and output."""
    chosen = {key: flags[key] for key in ("name", "judge", "id_column", "output_column")}
    return carry_out(here, plan_import(here.dataset, here.path(file), **chosen), flags)


@click.command(cls=Command)
@click.argument("name", metavar="RUN")
@dry_run_option
@pass_invocation
def record(here: Invocation, name: str, dry_run: bool) -> None:
    """Write a run's automatic verdicts as notes, so that --verdict can draw them."""
    verdicts = record_verdicts(load_results(open_run(here.project, name)), dry_run=dry_run)
    counts = Counter(verdicts.values())
    detail = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
    done = f"{'Would record' if dry_run else 'Recorded'} {counted(len(verdicts), 'verdict')}" + (
        detail and f": {detail}"
    )
    here.answer({"run": name, "recorded": len(verdicts), "verdicts": verdicts}, lambda: say(f"{done}."))
