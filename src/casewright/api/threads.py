"""The scheduler has an event loop of its own, so it works in a thread, beside any loop that the caller has."""

import asyncio
import functools
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

from casewright.base.workers import SECONDS_BETWEEN_LOOKS

T = TypeVar("T")


def wait_for(work: Callable[[], T], stop: threading.Event) -> T:
    """The work ends soon after `stop` is set."""
    with ThreadPoolExecutor(1) as pool:
        try:
            working = pool.submit(work)
            while not working.done():  # A wait with no timeout can sleep through Ctrl-C.
                wait([working], SECONDS_BETWEEN_LOOKS)
            return working.result()
        finally:
            stop.set()


async def await_work(work: Callable[[], T], stop: threading.Event) -> T:
    working = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(working)
    finally:
        stop.set()
        await asyncio.wait([working])  # Once cancelled, the run is closed and can be resumed at once.


def on_this_loop(function: Callable[..., Any]) -> Callable[..., Any]:
    """What the function awaits is awaited on the caller's loop, to which its clients and locks may be bound."""
    loop = asyncio.get_running_loop()

    async def finish(pending: Any) -> Any:
        return await pending

    async def hand_over(pending: Any) -> Any:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(finish(pending), loop))

    @functools.wraps(function)
    def relay(*args: Any, **kwargs: Any) -> Any:
        value = function(*args, **kwargs)
        return hand_over(value) if inspect.isawaitable(value) else value

    return relay
