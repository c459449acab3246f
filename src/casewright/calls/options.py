"""How calls are made and watched."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from casewright.calls.budget import Budget


@dataclass(frozen=True)
class CallOptions:
    budget: Budget = field(default_factory=Budget)
    concurrency: int | None = None
    """Over all arms together."""
    use_cache: bool = True
    """Fill the reply cache, and take a judge's answers from it."""
    stop: threading.Event = field(default_factory=threading.Event)
    progress: Callable[[str, int, int | None], None] = lambda label, done, total: None
    warn: Callable[[str], None] = lambda message: None
    cluster: str | None = None
    reuse_replies: bool = False
    """Take the target's replies from the cache too. Only a run that stands alone may."""

    def open_ended(self) -> "CallOptions":
        """For work that goes on until its results settle. The end of one step must not look like the end of it."""
        return replace(self, progress=lambda label, done, total: self.progress(label, self.budget.calls, None))
