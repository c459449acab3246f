"""A program as a target: one process for each call."""

import shlex
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from casewright.base.conversation import Conversation, transcript
from casewright.base.errors import UsageError
from casewright.base.formats.documents import json_line
from casewright.base.functions import module_files
from casewright.base.inputs import media_of
from casewright.base.processes import find_program, run_process
from casewright.targets.agents import read_claude, read_codex, storable
from casewright.targets.protocol import Request, Target, TargetSettings, VoidError
from casewright.targets.replies import read_json_output, read_text_output

OutputForm = Literal["text", "json", "claude-stream", "codex-stream"]
READERS = {"text": read_text_output, "json": read_json_output, "claude-stream": read_claude, "codex-stream": read_codex}


class CommandSettings(TargetSettings):
    kind: Literal["command"]
    command: Annotated[tuple[str, ...], Field(min_length=1)]
    stdin: Literal["json", "text"] = "json"
    output: OutputForm = "text"
    model: str | None = None
    effort: str | None = None

    @model_validator(mode="after")
    def _uses_what_it_gives(self) -> Self:
        for name in ("model", "effort"):
            if any(f"{{{name}}}" in word for word in self.command) != bool(getattr(self, name)):
                raise ValueError(f"needs both {name} and {{{name}}} in its command, or neither")
        return self

    @property
    def words(self) -> list[str]:
        return [
            word.replace("{model}", self.model or "").replace("{effort}", self.effort or "") for word in self.command
        ]

    def open(self, folder: Path) -> Target:
        return CommandTarget(self, folder)

    def named_files(self) -> Iterator[str]:
        """Each argument, the value of a `--flag=value`, and the source of a module that `-m` names."""
        yield from (name for word in self.command for name in (word, word.partition("=")[2]) if name)
        yield from (name for flag, word in pairwise(self.command) if flag == "-m" for name in module_files(word))

    def __str__(self) -> str:
        return shlex.join(self.words)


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
            reply = READERS[form](finished)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise VoidError(finished.failure or f"printed something that is not in the format {form}") from None
        return reply.replace(steps=tuple(storable(step, self._folder) for step in reply.steps))
