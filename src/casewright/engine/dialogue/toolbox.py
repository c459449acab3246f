"""The responder that answers a model's tool calls: from the case's recorded results, or by running the tool."""

import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

from pydantic import JsonValue

from casewright.base.errors import UsageError
from casewright.base.text import counted
from casewright.conversations.conversation import Message, ToolCall, results_in
from casewright.dataset.dialogue import RecordedResult
from casewright.engine.dialogue.exchange import LimitReachedError, Responder
from casewright.files.formats.documents import as_text
from casewright.files.project import ProjectFolder
from casewright.settings import load_settings
from casewright.targets.protocol import ToolDefinition, ToolUserSettings
from casewright.targets.tools.protocol import ToolResult, Tools
from casewright.targets.tools.sources import open_source

MAX_RESULT_LENGTH = 200_000
NOT_RECORDED = "No result was recorded for this call."
JSON_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


class ToolSources:
    """A model's sources of tools, for a whole run."""

    def __init__(self, project: ProjectFolder, model: ToolUserSettings) -> None:
        sources = load_settings(project).tools_of(model) if model.tools else {}
        self.model = model
        self._sources = {name: open_source(settings, project.root) for name, settings in sources.items()}

    @property
    def has_any(self) -> bool:
        return bool(self._sources)

    @asynccontextmanager
    async def toolbox(self, recorded: Sequence[RecordedResult]) -> AsyncIterator["Toolbox"]:
        """With fresh state, which no other trial shares."""
        async with AsyncExitStack() as stack:
            opened = {name: await stack.enter_async_context(one.opened()) for name, one in self._sources.items()}
            yield Toolbox(opened, recorded, self.model)


class Toolbox:
    def __init__(
        self, sources: Mapping[str, Tools], recorded: Sequence[RecordedResult], model: ToolUserSettings
    ) -> None:
        self.sources, self._recorded, self._max_steps = sources, recorded, model.max_steps
        self._used: set[int] = set()
        self._owners: dict[str, str] = {}
        for source, tool in ((source, tool) for source, tools in sources.items() for tool in tools.definitions):
            if self._owners.setdefault(tool.name, source) != source:
                cause = f"{self._owners[tool.name]} and {source} both have a tool {tool.name!r}"
                raise UsageError(cause, remedy="Rename one, or give the target only one of them.")
        replayed = dict.fromkeys(one.name for one in recorded if one.name not in self._owners)
        self._not_ours = model.own_tool_names - self._owners.keys() - replayed.keys()
        self.provided = [tool for tools in sources.values() for tool in tools.definitions]
        described = (_described(name, recorded) for name in replayed if name not in model.own_tool_names)
        self.definitions = [*self.provided, *described]

    async def restore(self, steps: Sequence[Message]) -> str | None:
        """Bring the fresh state to where a trial was interrupted, by making its finished calls again.

        Returns the first tool that answers otherwise than it did. The state then does not fit the conversation.
        """
        calls = (call for step in steps for call in step.tool_calls)
        for call, result in zip(calls, results_in(steps), strict=True):
            if result and not result.is_hosted and _as_sent(await self._result(call)) != result.text:
                return call.name
        return None

    async def answer(self, steps: Sequence[Message]) -> Message | None:
        """Calls that a model makes at once are carried out in their order, so that the state is repeatable."""
        turn = steps[max((index for index, step in enumerate(steps) if step.is_users), default=0) :]
        calls = zip((call for step in turn for call in step.tool_calls), results_in(turn), strict=True)
        call = next((call for call, result in calls if not result and call.name not in self._not_ours), None)
        if call is None:
            return None
        if sum(step.role == "assistant" and not step.is_hosted for step in turn) >= self._max_steps:
            raise LimitReachedError(f"it reached its limit of {counted(self._max_steps, 'step')} without an answer")
        started, result = time.perf_counter(), await self._result(call)
        text, latency = _as_sent(result), round(time.perf_counter() - started, 4)
        return Message(role="tool", content=text, tool_call_id=call.id, failed=result.failed, latency=latency)

    async def _result(self, call: ToolCall) -> ToolResult:
        arguments = call.input or {}  # Some models send no text at all for a tool without parameters.
        if not isinstance(arguments, dict):
            return ToolResult("The arguments are not a JSON object.", failed=True)
        if recorded := self._replayed(call.name, arguments):
            return ToolResult(as_text(recorded.result), recorded.failed)
        if source := self._owners.get(call.name):
            return await self.sources[source].call(call.name, arguments)
        if self._recorded:
            return ToolResult(NOT_RECORDED, failed=True)
        return ToolResult(f"There is no tool {call.name!r}. Choose from: {', '.join(self._owners)}.", failed=True)

    def _replayed(self, name: str, arguments: dict[str, Any]) -> RecordedResult | None:
        """A call that was recorded several times gets its results in their order, and then the last again."""
        own = [(index, one) for index, one in enumerate(self._recorded) if one.name == name]
        fitting = [index for index, one in own if one.input == arguments] or [i for i, one in own if one.input is None]
        if not fitting:
            return None
        self._used.add(index := next((one for one in fitting if one not in self._used), fitting[-1]))
        return self._recorded[index]

    async def state(self) -> dict[str, JsonValue]:
        """By source, for those that report one."""
        return {name: state for name, tools in self.sources.items() if (state := await tools.state()) is not None}


@dataclass(frozen=True)
class WithState:
    """A user whose messages bear the tools' state, for the checks of the turn that has just ended."""

    user: Responder
    toolbox: Toolbox

    async def answer(self, steps: Sequence[Message]) -> Message | None:
        said = await self.user.answer(steps)
        return said and said.replace(state=await self.toolbox.state() or None)


def _as_sent(result: ToolResult) -> str:
    return result.text[:MAX_RESULT_LENGTH] + "\n[cut short]" * (len(result.text) > MAX_RESULT_LENGTH)


def _described(name: str, recorded: Sequence[RecordedResult]) -> ToolDefinition:
    """From the names and types of the recorded arguments. Their values would give the answer away."""
    own = [one for one in recorded if one.name == name]
    given = {key: value for one in own if isinstance(one.input, dict) for key, value in one.input.items()}
    properties = {key: _schema_of(value) for key, value in given.items()}
    return ToolDefinition(
        name=name,
        description=next((one.description for one in own if one.description), ""),
        parameters=next(
            (one.parameters for one in own if one.parameters), {"type": "object", "properties": properties}
        ),
    )


def _schema_of(value: JsonValue) -> dict[str, Any]:
    if isinstance(value, list):  # OpenAI refuses an array that says nothing of its items.
        return {"type": "array", "items": _schema_of(value[0]) if value else {}}
    return {"type": JSON_TYPES[type(value)]} if value is not None else {}
