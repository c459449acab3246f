"""A suite's `runner`: the script that passes a prompt to a model."""

from pathlib import Path
from typing import Any

from casewright.conversations.conversation import Conversation
from casewright.targets.command import CommandSettings, CommandTarget
from casewright.targets.protocol import CrashError, Request, Target, VoidError


class RunnerSettings(CommandSettings):
    def open(self, folder: Path) -> Target:
        return _Runner(self, folder)


class _Runner(CommandTarget):
    """It is no application. By its contract, a failure says that the model was not reached, which is never a score."""

    async def call(self, request: Request, *place: Any, **options: Any) -> Conversation:
        try:
            return await super().call(request, *place, **options)
        except CrashError as error:
            raise VoidError(str(error)) from None
