"""What every source of tools gives a trial."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import JsonValue

from casewright.targets.protocol import ToolDefinition


@dataclass(frozen=True)
class ToolResult:
    text: str
    failed: bool = False


class Tools(Protocol):
    """One trial's own. A tool that fails gives a result; `VoidError` means that the source itself broke."""

    @property
    def definitions(self) -> Sequence[ToolDefinition]: ...

    async def call(self, name: str, arguments: dict[str, Any]) -> ToolResult: ...

    async def state(self) -> JsonValue:
        """What the source's `state` setting names, as the trial left it."""
