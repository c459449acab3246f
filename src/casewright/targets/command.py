"""A program as a target: one process for each call."""

from pathlib import Path

from pydantic import ValidationError

from casewright.base.conversation import Conversation, transcript
from casewright.base.errors import UsageError
from casewright.base.formats.documents import json_line
from casewright.base.inputs import media_of
from casewright.base.processes import find_program, run_process
from casewright.base.settings import CommandSettings
from casewright.targets.agents import read_claude, read_codex
from casewright.targets.outputs import read_json_output, read_text_output
from casewright.targets.protocol import Request, Target, VoidError

READERS = {"text": read_text_output, "json": read_json_output, "claude-stream": read_claude, "codex-stream": read_codex}


class CommandTarget(Target):
    def __init__(self, settings: CommandSettings, folder: Path) -> None:
        self._settings = settings
        self._folder = folder
        self._command = [find_program(settings.words[0], folder), *settings.words[1:]]

    def admit(self, request: Request) -> None:
        if self._settings.stdin == "text" and (media := media_of(request.input)):
            cause = f'has a media part ({media[0].kind}), which a command with stdin = "text" cannot take'
            raise UsageError(cause, place=request.case, remedy='Use stdin = "json", or leave the case out.')

    async def call(self, request: Request) -> Conversation:
        as_text = self._settings.stdin == "text"
        stdin = transcript(request.messages).encode() if as_text else json_line(request.to_json())
        try:
            finished = await run_process(
                self._command, folder=self._folder, stdin=stdin, timeout=self._settings.timeout
            )
        except OSError as error:
            raise VoidError(f"could not be started: {error.strerror}") from None
        form = self._settings.output
        try:
            return READERS[form](finished)
        except (LookupError, TypeError, AttributeError, ValidationError):
            raise VoidError(finished.failure or f"printed something that is not in the format {form}") from None
