"""What is left to do in a run, worked out from its stored rows."""

from collections.abc import Set as AbstractSet
from dataclasses import dataclass

from casewright.base.errors import UsageError
from casewright.base.text import counted
from casewright.dataset.case import Case
from casewright.runs.results import Result, Results

MAX_TRIALS = 2_000_000
"""In one run. A summary of each is held in memory."""


def require_room(cases: int, trials: int) -> None:
    if cases * trials > MAX_TRIALS:
        cause = f"a run has at most {MAX_TRIALS:,} trials, and {counted(cases, 'case')} × {trials:,} is more"
        raise UsageError(cause, remedy="Lower the number of trials, or take fewer cases.")


@dataclass(frozen=True, slots=True)
class TrialJob:
    case: Case
    trial: int
    earlier: Result | None = None
    """The stored attempt: to be graded if `graders` names any, otherwise void and to be made again."""
    graders: AbstractSet[str] = frozenset()

    @property
    def key(self) -> tuple[str, int]:
        return self.case.id, self.trial

    @property
    def is_fresh(self) -> bool:
        """A person called it void, so nothing of it may come back from the cache or from its stored steps."""
        return self.earlier is not None and not self.earlier.void


def remaining_jobs(results: Results, *, regrade: bool = False) -> list[TrialJob]:
    """With `regrade`, every stored output is graded again, and no trial is made."""
    grading, retries = [], []
    for result in results.trials:
        if result.outcome == "void":
            retries.append(TrialJob(result.case, result.trial, result))
        elif graders := _graders_due(results, result, regrade):
            grading.append(TrialJob(result.case, result.trial, result, graders))
    if regrade or results.run.header.arm.is_imported:
        return grading
    require_room(len(results.cases), results.run.header.trials)
    made = {result.key for result in results.trials}
    # Every case gets its first trial before any gets a second, so that a run which is cut short is still even.
    numbers = range(1, results.run.header.trials + 1)
    new = [
        TrialJob(case, number) for number in numbers for case in results.cases.values() if (case.id, number) not in made
    ]
    return grading + new + retries


def _graders_due(results: Results, result: Result, regrade: bool) -> set[str]:
    if regrade:
        return results.graders_for(result.case, truncated=result.truncated)
    broken = {name for name, grading in result.gradings.items() if grading.error and result.grading_error}
    return results.awaited(result) | broken
