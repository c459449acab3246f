"""Records what the OpenAI Agents SDK, LangChain and Pydantic AI do while a function runs.

A framework's result leaves out whatever an agent did inside a tool, so every run is noted as it is made.
This text is also handed to the application's own interpreter, so it uses only the standard library of Python 3.8.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import sys
import threading
import weakref
from contextvars import ContextVar
from importlib.machinery import PathFinder
from typing import Any

FRAMEWORK = "casewright.framework"
"""The key that marks a recorded result, which `frameworks.results` reads."""


class FrameworkRuns:
    def __init__(self) -> None:
        self.runs: list[dict[str, Any]] = []
        """Of the OpenAI Agents SDK and Pydantic AI, as they start."""
        self.events: list[dict[str, Any]] = []
        """LangChain's model calls and tool calls, as they end."""
        self.started: dict[Any, dict[str, Any]] = {}
        self.strays: list[dict[str, Any]] = []
        """Runs that began meanwhile in no call's context, as on a thread of the application's own."""
        self.has_stray_call = self.has_ended = False


_recording: ContextVar[FrameworkRuns | None] = ContextVar("recording", default=None)
_under_way: weakref.WeakSet[FrameworkRuns] = weakref.WeakSet()
_lock = threading.RLock()


def _current() -> FrameworkRuns | None:
    """A task of the application may outlive the call that started it, and go on to work for others."""
    recording = _recording.get()
    return recording if recording and not recording.has_ended else None


def _possible_owners() -> list[FrameworkRuns]:
    """Of work that is done in no call's context."""
    with _lock:
        return [] if _current() else [one for one in _under_way if not one.has_ended]


def _new_recording() -> FrameworkRuns:
    with _lock:
        _under_way.add(recording := FrameworkRuns())
    return recording


def _start(**run: Any) -> dict[str, Any]:
    if recording := _current():
        recording.runs.append(run)
    for one in _possible_owners():
        one.strays.append(run)
    return run


def _plain(value: Any) -> Any:
    """All three frameworks depend on pydantic."""
    return importlib.import_module("pydantic_core").to_jsonable_python(value, fallback=repr, bytes_mode="base64")


def _is_a(value: Any, package: str, *names: str) -> bool:
    return any(one.__name__ in names and one.__module__.split(".")[0] == package for one in type(value).__mro__)


def _hook_openai(module: Any) -> None:
    runner = getattr(module, "AgentRunner", None)
    if not hasattr(runner, "run_streamed"):  # A project may well have an `agents` of its own.
        return
    run, run_streamed = module.AgentRunner.run, module.AgentRunner.run_streamed

    def start(agent: Any, options: dict[str, Any]) -> dict[str, Any]:
        call = getattr(options.get("context"), "tool_call_id", None)
        return _start(read=_openai_steps, agent=agent.name, call=call)

    @functools.wraps(run)
    async def recorded(self: Any, starting_agent: Any, *args: Any, **options: Any) -> Any:
        noted = start(starting_agent, options)
        try:
            noted["result"] = await run(self, starting_agent, *args, **options)
        except BaseException as error:
            noted["result"] = getattr(error, "run_data", None)
            raise
        return noted["result"]

    @functools.wraps(run_streamed)
    def recorded_stream(self: Any, starting_agent: Any, *args: Any, **options: Any) -> Any:
        noted = start(starting_agent, options)
        noted["result"] = run_streamed(self, starting_agent, *args, **options)
        return noted["result"]

    module.AgentRunner.run, module.AgentRunner.run_streamed = recorded, recorded_stream


def _openai_steps(result: Any) -> list[dict[str, Any]]:
    """The items that follow one another until a result are one response of the model."""
    steps: list[dict[str, Any]] = []
    responses: list[dict[str, Any]] = []
    handoffs = {item.raw_item.call_id for item in result.new_items if item.type == "handoff_call_item"}
    is_open = False
    for item in result.new_items:
        if item.type == "tool_approval_item":  # Its call is an item too.
            continue
        written, prompt = _plain(item.to_input_item()), getattr(item.agent, "instructions", None)
        step = {"agent": item.agent.name, "system": prompt if isinstance(prompt, str) else None, "messages": []}
        is_result = item.type in ("tool_call_output_item", "handoff_output_item", "input_item")
        if is_result or not is_open:
            steps.append(step)
            responses += [] if is_result else [step]
        is_open = not is_result
        if item.type == "handoff_output_item":
            step["handoff"] = item.target_agent.name
        elif written.get("call_id") not in handoffs:
            steps[-1]["messages"].append(written)
    for number, response in enumerate(result.raw_responses if responses else ()):
        responses[min(number, len(responses) - 1)].setdefault("usage", []).append(_plain(response.usage))
    return steps


def _hook_pydantic(module: Any) -> None:
    if not (iterate := getattr(module.Agent, "iter", None)):  # A release that is too old must still be imported.
        return

    @contextlib.asynccontextmanager
    @functools.wraps(iterate)
    async def recorded(self: Any, user_prompt: Any = None, **options: Any) -> Any:
        history = list(options.get("message_history") or ())
        if _current() and history and all(isinstance(one, dict) and "role" in one for one in history):
            if user_prompt is None and history[-1]["role"] == "user":
                user_prompt = history.pop()["content"]
            options["message_history"] = await _pydantic_history(self, history, user_prompt, options)
        call = None
        with contextlib.suppress(Exception):  # It only decides where the steps are shown.
            call = sys.modules["pydantic_ai._run_context"].get_current_run_context().tool_call_id
        noted = _start(read=_pydantic_steps, agent=self.name or "agent", call=call)
        async with iterate(self, user_prompt, **{**options, "infer_name": False}) as run:
            noted["result"] = run
            yield run

    module.Agent.iter = recorded


async def _pydantic_history(agent: Any, chat: list[dict[str, Any]], prompt: Any, options: dict[str, Any]) -> Any:
    """Pydantic AI takes only its own classes, and expects a history to hold the agent's system prompt."""
    if not chat:
        return None
    written: list[Any] = []
    for one in chat:
        kind = {"assistant": "text", "user": "user-prompt"}.get(one["role"], "system-prompt")
        parts = [{"part_kind": kind, "content": one["content"]}]
        written += one.get("pydantic_ai") or [{"kind": "response" if kind == "text" else "request", "parts": parts}]
    module = importlib.import_module("pydantic_ai.messages")
    history = module.ModelMessagesTypeAdapter.validate_json(sys.modules["pydantic_core"].to_json(written))
    given = {key: options[key] for key in ("deps", "model") if key in options}
    system = await agent.system_prompt_parts(prompt=prompt, message_history=history, **given)
    return [module.ModelRequest(parts=system), *history] if system else history


def _pydantic_written(messages: Any) -> Any:
    adapter = importlib.import_module("pydantic_ai.messages").ModelMessagesTypeAdapter
    return adapter.dump_python(list(messages), mode="json", fallback=repr)


def _pydantic_steps(run: Any) -> list[dict[str, Any]]:
    """A structured answer is given as a call, which is none of the agent's tools."""
    answer = getattr(getattr(run, "result", run), "_output_tool_name", None)
    steps = []
    for one in _pydantic_written(run.new_messages()):
        parts = [part for part in one["parts"] if not answer or part.get("tool_name") != answer]
        prompts = [part["content"] for part in parts if part["part_kind"] == "system-prompt"]
        system = "\n\n".join(filter(None, [*prompts, one.get("instructions")]))
        usage = [one["usage"]] if one.get("usage") else []
        steps.append({"messages": [{**one, "parts": parts}], "system": system, "usage": usage})
    return steps


def _hook_langchain(module: Any) -> None:
    def begin(run_id: Any, parent_run_id: Any = None, **facts: Any) -> None:
        if recording := _current():
            parent = recording.started.get(parent_run_id, {})
            recording.started[run_id] = {**facts, "within": parent.get("tool") or parent.get("within")}

    def end(run_id: Any, **facts: Any) -> None:
        if recording := _current():
            recording.events.append({**recording.started.pop(run_id, {}), **facts})

    class Handler(importlib.import_module("langchain_core.callbacks.base").BaseCallbackHandler):  # type: ignore[misc]
        run_inline = True

        def on_chain_start(self, *_: Any, **run: Any) -> None:
            begin(run["run_id"], run.get("parent_run_id"))

        def on_chat_model_start(self, _: Any, messages: Any, **run: Any) -> None:
            system = "\n\n".join(str(one.content) for one in messages[0] if one.type == "system")
            node = (run.get("metadata") or {}).get("langgraph_node")
            begin(run["run_id"], run.get("parent_run_id"), system=system, node=node)

        def on_llm_end(self, response: Any, **run: Any) -> None:
            if message := getattr(response.generations[0][0], "message", None):
                end(run["run_id"], message=message)

        def on_tool_start(self, tool: Any, text: str, **run: Any) -> None:
            for one in _possible_owners():
                one.has_stray_call = True
            call = {"tool": tool["name"], "input": run.get("inputs") or text, "call": run.get("tool_call_id")}
            begin(run["run_id"], run.get("parent_run_id"), **call)

        def on_tool_end(self, output: Any, **run: Any) -> None:
            failed = getattr(output, "status", None) == "error"
            end(run["run_id"], result=getattr(output, "content", output), failed=failed)

        def on_tool_error(self, error: BaseException, **run: Any) -> None:
            end(run["run_id"], result=str(error), failed=True)

    module.register_configure_hook(ContextVar("recorder", default=Handler()), True)  # noqa: B039 (it has no state)


def _langchain_written(message: Any) -> Any:
    return _plain({key: value for key, value in message if key != "artifact"})


def _langchain_events(recording: FrameworkRuns) -> list[Any]:
    unfinished = [{**one, "result": ""} for one in recording.started.values() if "tool" in one]
    return [
        _plain({**one, "message": _langchain_written(one["message"])} if "message" in one else one)
        for one in (*recording.events, *unfinished)
    ]


HOOKS = {
    "agents.run": _hook_openai,
    "pydantic_ai.agent": _hook_pydantic,
    "langchain_core.tracers.context": _hook_langchain,
}


class _Finder:
    """Hooks a framework that is imported later, as it is inside a function."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if name in HOOKS else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def hooked(module: Any) -> None:
                execute(module)
                HOOKS[name](module)

            spec.loader.exec_module = hooked
        return spec


def _install() -> None:
    with _lock:
        if _Finder not in sys.meta_path:
            sys.meta_path.insert(0, _Finder)
            for name in HOOKS.keys() & sys.modules.keys():
                HOOKS[name](sys.modules[name])


def _field(state: Any, name: str) -> Any:
    return state.get(name) if isinstance(state, dict) else getattr(state, "__dict__", {}).get(name)


def _from_langchain(value: Any, listed: Any) -> dict[str, Any]:
    state = value.value if _is_a(value, "langgraph", "GraphOutput") else value
    messages = [value] if _is_a(value, "langchain_core", "BaseMessage") else _field(state, "messages") or listed
    if not (isinstance(messages, list) and any(_is_a(one, "langchain_core", "BaseMessage") for one in messages)):
        return {}
    messages = importlib.import_module("langchain_core.messages").convert_to_messages(messages)
    asked = _field(state, "__interrupt__") or (value.interrupts if state is not value else ())
    output = asked[0].value if asked else _field(state, "structured_response")
    return {FRAMEWORK: "langchain", "output": _plain(output), "state": list(map(_langchain_written, messages))}


def _main_run(value: Any, listed: Any, runs: list[dict[str, Any]]) -> dict[str, Any] | None:
    """The run whose result was returned, or whose last message ends the list that was."""
    last = listed[-1] if isinstance(listed, list) and listed else None
    for run in runs[::-1]:
        result: Any = run.get("result")
        if hasattr(result, "to_input_list"):
            if result is value or (last is not None and result.to_input_list()[-1:] == [last]):
                return run
        elif hasattr(result, "new_messages"):
            ending = value.all_messages()[-1] if hasattr(value, "all_messages") else last
            if ending is not None and result.all_messages()[-1:] == [ending]:
                return run
    # It was made out of our sight, as in another process.
    if _is_a(value, "agents", "RunResultBase"):
        agent = value.new_items[0].agent if value.new_items else value.last_agent
        return {"read": _openai_steps, "agent": agent.name, "result": value, "unseen": True}
    if _is_a(value, "pydantic_ai", "AgentRunResult"):
        return {"read": _pydantic_steps, "agent": "agent", "result": value, "unseen": True}
    return None


def _from_run(run: dict[str, Any]) -> dict[str, Any]:
    result = run["result"]
    if run["read"] is _openai_steps:
        history = [item.to_input_item() for item in result.new_items if item.type != "tool_approval_item"]
        return {FRAMEWORK: "openai-agents", "output": _plain(result.final_output), "history": _plain(history)}
    history = _pydantic_written(result.new_messages())
    output = getattr(getattr(result, "result", result), "output", None)
    return {FRAMEWORK: "pydantic-ai", "output": _plain(output), "history": history}


def _described(value: Any, recording: FrameworkRuns) -> Any:
    """A framework's result as JSON, with all that was recorded. Any other value stays as it is."""
    if isinstance(value, str):
        return value
    is_reply = isinstance(value, dict) and "output" in value
    listed = (value.get("steps") or value.get("messages")) if is_reply else value
    main = _main_run(value, listed, [*recording.strays, *recording.runs])
    described = _from_run(main) if main else _from_langchain(value, listed)
    if described and is_reply:
        described["reply"] = _plain({key: one for key, one in value.items() if key not in ("steps", "messages")})
    elif is_reply and (recording.runs or recording.events or recording.strays or recording.has_stray_call):
        described = {FRAMEWORK: None, "reply": value}
    if not described:
        return value
    runs = [*recording.runs, *([main] if main and all(run is not main for run in recording.runs) else [])]
    return {
        **described,
        "runs": [{**_written_run(run), "is_main": run is main} for run in runs],
        "strays": [_written_run(run) for run in list(recording.strays) if run is not main],
        "has_stray_call": recording.has_stray_call,
        "events": _langchain_events(recording),
    }


def _written_run(run: dict[str, Any]) -> dict[str, Any]:
    steps = run["read"](run["result"]) if run.get("result") is not None else None
    return {**{key: run.get(key) for key in ("agent", "call", "unseen")}, "steps": steps}


def recorded(function: Any) -> Any:
    """The same function, but for what it makes of a framework's result."""
    _install()

    async def finish(pending: Any, recording: FrameworkRuns) -> Any:
        token = _recording.set(recording)
        try:
            value = await pending
            if _is_a(value, "agents", "RunResultStreaming") and not value.is_complete:
                async for _ in value.stream_events():
                    pass
            return _described(value, recording)
        finally:
            recording.has_ended = True
            _recording.reset(token)

    async def awaiting(*args: Any, **named: Any) -> Any:
        return await finish(function(*args, **named), _new_recording())

    def calling(*args: Any, **named: Any) -> Any:
        recording = _new_recording()
        token, goes_on = _recording.set(recording), False
        try:
            goes_on = inspect.isawaitable(value := function(*args, **named))
            return finish(value, recording) if goes_on else _described(value, recording)
        finally:
            recording.has_ended = not goes_on
            _recording.reset(token)

    wrapper: Any = awaiting if inspect.iscoroutinefunction(function) else calling
    return functools.update_wrapper(wrapper, function, updated=())
