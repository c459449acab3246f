"""A named eval, planned as `run` would plan it, for `ci` and pytest to carry out in their own way."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.text import first_of
from casewright.dataset.case import Case
from casewright.dataset.samples.sample import Sample
from casewright.engine.plans.plan import Plan, RunOptions
from casewright.engine.scheduler import execute
from casewright.engine.worker import RunJob
from casewright.grids.plan import plan_arms
from casewright.operations.catalog import operation_of
from casewright.operations.context import Context
from casewright.operations.runs.evals import REQUIRED, required_among, stored_flags
from casewright.operations.runs.execution import run
from casewright.operations.selection import selected
from casewright.operations.spending import Limits
from casewright.runs.records import StoredRun


@dataclass(frozen=True)
class NamedEval:
    name: str
    sample: Sample
    cases: Sequence[Case]
    arms: Mapping[str, RunOptions]
    required: Sequence[str]
    limits: Limits
    cluster: str | None
    min_pass: float | None

    @classmethod
    def of(cls, here: Context, name: str, **overrides: Any) -> "NamedEval":
        """`overrides` are flags of `run`. No target is opened yet."""
        operation = operation_of(run)
        _, flags = operation.read(here, {"eval": name} | overrides)
        sample = selected(here, flags["filters"], flags["drawing"])
        stored = stored_flags(here, operation.parameters, name)
        sample = sample.requiring(required := required_among(sample, stored))
        if not (cases := sample.cases(here.dataset)):
            raise UsageError(f"no case matches the eval {name}", remedy="Loosen its filters.")
        for pattern in stored.get(REQUIRED.name, ()):
            if not any(fnmatchcase(case_id, pattern) for case_id in required):
                cause = f"the eval {name} requires {pattern!r}, which is none of its cases"
                raise UsageError(cause, remedy="Correct `required`, or the eval's filters.")
        for case in (case for case in cases if case.holds and case.id in required):
            line, reason = next(iter(case.holds.items()))
            remedy = f"Settle that, and then drop the check {line} with `casewright dataset update`."
            raise UsageError(f"is required by the eval {name}, and held back: {reason}", place=case.id, remedy=remedy)
        # Each build has runs of its own, so a name that the eval keeps for `run` is of no use.
        arms = flags["axes"].arms(here.project, replace(flags["options"], name=None))
        return cls(name, sample, cases, arms, sorted(required), flags["limits"], flags["cluster"], flags["min_pass"])

    def run_part(self, here: Context, name: str, case_ids: Collection[str], labels: Collection[str]) -> list[StoredRun]:
        """Run just these cases of these arms, under one budget."""
        call_options = self.limits.call_options(here, self.cluster)
        arms = {label: replace(options, name=name) for label, options in self.arms.items()}
        plans = plan_arms(here.dataset, self.sample, arms, call_options)
        chosen = [case for case in self.cases if case.id in case_ids and not case.holds]
        wanted = (plan for label, plan in plans.items() if label in labels)
        runs = [replace(plan, cases=chosen, header=plan.header.replace(eval=self.name)).start() for plan in wanted]
        execute([RunJob(one) for one in runs], call_options)
        return runs


def require_graders(name: str, plan: Plan) -> None:
    """A build has nobody to grade what its checks and its judge leave open."""
    if bare := [case.id for case in plan.cases if not case.lines]:
        cause = f"the eval {name} has no check and no rubric line for {first_of(bare, 'case')}"
        raise UsageError(cause, remedy="Give each case one, or leave it out with the eval's `exclude`.")
    if not plan.header.judge and (judged := [case.id for case in plan.cases if case.judge_calls]):
        cause = f"the eval {name} has no judge, and one is needed for the lines of {first_of(judged, 'case')}"
        raise UsageError(cause, remedy=f'Add judge = "NAME" under [evals.{name}] in casewright.toml.')
