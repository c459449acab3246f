"""A run that makes as many trials of each case as it is asked for."""

from collections.abc import Mapping
from dataclasses import replace

from casewright.base.errors import UnfinishedError
from casewright.base.text import counted, one_line
from casewright.calls.options import CallOptions
from casewright.engine.scheduler import execute
from casewright.engine.worker import RunJob
from casewright.results.figures.tally import is_crash
from casewright.runs.records import StoredRun
from casewright.runs.results import Result
from casewright.statistics.regression import Passes


class GrowingRun:
    """Its header counts the trials that every case has. Reruns of single cases lie beyond, and so enter no total."""

    def __init__(self, run: StoredRun, call_options: CallOptions) -> None:
        self.run, self._call_options = run, call_options
        self.cases: dict[str, list[Result]] = {}
        self._most = run.header.trials

    @property
    def crashed(self) -> list[str]:
        """The cases with a crash in any trial, reruns included."""
        return [case for case, own in self.cases.items() if any(map(is_crash, own))]

    def measure(self, wanted: Mapping[str, int]) -> Passes:
        """Raises `UnfinishedError` unless every trial gets a grade, since an error is not a score."""
        self._most = max(self._most, *wanted.values())
        keys = {(case, number) for case, trials in wanted.items() for number in range(1, trials + 1)}
        run_job = RunJob(replace(self.run, header=self.run.header.replace(trials=self._most)), only=keys)
        [results] = execute([run_job], self._call_options)
        # Void trials get one more try, unless nothing works.
        if not results.stopped and {one.error is None for one in results.trials} == {True, False}:
            [results] = execute([run_job], self._call_options)
        self.cases = results.by_case()
        undecided = [one for one in results.trials if not one.is_decided]
        if error := next((one.error for one in undecided if one.error), None):
            cause = f"{counted(len(undecided), 'trial')} got no answer or no grade: {one_line(error, 300)}"
            raise UnfinishedError(cause, remedy="Run it again when the target and the judge answer.")
        if results.stopped or self._call_options.stop.is_set():
            raise UnfinishedError(f"it {results.stopped or 'was stopped'}", remedy="Run it again, and let it finish.")
        if undecided:
            remedy = "Give every case a check, or rubric lines and a judge, or leave it out with `exclude`."
            raise UnfinishedError(f"nothing grades the case {undecided[0].case.id}", remedy=remedy)
        if (even := min(map(len, self.cases.values()))) > self.run.header.trials:
            with self.run.writing():
                self.run = self.run.amended(trials=even)
        return {case: [one.outcome == "passed" for one in own] for case, own in self.cases.items()}
