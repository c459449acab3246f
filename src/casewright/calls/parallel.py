"""Making many calls side by side, outside any run."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from casewright.base.errors import UnfinishedError
from casewright.base.workers import run_workers
from casewright.calls.budget import BudgetSpentError
from casewright.calls.options import CallOptions
from casewright.files.project import ProjectFolder
from casewright.settings import load_settings

C = TypeVar("C")
T = TypeVar("T")
R = TypeVar("R")


@dataclass
class CallResults(Generic[R]):
    total: int
    finished: dict[int, R] = field(default_factory=dict)
    """By the item's position, from 0."""
    why_unfinished: str = "it was cancelled"
    """Of the items that are not among them."""

    def in_order(self) -> list[R]:
        """Raises `UnfinishedError` unless every item has its result."""
        if len(self.finished) < self.total:
            raise UnfinishedError(self.why_unfinished, remedy="Repeat the command to finish.")
        return [self.finished[position] for position in range(self.total)]


def call_each(
    project: ProjectFolder,
    open_caller: Callable[[AsyncExitStack], Awaitable[C]],
    call: Callable[[C, T], Awaitable[R]],
    items: Iterable[T],
    call_options: CallOptions,
    *,
    total: int,
    label: str,
    give_up: Callable[[], bool] = lambda: False,
) -> CallResults[R]:
    """Items are begun in order, and read only then. With none, nothing is opened.

    Once the budget is spent or `give_up` says so, no item is begun, and those in flight finish. A request to stop
    cancels those too. So does any other error of `call`, which is raised.
    """
    waiting, results, is_spent = enumerate(items), CallResults[R](total), False

    async def worker(caller: C) -> None:
        nonlocal is_spent
        while not (is_spent or call_options.stop.is_set() or give_up()) and (taken := next(waiting, None)):
            position, item = taken
            try:
                results.finished[position] = await call(caller, item)
            except BudgetSpentError as error:
                is_spent, results.why_unfinished = True, error.cause
            call_options.progress(label, len(results.finished), total)
            await asyncio.sleep(0)  # Cached replies never wait, and Ctrl-C must still be heard.

    async def work() -> None:
        concurrency = call_options.concurrency or load_settings(project).defaults.concurrency
        async with AsyncExitStack() as stack:
            caller = await open_caller(stack)
            await run_workers((worker(caller) for _ in range(min(concurrency, total))), call_options.stop)

    if total:
        asyncio.run(work())
    return results
