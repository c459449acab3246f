"""The limits on an operation that pays for calls."""

from dataclasses import dataclass
from typing import Annotated

from casewright.base.flags import Flag
from casewright.base.text import counted
from casewright.calls.budget import Budget
from casewright.calls.options import CallOptions
from casewright.operations.answers import Answer
from casewright.operations.context import Context

Cluster = Annotated[str | None, Flag("Make the target's calls on this Dask scheduler.", "ADDRESS")]


@dataclass(frozen=True)
class Limits:
    """Spending

    For example: --concurrency 4 --max-cost 2.50
    """

    concurrency: Annotated[int | None, Flag("Calls at a time.", "N", least=1)] = None
    no_cache: Annotated[bool, Flag("Ask the judge afresh too, and cache nothing.")] = False
    max_calls: Annotated[
        int | None, Flag("Stop after this many, the judge's included. [default: no limit]", "N", least=0)
    ] = None
    max_cost: Annotated[float | None, Flag("Stop before spending more. [default: no limit]", "AMOUNT", least=0)] = None

    def call_options(self, here: Context, cluster: str | None = None) -> CallOptions:
        budget = Budget(self.max_calls, self.max_cost)
        return CallOptions(budget, self.concurrency, not self.no_cache, here.stop, here.progress, here.warn, cluster)


def at_most(calls: int) -> Answer[None]:
    """The answer to a dry run."""
    return Answer(None, {"dry_run": True, "calls": calls}, [f"This would make at most {counted(calls, 'call')}."])
