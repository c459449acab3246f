"""How calls are made and watched. None of it can change a result."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from casewright.runs.engine.budget import Budget


@dataclass(frozen=True)
class Controls:
    budget: Budget = field(default_factory=Budget)
    concurrency: int | None = None
    """Over all arms together."""
    use_cache: bool = True
    stop: threading.Event = field(default_factory=threading.Event)
    progress: Callable[[str, int, int], None] = lambda label, done, total: None
    warn: Callable[[str], None] = lambda message: None
    cluster: str | None = None
