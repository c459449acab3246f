"""Names that every provider takes, for tools whose own have a dot, a slash or too many letters."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from casewright.conversations.conversation import Conversation, Message, ToolCall
from casewright.files.formats.documents import digest
from casewright.targets.protocol import Request

MAX_LENGTH, HASH_LENGTH = 64, 8
_FORBIDDEN = re.compile(r"[^A-Za-z0-9_-]")


class ToolAliases:
    """Only the provider sees an alias. The tools, the checks and the record know a tool by its own name."""

    def __init__(self, request: Request, in_params: Collection[str | None]) -> None:
        called = [call.name for message in request.messages for call in message.tool_calls]
        offered = [tool.name for tool in request.tools]
        taken = {*offered, *in_params}
        self._aliases: dict[str, str] = {}
        for name in dict.fromkeys([*offered, *called]):
            alias = _FORBIDDEN.sub("_", name)
            if (alias != name or len(name) > MAX_LENGTH) and name not in in_params:
                if alias in taken or len(alias) > MAX_LENGTH:
                    alias = f"{alias[: MAX_LENGTH - HASH_LENGTH - 1]}_{digest(name)[:HASH_LENGTH]}"
                self._aliases[name] = alias
                taken.add(alias)

    def request(self, request: Request) -> Request:
        if not self._aliases:
            return request
        tools = [tool.replace(name=self._aliases.get(tool.name, tool.name)) for tool in request.tools]
        return replace(request, tools=tools, messages=_in_messages(request.messages, self._aliases))

    def body(self, body: dict[str, Any]) -> dict[str, Any]:
        """The parameters may name a tool that the model must call."""
        return body | {"tool_choice": self._in_choice(body["tool_choice"])} if "tool_choice" in body else body

    def _in_choice(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._in_choice(one) for key, one in value.items()}
        if isinstance(value, list):
            return list(map(self._in_choice, value))
        return self._aliases.get(value, value)

    def reply(self, reply: Conversation) -> Conversation:
        if not self._aliases:
            return reply
        names = {alias: name for name, alias in self._aliases.items()}
        steps = tuple(_in_messages(reply.steps, names))
        return reply.replace(tool_calls=_in_calls(reply.tool_calls, names), steps=steps)


def _in_calls(calls: Sequence[ToolCall], names: Mapping[str, str]) -> tuple[ToolCall, ...]:
    return tuple(call.replace(name=names.get(call.name, call.name)) for call in calls)


def _in_messages(messages: Sequence[Message], names: Mapping[str, str]) -> list[Message]:
    return [one.replace(tool_calls=_in_calls(one.tool_calls, names)) for one in messages]
