"""The tools of an MCP server, through the official SDK. Each trial gets a process, or a session, of its own."""

import asyncio
import json
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import IO, Any, TextIO, cast

import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.stdio import get_default_environment, stdio_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import JsonValue

from casewright.base.secrets import scrubbed
from casewright.base.text import one_line
from casewright.files.formats.storable import storable
from casewright.programs.named_files import files_declared
from casewright.programs.processes import kept
from casewright.sandbox.launcher import Launcher
from casewright.targets.keys import Keys
from casewright.targets.protocol import ToolDefinition, VoidError
from casewright.targets.tools.protocol import ToolResult
from casewright.targets.tools.server_results import text_of, value_of, wraps_result
from casewright.targets.tools.settings import McpToolSettings

MAX_PAGES = 100


class ServerTools:
    def __init__(self, settings: McpToolSettings, folder: Path) -> None:
        self._settings = settings
        declared = list(files_declared(settings.files, folder)) if settings.sandbox else []
        self._launcher = Launcher(settings.sandbox, folder, declared)
        if settings.command:
            self._launcher.admit(settings.command)
        self._keys = Keys()
        self._headers = self._keys.filled(settings.headers)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator["_Connection"]:
        """The SDK's task groups would wrap whatever a trial raises, so the connection is held by a task of its own."""
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
            connection = _Connection(self._settings, log, self._keys)
            holder = asyncio.create_task(self._hold(connection, log))
            try:
                awaited: list[asyncio.Future[Any]] = [holder, connection.ready]
                await asyncio.wait(awaited, timeout=self._settings.timeout, return_when="FIRST_COMPLETED")
                if not connection.ready.done():
                    raise connection.broken(holder.exception() if holder.done() else TimeoutError())
                yield connection
            finally:
                connection.finished.set() if connection.ready.done() else holder.cancel()
                await asyncio.gather(holder, return_exceptions=True)

    async def _hold(self, connection: "_Connection", log: IO[str]) -> None:
        async with AsyncExitStack() as stack:
            if self._settings.command:
                launch = stack.enter_context(self._launcher.launch(self._settings.command))
                # The SDK adds a few of our variables to those that it is given.
                env = dict.fromkeys(get_default_environment(), "") | dict(launch.env or os.environ)
                program, *arguments = kept(launch.words)
                server = StdioServerParameters(command=program, args=arguments, env=env, cwd=launch.folder)
                transport = stdio_client(server, cast(TextIO, log))
            else:
                http = httpx2.AsyncClient(headers=self._headers, timeout=self._settings.timeout)
                transport = streamable_http_client(
                    self._settings.url or "", http_client=await stack.enter_async_context(http)
                )
            client = await stack.enter_async_context(Client(transport, read_timeout_seconds=self._settings.timeout))
            tools = await _listed(client)
            connection.definitions = [_definition(tool) for tool in tools if tool.name != self._settings.state]
            connection.wrapped = {tool.name for tool in tools if wraps_result(tool)}
            connection.ready.set_result(client)
            await connection.finished.wait()


async def _listed(client: Client) -> list[types.Tool]:
    pages = [await client.list_tools()]
    while pages[-1].next_cursor and len(pages) < MAX_PAGES:
        pages.append(await client.list_tools(cursor=pages[-1].next_cursor))
    return [tool for page in pages for tool in page.tools]


def _definition(tool: types.Tool) -> ToolDefinition:
    return ToolDefinition(name=tool.name, description=tool.description or "", parameters=tool.input_schema)


class _Connection:
    def __init__(self, settings: McpToolSettings, log: IO[str], keys: Keys) -> None:
        self._settings, self._log, self._keys = settings, log, keys
        self.definitions: list[ToolDefinition] = []
        self.wrapped: set[str] = set()
        self.ready: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self.finished = asyncio.Event()

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolResult:
        return self._for_model(name, await self._result(name, arguments))

    def _for_model(self, name: str, result: types.CallToolResult) -> ToolResult:
        return ToolResult(self._keys.masked(text_of(result, is_wrapped=name in self.wrapped)), failed=result.is_error)

    async def _result(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            return await self.ready.result().call_tool(name, arguments)
        except MCPError as error:
            if error.code in (types.CONNECTION_CLOSED, types.REQUEST_TIMEOUT):
                raise self.broken(error) from None
            return types.CallToolResult(content=[types.TextContent(type="text", text=error.message)], is_error=True)
        except Exception as error:  # noqa: BLE001 (the SDK passes on whatever its transport raises)
            raise self.broken(error) from None

    async def state(self) -> JsonValue:
        if not (name := self._settings.state):
            return None
        if (result := await self._result(name, {})).is_error:
            why = one_line(self._for_model(name, result).text, 300)
            raise VoidError(f"the state of the tool server {self._settings} could not be read: {why}")
        text = self._keys.masked(json.dumps(value_of(result, is_wrapped=name in self.wrapped), ensure_ascii=False))
        with suppress(ValueError, RecursionError):
            return cast(JsonValue, storable(json.loads(text)))
        return text

    def broken(self, error: BaseException | None) -> VoidError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        self._log.seek(0)
        why = f"timed out after {self._settings.timeout:g} s" if isinstance(error, TimeoutError) else str(error)
        said = one_line(scrubbed(self._log.read()))[-400:]
        return VoidError(
            self._keys.masked(f"the tool server {self._settings} broke: {why or repr(error)}. {said}".strip())
        )
