"""Slowing every worker down together when a server says that it is getting too much."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakKeyDictionary

SECONDS_BETWEEN_LOOKS = 0.01

_pacers: "WeakKeyDictionary[asyncio.AbstractEventLoop, dict[str, Pacer]]" = WeakKeyDictionary()


class Pacer:
    """A rate limit pauses all calls and halves how many may be in flight. Successes win the room back slowly."""

    def __init__(self) -> None:
        self._in_flight = 0
        self._allowed = float("inf")
        self._paused_until = 0.0

    @classmethod
    def of(cls, url: str) -> "Pacer":
        """Every arm and judge that calls an endpoint keeps one pace."""
        return _pacers.setdefault(asyncio.get_running_loop(), {}).setdefault(url, cls())

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        while (pause := self._paused_until - time.monotonic()) > 0 or self._in_flight + 1 > self._allowed:
            await asyncio.sleep(max(pause, SECONDS_BETWEEN_LOOKS))
        self._in_flight += 1
        try:
            yield
            self._allowed += 1 / self._allowed
        finally:
            self._in_flight -= 1

    def slow_down(self, seconds: float) -> None:
        now = time.monotonic()
        if now >= self._paused_until:  # The calls already in flight bring the same news.
            self._allowed = max(1, min(self._allowed, self._in_flight) / 2)
        self._paused_until = max(self._paused_until, now + seconds)
