"""From a target's settings to the target."""

from pathlib import Path

from casewright.base.settings import TargetSettings
from casewright.targets.command import CommandTarget
from casewright.targets.protocol import Target


def open_target(settings: TargetSettings, folder: Path) -> Target:
    """Checks what can be checked without a call. `folder` is where its paths start."""
    return CommandTarget(settings, folder)
