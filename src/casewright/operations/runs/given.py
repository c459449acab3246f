"""`run` for a program, which chooses the cases itself, and may give functions and the text of a prompt."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from casewright.base.errors import UsageError
from casewright.checks.given import GivenCheck, with_functions
from casewright.dataset.case import Case
from casewright.engine.plans.plan import plan_cases
from casewright.engine.worker import RunJob
from casewright.operations.catalog import operation_of
from casewright.operations.context import Context
from casewright.operations.runs.execution import Ran, finish, run
from casewright.operations.spending import Limits
from casewright.runs.names import rename_run
from casewright.runs.origins import Origin
from casewright.runs.records import open_run, run_folder, run_names
from casewright.targets.python.functions import GivenFunction

MAX_STEM_LENGTH = 100


def run_cases(
    here: Context,
    target: GivenFunction | str,
    cases: Sequence[Case],
    origin: Origin,
    prompt_text: str | None = None,
    **flags: Any,
) -> Ran:
    """`flags` are those of `run`. A name that is taken passes to the new run, so that a cell can be run again."""
    _, given = operation_of(run).read(here, flags)
    call_options, options = given["limits"].call_options(here), given["options"]
    taken = options.name if _may_give_way(here, options.name) else None
    options = replace(options, name=None) if taken else options
    plan = plan_cases(here.project, cases, target, options, origin, call_options, prompt_text=prompt_text)
    for warning in plan.warnings:
        here.warn(warning)
    if taken:  # Only now, when nothing more can refuse the new run.
        names = (f"{taken[:MAX_STEM_LENGTH]}.{number}" for number in count(1))
        aside = next(name for name in names if not run_folder(here.project, name).exists())
        rename_run(here.dataset, taken, aside)
        here.warn(f"The earlier run {taken} is kept as {aside}.")
        plan = replace(plan, name=taken, is_named=True)
    function = None if isinstance(target, str) else target
    return finish(here, RunJob(plan.start(), function, cases=plan.cases), call_options)


def _may_give_way(here: Context, name: str | None) -> bool:
    """Suites, grids and listeners find their runs by name, and imported outputs are no earlier try."""
    if name is None or name not in run_names(here.project):
        return False
    header = open_run(here.project, name, holdout=True).header
    return not (header.origin.suite or header.experiment or header.arm.is_imported)


def resume_run(here: Context, name: str, function: GivenFunction | None, checks: Sequence[GivenCheck] = ()) -> Ran:
    """`run --resume`, for a program, which gives the run its functions again."""
    stored = open_run(here.project, name)
    settings = stored.header.arm.settings
    wanted = GivenFunction.named_in(settings)
    if wanted != (function and function.function):
        cause = f"{stored.name} is a run of {wanted or stored.header.arm.target}"
        raise UsageError(cause, remedy="Pass that function." if wanted else "Leave the function out.")
    if function and not function.has_code_of(settings):
        cause = f"the function {function.name} has changed since the run {stored.name} began"
        raise UsageError(cause, remedy="Put it back as it was, or start a new run.")
    pinned = stored.cases().values() if checks else ()
    cases = [case.replace(checks=with_functions(case.checks, checks)) for case in pinned]
    return finish(here, RunJob(stored, function, cases=cases), Limits().call_options(here))
