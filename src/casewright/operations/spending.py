"""The limits on an operation that pays for calls, and its forecast."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from casewright.base.flags import Flag
from casewright.base.text import counted
from casewright.calls.budget import Budget
from casewright.calls.options import CallOptions
from casewright.operations.answers import Answer
from casewright.operations.context import Context

if TYPE_CHECKING:  # Not every operation that has limits needs the engine.
    from casewright.engine.plans.experiments import Experiment
    from casewright.engine.plans.plan import Estimate
    from casewright.grids.forecast import Calls

Cluster = Annotated[str | None, Flag("Make the target's calls on this Dask scheduler.", "ADDRESS")]


@dataclass(frozen=True)
class Limits:
    """Spending

    For example: --concurrency 4 --max-cost 2.50
    """

    concurrency: Annotated[int | None, Flag("Calls at a time.", "N", least=1)] = None
    no_cache: Annotated[bool, Flag("Ask the judge afresh too, and cache nothing.", label="ask judge afresh")] = False
    max_calls: Annotated[
        int | None, Flag("Stop after this many, the judge's included. [default: no limit]", "N", least=0)
    ] = None
    max_cost: Annotated[float | None, Flag("Stop before spending more. [default: no limit]", "AMOUNT", least=0)] = None

    def call_options(self, here: Context, cluster: str | None = None) -> CallOptions:
        budget = Budget(self.max_calls, self.max_cost)
        return CallOptions(budget, self.concurrency, not self.no_cache, here.stop, here.progress, here.warn, cluster)


def forecast_of(told: str, calls: "Calls", data: dict[str, Any], most: int = 0) -> Answer[None]:
    """The answer to a dry run: what is `told` of the calls, and then their price."""
    data = {"dry_run": True, "likely_calls": calls.total, **data, **calls.to_json()}
    return Answer(None, data, [f"{told} {calls.priced(most)}".strip()])


def exactly(calls: "Calls") -> Answer[None]:
    count = round(calls.count)
    if calls.is_open_ended:
        return likely(calls, count)
    return forecast_of(f"This would make {counted(count, 'call')}.", calls, {"calls": count})


def likely(calls: "Calls", most: int, limit: int | None = None) -> Answer[None]:
    """For work whose calls depend on its own results. `most` leaves out further steps, and `limit` does not."""
    calls = calls.scaled_to(min(round(calls.count), most))
    most = calls.with_steps(most)
    if limit is not None and most > limit:
        calls, most = calls * min(1, limit / max(calls.total, 1)), limit
    if not most:
        return exactly(calls * 0)
    told = f"about {counted(calls.total, 'call')}"
    if calls.is_open_ended:
        told += f", or about {most:,} in the worst case" * (calls.total < most)
        return forecast_of(f"This would likely make {told}.", calls, {"calls": most, "open_ended": True}, most)
    likelier = f"likely make {told}, and" if calls.total < most else "make"
    return forecast_of(f"This would {likelier} at most {counted(most, 'call')}.", calls, {"calls": most}, most)


def estimated(cases: int, estimate: "Estimate", calls: "Calls") -> Answer[None]:
    """For trials whose number is fixed."""
    data = {"cases": cases, "calls": estimate.calls, **vars(estimate)}
    return forecast_of(f"For {counted(cases, 'case')}, this would make {calls.beyond(estimate)}.", calls, data)


def experiment_forecast(experiment: "Experiment") -> Answer[None]:
    from casewright.engine.plans.plan import Estimate
    from casewright.grids.forecast import Calls, run_calls

    left = experiment.estimates()
    calls = sum((run_calls(experiment.project, header, experiment.cases, own) for header, own in left), Calls())
    return estimated(len(experiment.cases), sum((own for _, own in left), Estimate(0, 0, 0)), calls)
