"""OpenAI's and Anthropic's plain clients, which an application may use beside its framework."""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

from .hooks import Guard, Outcome
from .library import Library
from .objects import is_the_applications
from .recording import Request, current

_PACKAGES = ("openai", "anthropic")
_CHAT_PATHS = ("/completions", "/responses", "/messages")
_SEEN_CALLERS = ("agents", "pydantic_ai", "langchain", "openinference", "opentelemetry", "logfire")


def _hook(package: ModuleType) -> None:
    base = importlib.import_module(f"{package.__name__}._base_client")
    guard = Guard(package.__name__, _note_misfit)
    for client in (base.SyncAPIClient, base.AsyncAPIClient):
        guard.watch(client, "_process_response", _on_response)


def _note_misfit(misfit: str) -> None:
    if recording := current():
        recording.client_misfits.add(misfit)


def _on_response(*_: Any, **named: Any) -> Callable[[Outcome], None] | None:
    if not (recording := current()) or not _is_direct(sys._getframe()):
        return None
    options = named["options"]
    if not (str(options.url).split("?")[0].endswith(_CHAT_PATHS) and isinstance(options.json_data, dict)):
        return None
    return functools.partial(_note_request, recording.requests, bool(options.json_data.get("tools")))


def _note_request(requests: list[Request], has_tools: bool, outcome: Outcome) -> None:
    if outcome.error is None:
        requests.append(Request(_steps_of(outcome.value), has_tools))


def _is_direct(frame: FrameType | None) -> bool:
    """Whether neither a framework nor instrumentation stands between the application and the client."""
    while frame:
        module = frame.f_globals.get("__name__", "")
        if is_the_applications(frame.f_code):
            if module.split(".")[0] not in _PACKAGES:  # A client may be installed among the application's files.
                return True
        elif module.startswith(_SEEN_CALLERS):
            return False
        frame = frame.f_back
    return False


def _steps_of(response: Any) -> list[dict[str, Any]] | None:
    if not hasattr(response, "model_dump"):
        return None
    written = response.model_dump(mode="json", exclude_none=True, warnings=False)
    said = [one["message"] for one in written.get("choices", ()) if "message" in one] or written.get("output")
    said = said or [{"role": "assistant", "content": written.get("content", "")}]
    return [{"messages": said, "usage": [written["usage"]] if "usage" in written else []}]


LIBRARIES = [Library(name, {name: _hook}) for name in _PACKAGES]
