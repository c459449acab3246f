"""How a suite's calls are made and watched. None of it can change a verdict."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from casewright.runs.engine.budget import Budget
from casewright.runs.gate.evidence import Evidence


@dataclass(frozen=True)
class Controls:
    budget: Budget = field(default_factory=Budget)
    concurrency: int | None = None
    use_cache: bool = True
    stop: threading.Event = field(default_factory=threading.Event)
    progress: Callable[[str, int, int], None] = lambda label, done, total: None
    watch: Callable[[Evidence], None] = lambda evidence: None
    warn: Callable[[str], None] = lambda message: None
    cluster: str | None = None
