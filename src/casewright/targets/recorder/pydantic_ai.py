"""Pydantic AI, all of whose runs go through `Agent.iter`."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import sys
from collections.abc import AsyncIterator, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from .hooks import Guard, Outcome, function_of
from .library import Library
from .objects import field_of, is_a, plain
from .recording import Result, Returned, Run, current, note_misfit, note_run
from .tasks import watch_tasks

_guard = Guard("pydantic_ai", note_misfit)
_innermost: ContextVar[PydanticRun | None] = ContextVar("pydantic_run", default=None)
_by_state: dict[int, PydanticRun] = {}
"""The runs under way, by the id of their state."""


@dataclass
class OutputCall:
    """A call of an output function, which the messages show only as a structured answer or as text."""

    id: str | None
    name: str
    input: Any
    result: Any = ""
    failed: bool = True

    def in_place_of(self, part: dict[str, Any]) -> dict[str, Any]:
        is_result = part["part_kind"] == "tool-return" and not self.failed
        return {**part, "tool_name": self.name, **({"content": plain(self.result)} if is_result else {})}

    def as_step(self, spare_id: str) -> dict[str, Any]:
        key, content = self.id or spare_id, str(plain(self.result))
        call = {"role": "assistant", "tool_calls": [{"id": key, "name": self.name, "input": plain(self.input)}]}
        return {"messages": [call, {"role": "tool", "tool_call_id": key, "content": content, "failed": self.failed}]}


class MessageLog:
    """A run's messages as they were made, since a history processor may drop or rewrite them."""

    def __init__(self) -> None:
        self.messages: list[dict[str, Any]] = []
        self._known: set[Any] = set()

    def add(self, messages: Any) -> None:
        for message in messages:
            if message.kind != "response":
                self._add_request(message)
            elif self._is_new(message.timestamp, message.provider_response_id):
                self.messages += _written([message])

    def _add_request(self, request: Any) -> None:
        keys = [(one.part_kind, field_of(one, "tool_call_id"), field_of(one, "timestamp")) for one in request.parts]
        new = [index for index, key in enumerate(keys) if key not in self._known]
        self._known.update(keys)
        if self._is_new(field_of(request, "instructions")) or new:
            [written] = _written([request])
            self.messages.append({**written, "parts": [written["parts"][index] for index in new]})

    def _is_new(self, *key: Any) -> bool:
        is_new = key not in self._known
        self._known.add(key)
        return is_new


@dataclass(eq=False)
class PydanticRun(Run):
    log: MessageLog = field(default_factory=MessageLog)
    output_calls: list[OutputCall] = field(default_factory=list)

    def steps(self) -> list[dict[str, Any]]:
        """A structured answer is given as a call, which is none of the agent's tools unless a function takes it."""
        answer = None if self._final is None else self._final._output_tool_name
        self.log.add(self.result.new_messages())
        asked = {part.get("tool_call_id") for one in self.log.messages for part in one["parts"]} - {None}
        ran = {call.id: call for call in self.output_calls if call.id in asked}
        steps = []
        for message in self.log.messages:
            parts = [
                ran[part["tool_call_id"]].in_place_of(part) if part.get("tool_call_id") in ran else part
                for part in message["parts"]
                if not answer or part.get("tool_name") != answer or part.get("tool_call_id") in ran
            ]
            prompts = [part["content"] for part in parts if part["part_kind"] == "system-prompt"]
            system = "\n\n".join(filter(None, [*prompts, message.get("instructions")]))
            usage = [message["usage"]] if message.get("usage") else []
            steps.append({"messages": [{**message, "parts": parts}], "system": system, "usage": usage})
        took_text = (call for call in self.output_calls if call.id not in ran)
        return steps + [call.as_step(f"output-{number}") for number, call in enumerate(took_text)]

    def gave(self, returned: Returned) -> bool:
        value = returned.value
        last = (value.all_messages() if hasattr(value, "all_messages") else returned.messages)[-1:]
        return bool(last) and self.result.all_messages()[-1:] == last

    def as_result(self) -> Result:
        result = Result("pydantic-ai", None if self._final is None else plain(self._final.output), run=self)
        with self.guard():
            result.history = _written(self.result.new_messages())
        return result

    @property
    def _final(self) -> Any:
        """None until the run has ended."""
        return self.result if self.is_unseen else self.result.result


def _module(name: str) -> Any:
    return importlib.import_module(f"pydantic_ai.{name}")


def _written(messages: Any) -> Any:
    return _module("messages").ModelMessagesTypeAdapter.dump_python(list(messages), mode="json", fallback=repr)


def _hook(package: ModuleType) -> None:
    _hook_runs(package.Agent)
    for method in ("run", "stream"):
        _guard.watch(_module("_agent_graph").ModelRequestNode, method, _on_request)
    _guard.watch(_module("_output"), "execute_output_function", _on_output_function)
    if hasattr(_module("output"), "Choice"):  # Earlier releases have no choices.
        _guard.watch(_module("_output"), "execute_choice_action", _on_output_function)
    watch_tasks()


def _hook_runs(agents: Any) -> None:
    iterate = function_of(agents, "iter")
    if not inspect.isasyncgenfunction(inspect.unwrap(iterate)):
        raise TypeError("iter is not an asynchronous context manager")
    # It would look for the agent's name in its caller's variables, which are now ours.
    fixed = {"infer_name": False} if "infer_name" in inspect.signature(iterate).parameters else {}

    @contextlib.asynccontextmanager
    @functools.wraps(iterate)
    async def recorded(agent: Any, /, *args: Any, **options: Any) -> AsyncIterator[Any]:
        args, options = await _with_own_history(agent, args, options)
        run = PydanticRun(_guard, getattr(agent, "name", None) or "agent", agent, _call_under_way())
        note_run(run)
        with contextlib.ExitStack() as stack:
            stack.callback(_innermost.set, _innermost.get())
            _innermost.set(run)
            async with iterate(agent, *args, **{**options, **fixed}) as run.result:
                with _guard():
                    state = id(run.result.ctx.state)
                    _by_state[state] = run
                    stack.callback(_by_state.pop, state, None)
                yield run.result

    agents.iter = recorded


def _call_under_way() -> Any:
    with contextlib.suppress(Exception):  # It only decides where the steps are shown.
        return _module("_run_context").get_current_run_context().tool_call_id
    return None


def _on_request(node: Any, ctx: Any, *_: Any, **__: Any) -> None:
    if run := _by_state.get(id(ctx.state)):
        run.log.add([*run.result.new_messages(), node.request])


def _on_output_function(given: Any, *_: Any, **named: Any) -> Callable[[Outcome], None]:
    function = getattr(given, "function", given)
    function = getattr(function, "func", function)
    name = getattr(function, "__name__", type(function).__name__)
    call = OutputCall(getattr(named.get("run_context"), "tool_call_id", None), name, named.get("args", {}))
    if run := _innermost.get():
        run.output_calls.append(call)

    def on_end(outcome: Outcome) -> None:
        if outcome.error is None:
            call.result, call.failed = outcome.value, False

    return on_end


async def _with_own_history(agent: Any, args: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """A function passes on the plain `messages` that it was given, but Pydantic AI takes only its own classes."""
    recording, given = current(), options.get("message_history")
    chat = list(given) if isinstance(given, (list, tuple)) else []
    if not (recording and chat and all(isinstance(one, dict) and "role" in one for one in chat)):
        return args, options
    options = dict(options)
    prompt = args[0] if args else options.pop("user_prompt", None)
    if prompt is None and chat[-1]["role"] == "user":
        prompt = chat.pop()["content"]
    history = None
    with _guard():
        history = await _history_of(chat, agent, prompt, options) if chat else None
    recording.is_void |= bool(chat) and history is None
    return (prompt, *args[1:]), {**options, "message_history": history}


async def _history_of(chat: list[dict[str, Any]], agent: Any, prompt: Any, options: dict[str, Any]) -> Any:
    """A history is expected to hold the agent's system prompt."""
    written: list[Any] = []
    for one in chat:
        kind = {"assistant": "text", "user": "user-prompt"}.get(one["role"], "system-prompt")
        parts = [{"part_kind": kind, "content": one["content"]}]
        written += one.get("pydantic_ai") or [{"kind": "response" if kind == "text" else "request", "parts": parts}]
    messages = _module("messages")
    history = messages.ModelMessagesTypeAdapter.validate_json(sys.modules["pydantic_core"].to_json(written))
    given = {key: options[key] for key in ("deps", "model") if key in options}
    system = await agent.system_prompt_parts(prompt=prompt, message_history=history, **given)
    return [messages.ModelRequest(parts=system), *history] if system else history


def _result_in(returned: Returned) -> Result | None:
    if not is_a(returned.value, "pydantic_ai", "AgentRunResult"):
        return None
    return PydanticRun(_guard, "agent", result=returned.value, is_unseen=True).as_result()


LIBRARY = Library("pydantic_ai", {"pydantic_ai": _hook}, _result_in)
