"""From a source's settings to the source."""

from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Protocol

from casewright.targets.tools.objects import PythonTools
from casewright.targets.tools.protocol import Tools
from casewright.targets.tools.settings import PythonToolSettings, ToolSettings


class ToolSource(Protocol):
    def opened(self) -> AbstractAsyncContextManager[Tools]:
        """For one trial."""


def open_source(settings: ToolSettings, folder: Path) -> ToolSource:
    if isinstance(settings, PythonToolSettings):
        return PythonTools(settings, folder)
    from casewright.targets.tools.servers import ServerTools  # The SDK takes a second to import.

    return ServerTools(settings, folder)
