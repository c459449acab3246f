"""What is noted during one call of a function, and which call a piece of work belongs to."""

from __future__ import annotations

import contextlib
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from .hooks import Guard


@dataclass(frozen=True)
class Returned:
    """What the function returned: a framework's result, its messages, or a reply that may list them."""

    value: Any

    @property
    def is_reply(self) -> bool:
        return isinstance(self.value, dict) and "output" in self.value

    @property
    def messages(self) -> list[Any]:
        listed = (self.value.get("steps") or self.value.get("messages")) if self.is_reply else self.value
        return listed if isinstance(listed, list) else []


@dataclass
class Result:
    """A framework's result, as JSON."""

    framework: str
    output: Any
    history: list[Any] = field(default_factory=list)
    """Its messages, as the framework writes them."""
    run: Run | None = None


@dataclass(eq=False)
class Run(ABC):
    """One run of an agent."""

    guard: Guard
    name: str
    agent: Any = None
    call: str | None = None
    """The id of the tool call in which it ran."""
    result: Any = None
    """The framework's own object. A run that broke off may have none."""
    resumes: bool = False
    is_unseen: bool = False
    """It was made out of our sight, as in another process, and only its result is known."""

    @abstractmethod
    def steps(self) -> list[dict[str, Any]]:
        """Each has `messages`, and perhaps `agent`, `system`, `usage` and `handoff`."""

    @abstractmethod
    def gave(self, returned: Returned) -> bool:
        """Whether its result was returned, or its last message ends the list that was."""

    @abstractmethod
    def as_result(self) -> Result: ...

    def is_repeated_by(self, later: Run) -> bool:
        return False


@dataclass(frozen=True)
class Request:
    """One that the application made itself, with a model's plain client."""

    steps: list[dict[str, Any]] | None
    """A stream is the application's to read, so it has none."""
    has_tools: bool


@dataclass(eq=False)
class Recording:
    runs: list[Run] = field(default_factory=list)
    """As they start."""
    strays: list[Run] = field(default_factory=list)
    """Runs that began meanwhile in no call's context, as on a thread of the application's own."""
    events: list[dict[str, Any]] = field(default_factory=list)
    """The model calls and tool calls of a framework that has no runs, as they end."""
    started: dict[Any, dict[str, Any]] = field(default_factory=dict)
    """Events that have not ended, by their id."""
    requests: list[Request] = field(default_factory=list)
    tasks: list[Any] = field(default_factory=list)
    misfits: set[str] = field(default_factory=set)
    """Where our code failed on a library, so that some of the call's work may be missing."""
    client_misfits: set[str] = field(default_factory=set)
    """The same for the plain clients, which matter only beside a framework."""
    is_void: bool = False
    """A misfit cost the call its history or its answer."""
    has_stray_call: bool = False
    has_ended: bool = False

    @property
    def has_framework(self) -> bool:
        return bool(self.runs or self.events)

    @property
    def has_task_left(self) -> bool:
        return any(not (task.done() or getattr(task, "cancelling", bool)()) for task in self.tasks)

    @contextlib.contextmanager
    def as_current(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Recording | None] = ContextVar("recording", default=None)
_under_way: weakref.WeakSet[Recording] = weakref.WeakSet()
_lock = threading.RLock()


def new_recording() -> Recording:
    with _lock:
        _under_way.add(recording := Recording())
    return recording


def current() -> Recording | None:
    """A task of the application may outlive the call that started it, and go on to work for others."""
    recording = _current.get()
    return recording if recording and not recording.has_ended else None


def possible_owners() -> list[Recording]:
    """Of work that is done in no call's context."""
    with _lock:
        return [] if current() else [one for one in _under_way if not one.has_ended]


def note_run(run: Run) -> None:
    if recording := current():
        recording.runs.append(run)
    for one in possible_owners():
        one.strays.append(run)


def note_misfit(misfit: str) -> None:
    for one in filter(None, [current(), *possible_owners()]):
        one.misfits.add(misfit)
