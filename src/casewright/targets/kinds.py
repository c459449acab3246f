"""From a target's settings to the target."""

import threading
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from casewright.base.settings import CommandSettings, HttpSettings, PythonSettings, TargetSettings
from casewright.targets.command import CommandTarget
from casewright.targets.functions import FunctionTarget
from casewright.targets.models.anthropic import AnthropicTarget
from casewright.targets.models.openai import OpenAITarget
from casewright.targets.protocol import Target


def open_target(settings: TargetSettings, folder: Path) -> Target:
    """Checks what can be checked without a call, and runs none of the user's code. Its paths start in `folder`."""
    if isinstance(settings, CommandSettings):
        return CommandTarget(settings, folder)
    if isinstance(settings, PythonSettings):
        return FunctionTarget(settings, folder)
    return (OpenAITarget if settings.kind == "openai" else AnthropicTarget)(settings, folder)


def warm_up(targets: Iterable[TargetSettings]) -> None:
    """Import aiohttp while the caller reads its cases. Half of that is loading certificates, on another core."""
    if any(isinstance(settings, HttpSettings) for settings in targets):
        threading.Thread(target=import_module, args=["casewright.targets.models.endpoint"]).start()
