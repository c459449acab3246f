"""Making a grid's trials a few at a time, so that an arm can be dropped before it is paid for in full."""

import random
from collections.abc import Collection, Sequence
from dataclasses import replace

from casewright.calls.budget import BudgetSpentError
from casewright.calls.options import CallOptions
from casewright.engine.growth import GrowingRuns, StoppedError, TrialKey, is_down
from casewright.engine.worker import RunJob
from casewright.grids.grid import behind_among
from casewright.results.figures.tally import is_half_graded
from casewright.runs.records import StoredRun
from casewright.runs.results import Results
from casewright.statistics.ranking import race

SEED = 2026


def run_race(runs: Sequence[StoredRun], call_options: CallOptions) -> str | None:
    """Returns why it ended early, if it did."""
    arms = _RaceArms(runs, call_options)
    try:
        for name in race(arms.runs, len(arms.order), arms.measure, arms.may_drop):
            run = arms.runs[name]
            assert run.header.experiment, "only a grid's arms race"
            with run.writing():
                run.amended(experiment=run.header.experiment.replace(dropped=True))
    except BudgetSpentError as error:
        return error.cause
    except StoppedError:
        return None
    return next((arm.stopped for arm in arms.latest if arm.stopped), None)


class _RaceArms:
    def __init__(self, runs: Sequence[StoredRun], call_options: CallOptions) -> None:
        self.runs = {run.name: run for run in runs}
        # A draw is in order of class and difficulty, so its first cases are no fair part of it.
        cases = sorted(runs[0].cases())
        random.Random(SEED).shuffle(cases)
        self.order = [(case, number) for number in range(1, runs[0].header.trials + 1) for case in cases]
        self.latest: Sequence[Results] = ()
        self._running: Sequence[str] = ()

        def progress(label: str, done: int, _: int | None) -> None:
            call_options.progress(label, done, len(self.order) * len(self._running))

        self._growing = GrowingRuns(replace(call_options, progress=progress))

    def may_drop(self, name: str) -> bool:
        """The last in a balanced sample may be first in the dataset. Half-graded trials hide an arm's passes."""
        balance = self.runs[name].header.origin.balance
        if not (balance or any(is_half_graded(one) for arm in self.latest for one in arm.trials)):
            return True
        return name in behind_among({arm.run.name: arm for arm in self.latest})

    def measure(self, names: Collection[str], made: int) -> dict[str, list[bool]]:
        """Arms are compared on the trials that all of them have graded. One that is down is asked for no more."""
        down = {name for name, arm in self._growing.results.items() if is_down(arm)}
        self._running, keys = [name for name in names if name not in down], self.order[:made]
        run_jobs = [RunJob(self.runs[name], only=keys) for name in self._running]
        self.latest = self._growing.grow(run_jobs, f"Racing {len(run_jobs)}")
        return _shared(self.latest, keys)


def _shared(arms: Sequence[Results], keys: Sequence[TrialKey]) -> dict[str, list[bool]]:
    """An arm with grades for no more than half of them takes no part, or it would leave the others too few."""
    graded = {one.run.name: {r.key: r.outcome == "passed" for r in one.trials if r.is_decided} for one in arms}
    graded = {name: own for name, own in graded.items() if sum(key in own for key in keys) * 2 > len(keys)}
    common = [key for key in keys if all(key in own for own in graded.values())]
    return {name: [own[key] for key in common] for name, own in graded.items()}
