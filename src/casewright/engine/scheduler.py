"""Working through cases × arms × trials on one event loop, with the arms interleaved."""

import asyncio
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace

from casewright.base.errors import CasewrightError
from casewright.base.workers import run_workers
from casewright.calls.budget import BudgetSpentError
from casewright.calls.options import CallOptions
from casewright.engine.worker import RunJob, RunWorker
from casewright.runs.loading import load_results
from casewright.runs.results import Results
from casewright.targets.protocol import AllowanceError


def execute(jobs: Sequence[RunJob], call_options: CallOptions, label: str = "") -> list[Results]:
    """Do what remains of each run: missing and void trials, and missing grades.

    Every finished trial is kept, however this ends. Runs that are refused before their first are removed.
    """
    return asyncio.run(execute_async(jobs, call_options, label))


async def execute_async(jobs: Sequence[RunJob], call_options: CallOptions, label: str = "") -> list[Results]:
    async with AsyncExitStack() as locks:
        for job in jobs:
            locks.enter_context(job.run.writing())
        workers = [RunWorker(job, call_options) for job in jobs]
        try:
            await _Schedule(workers, call_options, label or jobs[0].run.name).work()
        except CasewrightError as error:
            if not isinstance(error, AllowanceError) and all(job.run.is_untouched for job in jobs):
                for job in jobs:
                    shutil.rmtree(job.run.folder, ignore_errors=True)
            raise
    return [replace(load_results(one.run, one.earlier.cases), stopped=one.stopped) for one in workers]


class _Schedule:
    def __init__(self, workers: list[RunWorker], call_options: CallOptions, label: str) -> None:
        self._workers, self._call_options, self._label = workers, call_options, label
        self._total = sum(worker.planned for worker in workers)
        self._done = self._total - sum(len(worker.jobs) for worker in workers)
        self._in_flight = Counter[RunWorker]()
        self._unpaid: AllowanceError | None = None

    async def work(self) -> None:
        concurrency = self._call_options.concurrency or max(worker.run.header.concurrency for worker in self._workers)
        async with AsyncExitStack() as stack:
            for worker in self._workers:
                await worker.open(stack)
            slots = (self._work() for _ in range(min(concurrency, self._total - self._done)))
            await run_workers(slots, self._call_options.stop)
        if self._unpaid:
            raise self._unpaid

    def _next_worker(self) -> RunWorker | None:
        """The one with the fewest trials in flight, so that a slow or throttled arm holds up no other."""
        waiting = (worker for worker in self._workers if worker.jobs and not worker.stopped)
        return min(waiting, key=lambda worker: (self._in_flight[worker], -len(worker.jobs)), default=None)

    async def _work(self) -> None:
        while worker := self._next_worker():
            self._in_flight[worker] += 1
            try:
                await worker.do(worker.jobs.popleft())
            except (BudgetSpentError, AllowanceError) as error:
                self._halt(error)
                return
            finally:
                self._in_flight[worker] -= 1
            self._done += 1
            self._call_options.progress(self._label, self._done, self._total)
            await asyncio.sleep(0)  # Cached replies never wait, and Ctrl-C must still be heard.

    def _halt(self, error: BudgetSpentError | AllowanceError) -> None:
        """No trial starts after this. Those in flight are paid for, so they may finish."""
        for worker in self._workers:
            if worker.jobs or self._in_flight[worker]:
                worker.stopped = error.cause
        if isinstance(error, AllowanceError):
            self._unpaid = error
