"""The asyncio tasks that a function starts, since one that outlives it may yet run an agent."""

from __future__ import annotations

import asyncio
import functools
from typing import Any

from .objects import is_the_applications
from .recording import current


@functools.lru_cache(maxsize=None)  # noqa: UP033 (Python 3.8)
def watch_tasks() -> None:
    """Once, and only for an application with a framework. A library's own tasks run no agent."""
    create = asyncio.BaseEventLoop.create_task

    @functools.wraps(create)
    def create_task(loop: Any, coro: Any, **options: Any) -> Any:
        task, recording = create(loop, coro, **options), current()
        if recording and hasattr(coro, "cr_code") and is_the_applications(coro.cr_code):
            recording.tasks.append(task)
        return task

    setattr(asyncio.BaseEventLoop, "create_task", create_task)  # noqa: B010 (a method)
