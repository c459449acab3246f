"""Records what the OpenAI Agents SDK, LangChain and Pydantic AI do while a function runs.

A framework's result leaves out whatever an agent did inside a tool, so every run is noted as it is made.
This text is also handed to the application's own interpreter, so it uses only the standard library of Python 3.8.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import importlib
import inspect
import os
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
        self.requests: list[dict[str, Any]] = []
        """Those that the application made itself, with OpenAI's or Anthropic's client."""
        self.tasks: list[Any] = []
        self.has_stray_call = self.has_ended = False

    @property
    def has_task_left(self) -> bool:
        return any(not (task.done() or getattr(task, "cancelling", bool)()) for task in self.tasks)


_recording: ContextVar[FrameworkRuns | None] = ContextVar("recording", default=None)
_under_way: weakref.WeakSet[FrameworkRuns] = weakref.WeakSet()
_lock = threading.RLock()
_SEEN_CALLERS = ("agents", "pydantic_ai", "langchain", "openinference", "opentelemetry", "logfire")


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


def _is_the_applications(code: Any) -> bool:
    path = code.co_filename
    return not (path.startswith(("<", os.path.dirname(os.__file__))) or "-packages" in path)  # noqa: PTH120


def _hook_tasks() -> None:
    """A library's own tasks, such as those that keep a connection, run no agent."""
    create = asyncio.BaseEventLoop.create_task
    if hasattr(create, "records_calls"):
        return

    @functools.wraps(create)
    def noted(self: Any, coro: Any, **options: Any) -> Any:
        task, recording = create(self, coro, **options), _current()
        if recording and hasattr(coro, "cr_code") and _is_the_applications(coro.cr_code):
            recording.tasks.append(task)
        return task

    vars(noted)["records_calls"] = True
    setattr(asyncio.BaseEventLoop, "create_task", noted)  # noqa: B010 (a method)


def _is_direct(frame: Any) -> bool:
    """Whether neither a framework nor instrumentation stands between the application and the model's client."""
    while frame and frame.f_globals.get("__name__", "").split(".")[0] in ("openai", "anthropic"):
        frame = frame.f_back
    while frame and not _is_the_applications(frame.f_code):
        if frame.f_globals.get("__name__", "").startswith(_SEEN_CALLERS):
            return False
        frame = frame.f_back
    return frame is not None


def _hook_client(module: Any) -> None:
    def note(options: Any, response: Any, caller: Any) -> Any:
        recording, body = _current(), getattr(options, "json_data", None)
        is_chat = str(getattr(options, "url", "")).split("?")[0].endswith(("/completions", "/responses", "/messages"))
        if recording and is_chat and isinstance(body, dict) and _is_direct(caller):
            recording.requests.append({"response": response, "has_tools": bool(body.get("tools"))})
        return response

    process = getattr(getattr(module, "SyncAPIClient", None), "_process_response", None)
    process_later = getattr(getattr(module, "AsyncAPIClient", None), "_process_response", None)
    if not (process and process_later):
        return

    def recorded(self: Any, **named: Any) -> Any:
        return note(named.get("options"), process(self, **named), sys._getframe(1))

    async def recorded_later(self: Any, **named: Any) -> Any:
        return note(named.get("options"), await process_later(self, **named), sys._getframe(1))

    module.SyncAPIClient._process_response, module.AsyncAPIClient._process_response = recorded, recorded_later


def _written_request(request: dict[str, Any]) -> dict[str, Any]:
    """A stream is the application's to read, so it has no steps."""
    response, steps = request["response"], None
    if hasattr(response, "model_dump"):
        written = response.model_dump(mode="json", exclude_none=True, warnings=False)
        said = [one["message"] for one in written.get("choices", ()) if "message" in one] or written.get("output")
        said = said or [{"role": "assistant", "content": written.get("content", "")}]
        steps = [{"messages": said, "usage": [written["usage"]] if "usage" in written else []}]
    return {"steps": steps, "has_tools": request["has_tools"]}


def _hook_openai(module: Any) -> None:
    runner = getattr(module, "AgentRunner", None)
    if not hasattr(runner, "run_streamed"):  # A project may well have an `agents` of its own.
        return
    run, run_streamed = module.AgentRunner.run, module.AgentRunner.run_streamed

    def start(agent: Any, args: Any, options: dict[str, Any]) -> dict[str, Any]:
        call = getattr(options.get("context"), "tool_call_id", None)
        resumes = _is_a(args[0] if args else options.get("input"), "agents", "RunState")
        return _start(read=_openai_steps, agent=agent.name, call=call, of=agent, resumes=resumes)

    @functools.wraps(run)
    async def recorded(self: Any, starting_agent: Any, *args: Any, **options: Any) -> Any:
        noted = start(starting_agent, args, options)
        try:
            noted["result"] = await run(self, starting_agent, *args, **options)
        except BaseException as error:
            noted["result"] = getattr(error, "run_data", None)
            raise
        return noted["result"]

    @functools.wraps(run_streamed)
    def recorded_stream(self: Any, starting_agent: Any, *args: Any, **options: Any) -> Any:
        noted = start(starting_agent, args, options)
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


def _without_resumed(runs: list[dict[str, Any]], main: Any) -> list[dict[str, Any]]:
    """A run that goes on after an approval holds all that it did before it stopped."""

    def calls(run: dict[str, Any]) -> set[Any]:
        items = [one.raw_item for one in getattr(run.get("result"), "new_items", ())]
        return {_field(one, "call_id") or _field(one, "id") for one in items} - {None}

    def is_resumed(run: dict[str, Any], later: list[dict[str, Any]]) -> bool:
        again = (calls(one) for one in later if one.get("resumes"))
        is_stopped = getattr(run.get("result"), "interruptions", None) and run is not main
        return bool(is_stopped) and any(calls(run) <= one for one in again)

    return [run for index, run in enumerate(runs) if not is_resumed(run, runs[index + 1 :])]


class PydanticLog:
    """A run's messages as they were made, since a history processor may drop or rewrite them."""

    def __init__(self) -> None:
        self.messages: list[dict[str, Any]] = []
        self.functions: list[dict[str, Any]] = []
        """The output functions that ran."""
        self._known: set[Any] = set()

    def add(self, messages: Any) -> None:
        for message in messages:
            if message.kind == "response":
                if self._is_new(message.timestamp, message.provider_response_id):
                    self.messages += _pydantic_written([message])
                continue
            keys = [
                (one.part_kind, *(_field(one, key) for key in ("tool_call_id", "timestamp"))) for one in message.parts
            ]
            new = [index for index, key in enumerate(keys) if key not in self._known]
            self._known.update(keys)
            if self._is_new(_field(message, "instructions")) or new:
                [written] = _pydantic_written([message])
                self.messages.append({**written, "parts": [written["parts"][index] for index in new]})

    def _is_new(self, *key: Any) -> bool:
        is_new = key not in self._known
        self._known.add(key)
        return is_new


_pydantic_runs: dict[int, tuple[Any, PydanticLog]] = {}
"""Those under way, by the id of their state."""
_pydantic_log: ContextVar[PydanticLog | None] = ContextVar("pydantic_log", default=None)


def _hook_pydantic_requests(node: Any) -> None:
    def noting(method: Any) -> Any:
        @functools.wraps(method)
        def noted(self: Any, ctx: Any, *args: Any, **named: Any) -> Any:
            if found := _pydantic_runs.get(id(ctx.state)):
                found[1].add([*found[0].new_messages(), self.request])
            return method(self, ctx, *args, **named)

        return noted

    node.run, node.stream = noting(node.run), noting(node.stream)


def _hook_pydantic_outputs(module: Any) -> None:
    def noting(execute: Any) -> Any:
        async def noted(given: Any, *args: Any, **named: Any) -> Any:
            function = getattr(given, "function", given)
            function = getattr(function, "func", function)
            call = {"name": getattr(function, "__name__", type(function).__name__), "result": "", "failed": True}
            call.update(input=named.get("args", {}), id=getattr(named.get("run_context"), "tool_call_id", None))
            if log := _pydantic_log.get():
                log.functions.append(call)
            call.update(result=await execute(given, *args, **named), failed=False)
            return call["result"]

        return noted

    for name in {"execute_output_function", "execute_choice_action"} & vars(module).keys():
        setattr(module, name, noting(getattr(module, name)))


def _hook_pydantic(module: Any) -> None:
    if not (iterate := getattr(module.Agent, "iter", None)):  # A release that is too old must still be imported.
        return
    _hook_pydantic_requests(sys.modules["pydantic_ai._agent_graph"].ModelRequestNode)
    _hook_pydantic_outputs(sys.modules.get("pydantic_ai._output", module))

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
        log, outer = PydanticLog(), _pydantic_log.get()
        noted = _start(read=functools.partial(_pydantic_steps, log=log), agent=self.name or "agent", call=call, of=self)
        with contextlib.ExitStack() as stack:
            _pydantic_log.set(log)
            stack.callback(_pydantic_log.set, outer)
            async with iterate(self, user_prompt, **{**options, "infer_name": False}) as run:
                noted["result"] = run
                _pydantic_runs[id(run.ctx.state)] = run, log
                stack.callback(_pydantic_runs.pop, id(run.ctx.state))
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


def _pydantic_steps(run: Any, log: PydanticLog | None = None) -> list[dict[str, Any]]:
    """A structured answer is given as a call, which is none of the agent's tools unless a function takes it."""
    answer = getattr(getattr(run, "result", run), "_output_tool_name", None)
    steps = []
    log = log or PydanticLog()
    log.add(run.new_messages())
    functions = _plain(log.functions)
    asked = {part.get("tool_call_id") for one in log.messages for part in one["parts"]} - {None}
    ran = {one["id"]: one for one in functions if one["id"] in asked}
    for one in log.messages:
        parts = [
            _as_function(part, ran[part["tool_call_id"]]) if part.get("tool_call_id") in ran else part
            for part in one["parts"]
            if not answer or part.get("tool_name") != answer or part.get("tool_call_id") in ran
        ]
        prompts = [part["content"] for part in parts if part["part_kind"] == "system-prompt"]
        system = "\n\n".join(filter(None, [*prompts, one.get("instructions")]))
        usage = [one["usage"]] if one.get("usage") else []
        steps.append({"messages": [{**one, "parts": parts}], "system": system, "usage": usage})
    for number, one in enumerate(one for one in functions if one["id"] not in ran):  # It took the model's text.
        call = {"id": one["id"] or f"output-{number}", "name": one["name"], "input": one["input"]}
        result = {"role": "tool", "tool_call_id": call["id"], "content": str(one["result"]), "failed": one["failed"]}
        steps.append({"messages": [{"role": "assistant", "tool_calls": [call]}, result]})
    return steps


def _as_function(part: dict[str, Any], function: dict[str, Any]) -> dict[str, Any]:
    is_result = part["part_kind"] == "tool-return" and not function["failed"]
    return {**part, "tool_name": function["name"], **({"content": function["result"]} if is_result else {})}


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
    "openai._base_client": _hook_client,
    "anthropic._base_client": _hook_client,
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
                _hook_tasks()

            spec.loader.exec_module = hooked
        return spec


def _install() -> None:
    with _lock:
        if _Finder not in sys.meta_path:
            sys.meta_path.insert(0, _Finder)
            for name in HOOKS.keys() & sys.modules.keys():
                HOOKS[name](sys.modules[name])
                _hook_tasks()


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
    is_used = bool(recording.runs or recording.events)
    has_more = is_used and bool(recording.requests or recording.has_task_left)
    if isinstance(value, str) and not has_more:
        return value
    is_reply = isinstance(value, dict) and "output" in value
    listed = (value.get("steps") or value.get("messages")) if is_reply else value
    main = _main_run(value, listed, [*recording.strays, *recording.runs])
    described = _from_run(main) if main else _from_langchain(value, listed)
    if described and is_reply:
        described["reply"] = _plain({key: one for key, one in value.items() if key not in ("steps", "messages")})
    elif not described and (has_more or (is_reply and (is_used or recording.strays or recording.has_stray_call))):
        described = {FRAMEWORK: None, "reply": value}
    if not described:
        return value
    runs = [*recording.runs, *([main] if main and all(run is not main for run in recording.runs) else [])]
    return {
        **described,
        "runs": [
            {**_written_run(run), "is_main": run is main, "is_asked": bool(main and run.get("of") is main.get("of"))}
            for run in _without_resumed(runs, main)
        ],
        "requests": list(map(_written_request, recording.requests)) if is_used else [],
        "has_task_left": is_used and recording.has_task_left,
        "strays": [_written_run(run) for run in list(recording.strays) if run is not main],
        "has_stray_call": recording.has_stray_call,
        "events": _langchain_events(recording),
    }


def _written_run(run: dict[str, Any]) -> dict[str, Any]:
    steps = run["read"](run["result"]) if run.get("result") is not None else None
    return {**{key: run.get(key) for key in ("agent", "call", "unseen", "resumes")}, "steps": steps}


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
