"""Working through cases × arms × trials on one event loop, with the arms interleaved."""

import asyncio
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace

from casewright.base.errors import CasewrightError
from casewright.base.workers import run_workers
from casewright.runs.engine.budget import BudgetSpentError
from casewright.runs.engine.controls import Controls
from casewright.runs.engine.lanes import Lane, OpenLane
from casewright.runs.store.results import Results, load_results
from casewright.targets.protocol import AllowanceError


def execute(lanes: Sequence[Lane], controls: Controls, label: str = "") -> list[Results]:
    """Do what remains of each run: missing and void trials, and missing grades.

    Every finished trial is kept, however this ends. Runs that are refused before their first are removed.
    """
    return asyncio.run(execute_async(lanes, controls, label))


async def execute_async(lanes: Sequence[Lane], controls: Controls, label: str = "") -> list[Results]:
    async with AsyncExitStack() as locks:
        for lane in lanes:
            locks.enter_context(lane.run.writing())
        opened = [OpenLane(lane, controls) for lane in lanes]
        try:
            await _Schedule(opened, controls, label or lanes[0].run.name).work()
        except CasewrightError as error:
            if not isinstance(error, AllowanceError) and all(lane.run.is_untouched for lane in lanes):
                for lane in lanes:
                    shutil.rmtree(lane.run.folder, ignore_errors=True)
            raise
    return [replace(load_results(one.run, one.earlier.cases), stopped=one.stopped) for one in opened]


class _Schedule:
    def __init__(self, lanes: list[OpenLane], controls: Controls, label: str) -> None:
        self._lanes, self._controls, self._label = lanes, controls, label
        self._total = sum(lane.planned for lane in lanes)
        self._done = self._total - sum(len(lane.jobs) for lane in lanes)
        self._in_flight = Counter[OpenLane]()
        self._unpaid: AllowanceError | None = None

    async def work(self) -> None:
        concurrency = self._controls.concurrency or max(lane.run.header.concurrency for lane in self._lanes)
        async with AsyncExitStack() as stack:
            for lane in self._lanes:
                await lane.open(stack)
            workers = (self._worker() for _ in range(min(concurrency, self._total - self._done)))
            await run_workers(workers, self._controls.stop)
        if self._unpaid:
            raise self._unpaid
        for lane in self._lanes:
            lane.warn_if_no_calls()

    def _next_lane(self) -> OpenLane | None:
        """The one with the fewest trials in flight, so that a slow or throttled arm holds up no other."""
        waiting = (lane for lane in self._lanes if lane.jobs and not lane.stopped)
        return min(waiting, key=lambda lane: (self._in_flight[lane], -len(lane.jobs)), default=None)

    async def _worker(self) -> None:
        while lane := self._next_lane():
            self._in_flight[lane] += 1
            try:
                await lane.do(lane.jobs.popleft())
            except (BudgetSpentError, AllowanceError) as error:
                self._halt(error)
                return
            finally:
                self._in_flight[lane] -= 1
            self._done += 1
            self._controls.progress(self._label, self._done, self._total)
            await asyncio.sleep(0)  # Cached replies never wait, and Ctrl-C must still be heard.

    def _halt(self, error: BudgetSpentError | AllowanceError) -> None:
        """No trial starts after this. Those in flight are paid for, so they may finish."""
        for lane in self._lanes:
            if lane.jobs or self._in_flight[lane]:
                lane.stopped = error.cause
        if isinstance(error, AllowanceError):
            self._unpaid = error
