"""Making runs of outputs from elsewhere: a table of them, or other tools' logs."""

from pathlib import Path
from typing import Annotated

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted
from casewright.calls.options import CallOptions
from casewright.engine.plans.logs import LogImport, plan_logs
from casewright.engine.plans.outputs import Columns, plan_import
from casewright.engine.scheduler import execute
from casewright.engine.worker import RunJob
from casewright.grids.forecast import Calls, run_calls
from casewright.operations.answers import Answer, Passage, Status, Table, some
from casewright.operations.arguments import DryRun, JudgeName
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.runs.descriptions import describe_run
from casewright.operations.runs.execution import Ran, start
from casewright.operations.spending import Limits
from casewright.results.figures.summary import summary_of
from casewright.results.figures.tally import TALLY_HEADER
from casewright.results.reports.documents import RunReport


@operation("runs import")
def import_(
    here: Context,
    file: Path,
    *,
    name: Annotated[str | None, Flag("[default: the file and the time]", "RUN")] = None,
    own_cases: Annotated[bool, Flag("Take the cases from the file too, and leave the dataset alone.")] = False,
    match_cases: Annotated[bool, Flag("Grade a log's outputs by the dataset's cases, not by its own scores.")] = False,
    no_mask: Annotated[bool, Flag("Store their personal details as they came. Keys are still masked.")] = False,
    judge: JudgeName | None = None,
    dry_run: DryRun = False,
    columns: Columns = Columns(),
    limits: Limits = Limits(),
) -> Ran:
    """Make runs of Inspect's logs, promptfoo's results, a folder of either, or a table of outputs.

    A table is JSONL, JSON or CSV of id and output, or of id and messages.
    """
    if own_cases and match_cases:
        raise UsageError("--own-cases and --match-cases say the opposite", remedy="Leave one out.")
    if logs := plan_logs(
        here.dataset, file, columns, name=name, judge=judge, match_cases=match_cases, no_mask=no_mask, dry_run=dry_run
    ):
        return _import_logs(here, logs, limits.call_options(here), dry_run)
    plan = plan_import(
        here.dataset, file, columns, name=name, judge=judge, own_cases=own_cases, no_mask=no_mask, dry_run=dry_run
    )
    return start(here, plan, limits.call_options(here), dry_run)


def _import_logs(here: Context, found: LogImport, options: CallOptions, dry_run: bool) -> Ran:
    for warning in dict.fromkeys([*found.remarks, *(one for plan in found.plans for one in plan.warnings)]):
        here.warn(warning)
    text: list[Passage] = [f"Already imported: {some(found.known)}."] if found.known else []
    if dry_run or not found.plans:
        runs = [{"run": one.name, "cases": len(one.cases), "trials": len(one.imported)} for one in found.plans]
        judged = sum((run_calls(here.project, one.header, one.cases, one.estimate()) for one in found.plans), Calls())
        calls = round(judged.count)
        text += [f"Would make {one.name}, of {counted(len(one.cases), 'case')}." for one in found.plans]
        text += [f"That takes up to {counted(calls, 'call')} to the judge. {judged.priced()}"] if calls else []
        planned = {"dry_run": dry_run, "runs": runs, "known": found.known, "calls": calls}
        return Answer(None, planned | judged.to_json(), text)
    jobs = [RunJob(plan.start(), None, cases=plan.cases, imported=plan.imported) for plan in found.plans]
    # One at a time, since each holds its files open.
    reports = [RunReport(one, summary_of(one.run, one)) for job in jobs for one in execute([job], options)]
    status = Status.DONE if all(one.summary.complete for one in reports) else Status.UNFINISHED
    if reports[1:]:
        rows = [[one.results.run.name, *one.summary.tally.cells] for one in reports]
        text += [Table(["run", *TALLY_HEADER], rows), "Compare two of them with `casewright runs compare A B`."]
    else:
        text += describe_run(reports[0])

    def data() -> dict[str, object]:
        runs = [one.to_json() for one in reports]
        return ({} if runs[1:] else runs[0]) | {"runs": runs, "known": found.known, "calls": options.budget.calls}

    return Answer(reports[0], data, text, status)
