"""Growing runs on demand, for whatever decides from the trials so far which to make next."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from casewright.base.errors import UnfinishedError
from casewright.calls.budget import BudgetSpentError
from casewright.calls.options import CallOptions
from casewright.engine.scheduler import execute
from casewright.engine.worker import RunJob
from casewright.runs.records import StoredRun
from casewright.runs.results import Results

TrialKey = tuple[str, int]
"""A case's id, and the number of one of its trials."""

DOWN_AFTER = 10


class StoppedError(UnfinishedError):
    """The user asked for the work to stop."""


def first_trials(counts: Mapping[str, int]) -> set[TrialKey]:
    """That many trials of each case."""
    return {(case, number) for case, count in counts.items() for number in range(1, count + 1)}


def is_down(results: Results) -> bool:
    """Enough of the arm's trials have been tried, and every one is void or could not be graded."""
    return len(results.trials) >= DOWN_AFTER and all(one.error for one in results.trials)


class GrowingRuns:
    """Makes the trials that are asked for, on any number of runs at once. One of these lasts for one piece of work.

    - A stored trial is never made again, so work is resumed by asking for the same trials.
    - A crash is a failed trial, and stands.
    - A trial that is void, or that a grader broke on, is tried once more, unless its arm `is_down`. After that it is
      handed back with its `error` however often it is asked for, and must not be read as a pass or a failure.
    - A new run whose first trials all crash or are void is handed back `stopped`. The other runs go on.
    - A spent budget raises `BudgetSpentError`, and a request to stop `StoppedError`. Every finished trial is kept.
    - A run's header counts the trials that were asked of all its cases. Further trials of single cases are handed
      back here, and enter none of the run's totals.
    """

    def __init__(self, call_options: CallOptions) -> None:
        self._call_options = call_options
        self.results: dict[str, Results] = {}
        """The latest of each run, by its name. They are here even when `grow` has raised."""
        self._runs: dict[str, StoredRun] = {}
        self._further: dict[str, set[TrialKey]] = defaultdict(set)
        self._given_up: dict[str, set[TrialKey]] = defaultdict(set)

    def grow(self, run_jobs: Sequence[RunJob], label: str = "") -> list[Results]:
        """A job's `only` may go past its run's header. Without it, the job is for all that the header plans."""
        jobs = [self._planned(job) for job in run_jobs]
        self._execute(jobs, label)
        arms = [self.results[job.run.name] for job in jobs]
        retries = [job for job, arm in zip(jobs, arms, strict=True) if not (arm.stopped or is_down(arm))]
        self._execute([job for job in retries if self._errors(job)], label)
        for job in jobs:
            self._given_up[job.run.name] |= self._errors(job)
        return [self.results[job.run.name] for job in jobs]

    def _planned(self, job: RunJob) -> RunJob:
        name = job.run.name
        run = self._runs[name] = self._with_header_for(self._runs.get(name, job.run), job.only or ())
        only = job.only
        if only is None and (self._given_up[name] or self._further[name]):
            only = first_trials(dict.fromkeys(self.results[name].cases, run.header.trials))
        only = None if only is None else set(only) - self._given_up[name]
        most = max((number for _, number in self._further[name]), default=run.header.trials)
        return replace(job, run=replace(run, header=run.header.replace(trials=most)), only=only)

    def _with_header_for(self, run: StoredRun, wanted: Collection[TrialKey]) -> StoredRun:
        """It is written before any call, so that an interrupted run shows what it lacks."""
        even = run.header.trials
        if not (new := {key for key in wanted if key[1] > even} - self._further[run.name]):
            return run
        further = self._further[run.name] | new
        cases = self.results[run.name].cases if run.name in self.results else run.cases()
        while cases and all((case, even + 1) in further for case in cases):
            even += 1
        self._further[run.name] = {key for key in further if key[1] > even}
        if even == run.header.trials:
            return run
        with run.writing():
            return run.amended(trials=even)

    def _errors(self, job: RunJob) -> set[TrialKey]:
        trials = self.results[job.run.name].trials
        return {one.key for one in trials if one.error and (job.only is None or one.key in job.only)}

    def _execute(self, jobs: Sequence[RunJob], label: str) -> None:
        arms = execute(jobs, self._call_options, label) if jobs else []
        self.results |= {arm.run.name: arm for arm in arms}
        if self._call_options.stop.is_set():
            raise StoppedError("stopped", remedy="Start it again to go on; finished trials are kept.")
        if self._call_options.budget.is_spent and (cause := next((arm.stopped for arm in arms if arm.stopped), None)):
            raise BudgetSpentError(cause, remedy="Run the same command again to go on.")
