"""The passes of a build's run, for the statistics that ask for them."""

from collections.abc import Mapping

from casewright.base.errors import UnfinishedError
from casewright.base.text import counted, one_line
from casewright.calls.budget import BudgetSpentError
from casewright.calls.options import CallOptions
from casewright.engine.growth import GrowingRuns, StoppedError, first_trials
from casewright.engine.worker import RunJob
from casewright.results.figures.tally import is_crash
from casewright.runs.records import StoredRun
from casewright.runs.results import Result
from casewright.statistics.regression import Passes


class BuildRun:
    def __init__(self, run: StoredRun, call_options: CallOptions) -> None:
        self.run, self._growing = run, GrowingRuns(call_options)

    @property
    def cases(self) -> dict[str, list[Result]]:
        """Each case's trials, reruns included."""
        results = self._growing.results.get(self.run.name)
        return results.by_case() if results else {}

    @property
    def crashed(self) -> list[str]:
        return [case for case, own in self.cases.items() if any(map(is_crash, own))]

    def measure(self, wanted: Mapping[str, int]) -> Passes:
        """Raises `UnfinishedError` unless every trial gets a grade, since an error is not a score."""
        try:
            stopped = self._growing.grow([RunJob(self.run, only=first_trials(wanted))])[0].stopped
        except (BudgetSpentError, StoppedError) as halt:
            stopped = halt.cause  # Its remedy is not a build's, which always starts afresh.
        cases = self.cases
        undecided = [one for own in cases.values() for one in own if not one.is_decided]
        if error := next((one.error for one in undecided if one.error), None):
            cause = f"{counted(len(undecided), 'trial')} got no answer or no grade: {one_line(error, 300)}"
            raise UnfinishedError(cause, remedy="Run it again when the target and the judge answer.")
        if stopped:
            raise UnfinishedError(f"it {stopped}", remedy="Run it again, and let it finish.")
        if undecided:
            case = undecided[0].case.id
            remedy = f"`casewright runs show {self.run.name} {case}` shows which."
            raise UnfinishedError(f"a line of the case {case} got no grade", remedy=remedy)
        return {case: [one.outcome == "passed" for one in own] for case, own in cases.items()}
