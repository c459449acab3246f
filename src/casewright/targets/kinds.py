"""From a target's settings to the target."""

from pathlib import Path

from casewright.base.settings import CommandSettings, PythonSettings, TargetSettings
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
