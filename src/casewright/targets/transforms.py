"""Passing a target's output through a command of the user's, before it is stored and graded."""

from collections.abc import Sequence
from pathlib import Path

from casewright.conversations.conversation import Conversation
from casewright.files.formats.documents import json_line
from casewright.sandbox.launcher import Launcher
from casewright.targets.protocol import Request, VoidError
from casewright.targets.replies import read_json_output

SECONDS = 60


class Transform:
    def __init__(self, command: Sequence[str], folder: Path) -> None:
        self._command, self._launcher = command, Launcher(True, folder)
        self._launcher.admit(command)

    async def applied(self, reply: Conversation, request: Request) -> Conversation:
        stdin = json_line(request.to_json() | {"output": reply.output})
        try:
            finished = await self._launcher.run(self._command, stdin=stdin, timeout=SECONDS)
            return reply.replace(output=read_json_output(finished, request.messages).output)
        except OSError as error:
            raise VoidError(f"its transform could not be started: {error.strerror}", reply.usage) from None
        except VoidError as error:
            raise type(error)(f"its transform: {error}", reply.usage) from None
