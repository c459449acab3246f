"""A program as a target: one process for each call."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from casewright.base.conversation import Conversation, transcript
from casewright.base.errors import UsageError
from casewright.base.formats.documents import json_line
from casewright.base.inputs import media_of
from casewright.base.named_files import files_declared, names_in_command
from casewright.base.sandbox.launcher import Launcher
from casewright.base.sandbox.settings import Sandbox, table_of
from casewright.targets.agents import read_claude, read_codex, storable
from casewright.targets.outages import failure_of_process
from casewright.targets.protocol import Reported, Request, Target, TargetSettings, VoidError
from casewright.targets.replies import read_json_output, read_text_output

OutputForm = Literal["text", "json", "claude-stream", "codex-stream"]
READERS = {"text": read_text_output, "json": read_json_output, "claude-stream": read_claude, "codex-stream": read_codex}


class CommandSettings(TargetSettings):
    kind: Literal["command"]
    command: Annotated[tuple[str, ...], Field(min_length=1)]
    stdin: Literal["json", "chat", "text"] = "json"
    output: OutputForm = "text"
    model: str | None = None
    effort: str | None = None
    sandbox: Sandbox = False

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

    def setting_needed_for(self, part: Reported) -> str | None:
        return 'Set the target\'s output = "json", or a stream format.' if self.output == "text" else None

    def named_files(self) -> Iterator[str]:
        sandbox = table_of(self.sandbox)
        return names_in_command([*self.command, *(sandbox.wrapper if sandbox else ())])

    def __str__(self) -> str:
        return shlex.join(self.words)


class CommandTarget(Target):
    def __init__(self, settings: CommandSettings, folder: Path) -> None:
        self._settings = settings
        declared = list(files_declared(settings.files, folder)) if settings.sandbox else []
        self._launcher = Launcher(settings.sandbox, folder, declared)
        self._launcher.admit(settings.words)

    def admit(self, request: Request) -> None:
        if self._settings.stdin == "text" and (media := media_of(request.input)):
            cause = f'has a media part ({media[0].kind}), which a command with stdin = "text" cannot take'
            raise UsageError(cause, place=request.case, remedy='Use stdin = "json", or leave the case out.')

    async def call(
        self, request: Request, workspace: Path | None = None, timeout: float | None = None, hide: Sequence[Path] = ()
    ) -> Conversation:
        stdin, project = self._stdin(request), self._launcher.project
        media = [project / one.location for one in media_of(request.input) if one.is_local]
        launcher = replace(self._launcher, read=[*self._launcher.read, *media], hide=hide)
        try:
            finished = await launcher.run(
                self._settings.words, stdin=stdin, timeout=timeout or self._settings.timeout, workspace=workspace
            )
        except OSError as error:
            raise VoidError(f"could not be started: {error.strerror}") from None
        form = self._settings.output
        try:
            reply = READERS[form](finished)
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
            raise failure_of_process(finished, f"printed something that is not in the format {form}") from None
        return reply.replace(steps=tuple(storable(step, workspace or project) for step in reply.steps))

    def _stdin(self, request: Request) -> bytes:
        """A program that was written for single replies may refuse keys that it does not know."""
        if self._settings.stdin == "text":
            return transcript(request.messages).encode()
        is_chat = self._settings.stdin == "chat" or request.has_dialogue
        return json_line(request.for_program() if is_chat else request.to_json())
