"""Recording each call of a function, and writing what it returned together with what was seen.

A framework's result leaves out whatever an agent did inside a tool, so every run is noted as it is made.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from . import FRAMEWORK, clients, langchain, openai_agents, pydantic_ai
from .hooks import Guard
from .library import Installer
from .objects import is_a, plain
from .recording import Recording, Result, Returned, Run, new_recording, note_misfit

_FRAMEWORKS = (openai_agents.LIBRARY, pydantic_ai.LIBRARY, langchain.LIBRARY)
_installer = Installer([*_FRAMEWORKS, *clients.LIBRARIES])


def recorded(function: Any) -> Any:
    """The same function, but for what it makes of a framework's result."""
    _installer.install()

    async def finish(pending: Any, recording: Recording) -> Any:
        try:
            with recording.as_current():
                await openai_agents.finish_stream(value := await pending)
                return _described(Returned(value), recording)
        finally:
            recording.has_ended = True

    async def awaiting(*args: Any, **named: Any) -> Any:
        return await finish(function(*args, **named), new_recording())

    def calling(*args: Any, **named: Any) -> Any:
        recording, goes_on = new_recording(), False
        try:
            with recording.as_current():
                goes_on = inspect.isawaitable(value := function(*args, **named))
                return finish(value, recording) if goes_on else _described(Returned(value), recording)
        finally:
            recording.has_ended = not goes_on

    wrapper: Any = awaiting if inspect.iscoroutinefunction(function) else calling
    return functools.update_wrapper(wrapper, function, updated=())


def _described(returned: Returned, recording: Recording) -> Any:
    """As JSON, with all that was recorded. A value to which the recording adds nothing stays as it is."""
    _note_unset_hooks(recording)
    value = returned.value
    result = None if isinstance(value, str) else _result_in(returned, recording)
    if result:
        said = {FRAMEWORK: result.framework, "output": result.output, "history": result.history}
        if returned.is_reply:
            said["reply"] = plain({key: one for key, one in value.items() if key not in ("steps", "messages")})
    elif _adds_to(returned, recording):
        recording.is_void |= bool(recording.misfits) and any(is_a(value, one.package) for one in _FRAMEWORKS)
        said = {FRAMEWORK: None, "reply": None if recording.is_void else value}
    else:
        return value
    return {**said, **_written(recording, result.run if result else None)}


def _note_unset_hooks(recording: Recording) -> None:
    """The plain clients are read only beside a framework, so nothing else depends on their hooks."""
    recording.misfits.update(*(one.misfits for one in _FRAMEWORKS))
    if recording.has_framework:
        recording.misfits.update(recording.client_misfits, *(one.misfits for one in clients.LIBRARIES))


def _result_in(returned: Returned, recording: Recording) -> Result | None:
    """None if it is no framework's. One that cannot be read voids the call, which then has no answer."""
    for package, read in _readers(returned, recording):
        with Guard(package, note_misfit)():
            if result := read():
                return result
            continue
        recording.is_void = True
        break
    return None


def _readers(returned: Returned, recording: Recording) -> Iterator[tuple[str, Callable[[], Result | None]]]:
    """The latest run that gave it, and else each framework."""
    for run in reversed([*recording.strays, *recording.runs]):
        is_main = False
        with run.guard():
            is_main = run.result is not None and run.gave(returned)
        if is_main:
            yield run.guard.package, run.as_result
    for library in _FRAMEWORKS:
        if library.result_in:
            yield library.package, functools.partial(library.result_in, returned)


def _adds_to(returned: Returned, recording: Recording) -> bool:
    """Whether the recording tells something that the function's own account may lack."""
    if recording.misfits:  # None is a crash, and a generator's code has yet to run.
        return not (returned.value is None or isinstance(returned.value, Iterator))
    if returned.is_reply:
        return recording.has_framework or bool(recording.strays) or recording.has_stray_call
    return recording.has_framework and (bool(recording.requests) or recording.has_task_left)


def _written(recording: Recording, main: Run | None) -> dict[str, Any]:
    runs = [*recording.runs, *([main] if main and main not in recording.runs else [])]
    runs = [run for index, run in enumerate(runs) if run is main or not _is_repeated(run, runs[index + 1 :])]
    return {
        "runs": [_written_run(run, main) for run in runs],
        "strays": [_written_run(run, main) for run in list(recording.strays) if run is not main],
        "events": langchain.events_of(recording),
        "requests": [vars(one) for one in recording.requests] if recording.has_framework else [],
        "has_task_left": recording.has_framework and recording.has_task_left,
        "has_stray_call": recording.has_stray_call,
        "is_void": recording.is_void,
        "misfits": sorted(recording.misfits),  # Last, since writing the rest may add some.
    }


def _is_repeated(run: Run, later: list[Run]) -> bool:
    with run.guard():
        return any(map(run.is_repeated_by, later))
    return False


def _written_run(run: Run, main: Run | None) -> dict[str, Any]:
    steps = None
    with run.guard():
        steps = None if run.result is None else run.steps()
    return {
        "agent": run.name,
        "call": run.call,
        "steps": steps,
        "resumes": run.resumes,
        "is_unseen": run.is_unseen,
        "is_main": run is main,
        "is_asked": main is not None and run.agent is main.agent,
    }
