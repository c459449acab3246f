"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""


def unwatched(done: int, total: int) -> None:
    """The progress callback of a caller that shows none."""
