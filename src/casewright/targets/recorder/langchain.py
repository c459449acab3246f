"""LangChain and LangGraph, which tell a callback handler of every model call and tool call."""

from __future__ import annotations

import importlib
import importlib.util
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from .hooks import Guard, function_of
from .library import Library
from .objects import field_of, is_a, plain
from .recording import Recording, Result, Returned, current, note_misfit, possible_owners
from .tasks import watch_tasks

_guard = Guard("langchain_core", note_misfit)
_REGISTRY = "langchain_core.tracers.context"


def _begin(run: dict[str, Any], **facts: Any) -> None:
    if recording := current():
        parent = recording.started.get(run.get("parent_run_id"), {})
        recording.started[run["run_id"]] = {**facts, "within": parent.get("tool") or parent.get("within")}


def _end(run: dict[str, Any], **facts: Any) -> None:
    if recording := current():
        recording.events.append({**recording.started.pop(run["run_id"], {}), **facts})


def _on_chain_start(*_: Any, **run: Any) -> None:
    _begin(run)


def _on_chat_model_start(_: Any, messages: Any, **run: Any) -> None:
    system = "\n\n".join(str(one.content) for one in messages[0] if one.type == "system")
    _begin(run, system=system, node=(run.get("metadata") or {}).get("langgraph_node"))


def _on_llm_end(response: Any, **run: Any) -> None:
    if message := getattr(response.generations[0][0], "message", None):
        _end(run, message=message)


def _on_tool_start(tool: Any, text: str, **run: Any) -> None:
    for one in possible_owners():
        one.has_stray_call = True
    _begin(run, tool=tool["name"], input=run.get("inputs") or text, call=run.get("tool_call_id"))


def _on_tool_end(output: Any, **run: Any) -> None:
    _end(run, result=getattr(output, "content", output), failed=getattr(output, "status", None) == "error")


def _on_tool_error(error: BaseException, **run: Any) -> None:
    _end(run, result=str(error), failed=True)


_CALLBACKS = (_on_chain_start, _on_chat_model_start, _on_llm_end, _on_tool_start, _on_tool_end, _on_tool_error)


def _expect_registry(_: ModuleType) -> None:
    """LangChain imports it only for its first run, since that is slow. Were it gone, we would wait for ever."""
    if not importlib.util.find_spec(_REGISTRY):
        raise ModuleNotFoundError(name=_REGISTRY)
    watch_tasks()


def _register(registry: ModuleType) -> None:
    """LangChain only logs what a handler raises, so each callback has a guard of ours."""
    base = importlib.import_module("langchain_core.callbacks.base").BaseCallbackHandler
    handler = type("Recorder", (base,), {"run_inline": True})()
    for callback in _CALLBACKS:
        name = callback.__name__.lstrip("_")
        function_of(base, name)  # One that was renamed would never be called.
        setattr(handler, name, _guard()(callback))
    registry.register_configure_hook(ContextVar("recorder", default=handler), True)


def _written(message: Any) -> Any:
    return plain({key: value for key, value in message if key != "artifact"})


def events_of(recording: Recording) -> list[Any]:
    """As JSON. A tool that has not ended was called all the same."""
    unfinished = [{**one, "result": ""} for one in list(recording.started.values()) if "tool" in one]
    events = []
    for one in (*recording.events, *unfinished):
        with _guard():
            events.append(plain({**one, "message": _written(one["message"])} if "message" in one else one))
    return events


def _is_message(value: Any) -> bool:
    return is_a(value, "langchain_core", "BaseMessage")


def _result_in(returned: Returned) -> Result | None:
    value = returned.value
    state = value.value if is_a(value, "langgraph", "GraphOutput") else value
    messages = [value] if _is_message(value) else field_of(state, "messages") or returned.messages
    if not (isinstance(messages, list) and any(map(_is_message, messages))):
        return None
    messages = importlib.import_module("langchain_core.messages").convert_to_messages(messages)
    asked = field_of(state, "__interrupt__") or (value.interrupts if state is not value else ())
    output = asked[0].value if asked else field_of(state, "structured_response")
    return Result("langchain", plain(output), list(map(_written, messages)))


LIBRARY = Library("langchain_core", {"langchain_core": _expect_registry, _REGISTRY: _register}, _result_in)
