"""Making a grid's trials a few at a time, so that an arm can be dropped before it is paid for in full."""

import random
from collections.abc import Collection, Sequence
from dataclasses import replace

from casewright.calls.options import CallOptions
from casewright.engine.scheduler import execute
from casewright.engine.worker import RunJob
from casewright.grids.grid import behind_among
from casewright.results.figures.tally import is_half_graded
from casewright.runs.records import StoredRun
from casewright.runs.results import Results
from casewright.statistics.ranking import race

SEED = 2026


def run_race(runs: Sequence[StoredRun], call_options: CallOptions) -> str | None:
    """Returns why it ended early, if it did."""
    racer = _RacingRun(runs, call_options)
    for name in race(racer.runs, len(racer.order), racer.measure, racer.may_drop):
        run = racer.runs[name]
        assert run.header.experiment, "only a grid's arms race"
        with run.writing():
            run.amended(experiment=run.header.experiment.replace(dropped=True))
    return racer.stopped


class _RacingRun:
    def __init__(self, runs: Sequence[StoredRun], call_options: CallOptions) -> None:
        self.runs, self._call_options = {run.name: run for run in runs}, call_options
        # A draw is in order of class and difficulty, so its first cases are no fair part of it.
        cases = sorted(runs[0].cases())
        random.Random(SEED).shuffle(cases)
        self.order = [(case, number) for number in range(1, runs[0].header.trials + 1) for case in cases]
        self.stopped: str | None = None
        self._made = 0
        self._broken: set[str] = set()
        self._arms: Sequence[Results] = ()

    def may_drop(self, name: str) -> bool:
        """The last in a balanced sample may be first in the dataset. Half-graded trials hide an arm's passes."""
        balance = self.runs[name].header.origin.balance
        if not (balance or any(is_half_graded(one) for arm in self._arms for one in arm.trials)):
            return True
        return name in behind_among({arm.run.name: arm for arm in self._arms})

    def measure(self, names: Collection[str], made: int) -> dict[str, list[bool]]:
        """Arms are compared on the trials that all of them have graded. Nothing is given once the work has stopped."""
        run_jobs = [
            RunJob(self.runs[name], only=set(self.order[self._made : made]))
            for name in names
            if name not in self._broken
        ]
        if self.stopped or self._call_options.stop.is_set() or not run_jobs:
            return {}
        start, self._made = self._made * len(run_jobs), made

        def progress(label: str, done: int, _: int) -> None:
            self._call_options.progress(label, start + done, len(self.order) * len(run_jobs))

        arms = execute(run_jobs, replace(self._call_options, progress=progress), f"Racing {len(run_jobs)}")
        self._arms = arms
        self.stopped = next((one.stopped for one in arms if one.stopped), None)
        self._broken |= {one.run.name for one in arms if all(result.void for result in one.trials)}
        return {} if self.stopped or self._call_options.stop.is_set() else _shared(arms, self.order[:made])


def _shared(arms: Sequence[Results], keys: Sequence[tuple[str, int]]) -> dict[str, list[bool]]:
    """An arm with grades for no more than half of them takes no part, or it would leave the others too few."""
    graded = {one.run.name: {r.key: r.outcome == "passed" for r in one.trials if r.is_decided} for one in arms}
    graded = {name: own for name, own in graded.items() if sum(key in own for key in keys) * 2 > len(keys)}
    common = [key for key in keys if all(key in own for own in graded.values())]
    return {name: [own[key] for key in common] for name, own in graded.items()}
