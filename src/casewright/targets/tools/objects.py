"""Python tools: the public methods of a class that is made anew for each trial, or plain functions."""

import inspect
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, cast, get_type_hints

from pydantic import JsonValue, PydanticUserError, TypeAdapter, ValidationError

from casewright.base.errors import UsageError, choices
from casewright.files.formats.documents import as_text
from casewright.files.formats.models import problems
from casewright.files.formats.storable import json_of
from casewright.programs.functions import FunctionError, load_object, run_function
from casewright.targets.protocol import ToolDefinition, VoidError
from casewright.targets.tools.protocol import ToolResult
from casewright.targets.tools.settings import PythonToolSettings


@dataclass(frozen=True)
class _Tool:
    definition: ToolDefinition
    arguments: TypeAdapter[Any]
    """Checks what a model gave, and converts it to the types that the function declares."""


class PythonTools:
    """Imported and described once for a run."""

    def __init__(self, settings: PythonToolSettings, folder: Path) -> None:
        self._settings = settings
        self._owner = load_object(settings.object, folder)
        functions = dict(_functions_of(self._owner))
        if settings.state and not callable(getattr(self._owner, settings.state, None)):
            raise UsageError(
                f"has no {settings.state!r}", place=settings.object, remedy=choices(settings.state, functions)
            )
        self._tools = {name: self._described(name, one) for name, one in functions.items() if name != settings.state}
        if not self._tools:
            remedy = "Name a class with public methods, a module with public functions, or one function."
            raise UsageError("has no tool", place=settings.object, remedy=remedy)

    def _described(self, name: str, function: Callable[..., Any]) -> _Tool:
        def collect(*arguments: Any, **keywords: Any) -> dict[str, Any]:
            return keywords

        try:
            hints = get_type_hints(function, include_extras=True)
            declared = [
                one for one in inspect.signature(function).parameters.values() if one.kind != one.VAR_POSITIONAL
            ]
            takes_self = inspect.isclass(self._owner) and inspect.isfunction(inspect.getattr_static(self._owner, name))
            named = [one.replace(kind=max(one.kind, one.KEYWORD_ONLY)) for one in declared[takes_self:]]
            vars(collect).update(__signature__=inspect.Signature(named))
            collect.__annotations__ = {one.name: hints.get(one.name, Any) for one in named}
            schema = (adapter := TypeAdapter[Any](cast(Any, collect))).json_schema()
        except (PydanticUserError, NameError) as error:
            cause = f"the parameters of {name} cannot be described to a model: {str(error).splitlines()[0]}"
            remedy = "Give them types that JSON can hold, or start the name with an underscore to hide it."
            raise UsageError(cause, place=self._settings.object, remedy=remedy) from None
        return _Tool(ToolDefinition(name=name, description=inspect.getdoc(function) or "", parameters=schema), adapter)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator["World"]:
        try:
            world = (
                await run_function(self._owner, self._settings.timeout) if inspect.isclass(self._owner) else self._owner
            )
        except FunctionError as error:
            raise VoidError(f"{self._settings.object} could not be made: {error}") from None
        yield World(world, self._tools, self._settings)


def _functions_of(owner: Any) -> list[tuple[str, Callable[..., Any]]]:
    if inspect.isroutine(owner):
        return [(owner.__name__, owner)]
    found = [(name, one) for name, one in inspect.getmembers(owner, inspect.isroutine) if not name.startswith("_")]
    # What a module merely imports is no tool of its own.
    return [(name, one) for name, one in found if not inspect.ismodule(owner) or one.__module__ == owner.__name__]


class World:
    def __init__(self, world: Any, tools: dict[str, _Tool], settings: PythonToolSettings) -> None:
        self.world, self._tools, self._settings = world, tools, settings
        self.definitions = [tool.definition for tool in tools.values()]

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolResult:
        try:
            keywords = self._tools[name].arguments.validate_python(arguments)
            return ToolResult(as_text(await self._run(name, keywords)))
        except ValidationError as error:
            return ToolResult(f"The arguments are not valid: {'; '.join(problems(error))}", failed=True)
        except FunctionError as error:
            if isinstance(error.raised, VoidError):
                raise VoidError(f"the tool {name} met an outage: {error.raised}") from None
            return ToolResult(str(error), failed=True)

    async def state(self) -> JsonValue:
        try:
            return await self._run(self._settings.state, {}) if self._settings.state else None
        except FunctionError as error:
            raise VoidError(f"the state of {self._settings.object} could not be read: {error}") from None

    async def _run(self, name: str, keywords: dict[str, Any]) -> JsonValue:
        function = self.world if inspect.isroutine(self.world) else getattr(self.world, name)
        value = await run_function(partial(function, **keywords), self._settings.timeout)
        if isinstance(value, str):
            return json_of(value)
        try:
            return cast(JsonValue, await run_function(partial(json_of, value, str), self._settings.timeout))
        except FunctionError as error:
            raise FunctionError(f"The result of {name} is neither text nor JSON: {error}") from None
