"""Running workers side by side, so that one's failure or a request to stop ends them all."""

import asyncio
import threading
from collections.abc import Coroutine, Iterable
from typing import Any

SECONDS_BETWEEN_LOOKS = 0.05


async def run_workers(workers: Iterable[Coroutine[Any, Any, None]], stop: threading.Event | None = None) -> None:
    """Raises the first worker's error as it is, where a task group would wrap it."""
    tasks = [asyncio.create_task(worker) for worker in workers]
    try:
        running = set(tasks)
        while running and not (stop and stop.is_set()):
            ended, running = await asyncio.wait(running, timeout=SECONDS_BETWEEN_LOOKS, return_when="FIRST_EXCEPTION")
            for task in ended:
                task.result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
