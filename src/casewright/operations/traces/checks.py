"""Running checks over a batch."""

from typing import Annotated

from pydantic import TypeAdapter

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.checks.kinds import AnyCheck
from casewright.engine.plans.regrade import Regrade
from casewright.engine.worker import RunJob
from casewright.files.formats.models import validated
from casewright.operations.arguments import RunName
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.dataset.edits import written_check
from casewright.operations.runs.execution import Ran, finish
from casewright.operations.spending import Limits
from casewright.runs.records import open_run
from casewright.traces.batch import is_batch


@operation("traces check")
def check(here: Context, run: RunName, *checks: Annotated[str, Flag(metavar="CHECK")]) -> Ran:
    """Grade every trace of a batch by these checks, in place of those that it had.

    Write each as TYPE, TYPE=VALUE or JSON. Your own passes and fails stay.
    """
    if not is_batch(batch := open_run(here.project, run)):
        remedy = "Add checks to its cases with `casewright dataset update`, then use `casewright runs regrade`."
        raise UsageError(f"the run {run} is not a batch of traces", remedy=remedy)
    read = TypeAdapter[AnyCheck](AnyCheck).validate_python
    wanted = tuple(validated(read, written_check(text, "CHECK"), text) for text in checks)
    cases = batch.cases()
    revised = {key: case.replace(checks=wanted) for key, case in cases.items() if case.checks != wanted}
    started = Regrade(batch, batch.header.judge, cases | revised, list(revised), []).start()
    return finish(here, RunJob(started, regrade=True), Limits().call_options(here))
