"""Work off the screen's thread. Results come back on it, and errors become messages."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar, cast
from weakref import WeakSet

from textual.app import App
from textual.dom import DOMNode
from textual.worker import Worker, WorkType

from casewright.base.errors import CasewrightError, UsageError, explain

T = TypeVar("T")
Failure = CasewrightError | OSError

BACKGROUND = "background"
"""The topic of work that no key waits for. Unlike on other topics, later work replaces none of it."""


@dataclass(eq=False)
class BackgroundTask:
    """Long work, which the top bar shows and the user may cancel."""

    label: str
    done: int = 0
    total: int | None = 0
    """None where it is not known beforehand. Calls are then counted."""
    stop: threading.Event = field(default_factory=threading.Event)
    keys_before: int | None = None
    """How many keys had been handled when the user last attended to it. None while a form waits for it."""

    @property
    def is_shown(self) -> bool:
        return self.total != 0

    def report(self, done: int, total: int | None) -> None:
        self.done, self.total = done, total


def spawn(owner: DOMNode, work: Callable[[], Awaitable[None]], topic: str = "") -> Worker[None]:
    """A worker that ends with its owner. A later one on the same topic replaces it."""

    async def run() -> None:
        await work()

    return owner.run_worker(
        cast("WorkType[None]", run), group=topic or "default", exclusive=topic not in ("", BACKGROUND)
    )


class Work:
    def __init__(self, app: App[None]) -> None:
        self._app = app
        self._writer = ThreadPoolExecutor(max_workers=1, thread_name_prefix="writer")
        self._readers = defaultdict[object, ThreadPoolExecutor](lambda: ThreadPoolExecutor(max_workers=1))
        self.jobs: list[BackgroundTask] = []
        self._in_background: WeakSet[BackgroundTask] = WeakSet()
        self.keys = 0
        """How many keys and clicks have been handled."""

    @property
    def is_in_long_job(self) -> bool:
        """Whether work that keys would wait for is showing its progress."""
        return any(job.is_shown and job not in self._in_background for job in self.jobs)

    def is_waited_for(self, job: BackgroundTask) -> bool:
        """The user has done nothing else since starting it."""
        return job.keys_before in (None, self.keys)

    def cancel(self, job: BackgroundTask) -> None:
        job.stop.set()
        job.keys_before = None if job.keys_before is None else self.keys

    def interrupt(self, *, only_background: bool = False) -> bool:
        """Stops all that may be paying for calls, whether or not one has ended yet. Says whether there was any."""
        jobs = [job for job in self.jobs if job in self._in_background or (job.is_shown and not only_background)]
        for job in jobs:
            self.cancel(job)
        return bool(jobs)

    def complain(self, error: Failure) -> None:
        self._app.notify(explain(error), severity="warning" if isinstance(error, UsageError) else "error", timeout=8)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except (CasewrightError, OSError) as error:
            self.complain(error)

    def read(
        self,
        owner: DOMNode,
        topic: str,
        look: Callable[[], T],
        done: Callable[[T], object],
        failed: Callable[[Failure], object] | None = None,
    ) -> None:
        """A later read on the same topic replaces this one, which is then dropped or never begun."""
        reader = self._readers[type(owner), topic]
        outcome = partial(asyncio.get_running_loop().run_in_executor, reader, look)
        spawn(owner, partial(self._deliver, outcome, done, failed), topic)

    def write(
        self,
        change: Callable[[], T],
        done: Callable[[T], object] = lambda _: None,
        failed: Callable[[Failure], object] | None = None,
        job: BackgroundTask | None = None,
    ) -> None:
        """Writes happen one at a time, in order, and all of them before the program ends."""
        queued = asyncio.wrap_future(self._writer.submit(change))
        spawn(self._app, partial(self._deliver, partial(asyncio.shield, queued), done, failed, job))

    def background(self, job: BackgroundTask, work: Callable[[], T], done: Callable[[T], object]) -> None:
        """Long work that holds up no read, no write and no key."""
        self._in_background.add(job)
        job.keys_before = self.keys
        spawn(self._app, partial(self._deliver, partial(asyncio.to_thread, work), done, None, job), BACKGROUND)

    @contextmanager
    def showing(self, job: BackgroundTask) -> Iterator[None]:
        self.jobs.append(job)
        try:
            yield
        except asyncio.CancelledError:
            job.stop.set()  # Its thread must not outlive its worker.
            raise
        finally:
            self.jobs.remove(job)

    async def _deliver(
        self,
        outcome: Callable[[], Awaitable[T]],
        done: Callable[[T], object],
        failed: Callable[[Failure], object] | None,
        job: BackgroundTask | None = None,
    ) -> None:
        with self.guarded():
            try:
                with self.showing(job) if job else nullcontext():
                    result = await outcome()
            except (CasewrightError, OSError) as error:
                if self._app.is_running:
                    (failed or self.complain)(error)
            else:
                if self._app.is_running:
                    done(result)

    async def written(self) -> None:
        """Wait for every write asked for so far."""
        await asyncio.wrap_future(self._writer.submit(lambda: None))

    def close(self) -> None:
        for job in self.jobs:
            job.stop.set()
        for reader in self._readers.values():
            reader.shutdown(wait=False, cancel_futures=True)
        self._writer.shutdown()
