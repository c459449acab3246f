"""A program as a target: one process for each call."""

import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from casewright.base.errors import UsageError
from casewright.conversations.conversation import Conversation, transcript
from casewright.conversations.inputs import media_of
from casewright.files.formats.documents import json_line
from casewright.programs.named_files import files_declared, names_in_command
from casewright.sandbox.launcher import Launcher, new_scratch
from casewright.sandbox.settings import AgentKind, Sandbox, for_agent, table_of
from casewright.targets.agents import read_claude, read_codex, storable
from casewright.targets.outages import failure_of_process
from casewright.targets.protocol import Reported, Request, Target, TargetSettings, VoidError
from casewright.targets.replies import read_json_output, read_text_output
from casewright.targets.tracing.processes import ProcessTracing

OutputForm = Literal["text", "json", "claude-stream", "codex-stream"]
READERS = {"text": read_text_output, "claude-stream": read_claude, "codex-stream": read_codex}
AGENTS: dict[str, AgentKind] = {"claude": "claude-code", "codex": "codex"}
"""By the name of its program, which also begins the name of its stream."""


class CommandSettings(TargetSettings):
    kind: Literal["command"]
    command: Annotated[tuple[str, ...], Field(min_length=1)]
    stdin: Literal["json", "chat", "text"] = "json"
    output: OutputForm = "text"
    model: str | None = None
    effort: str | None = None
    sandbox: Sandbox = False
    """A coding agent has one unless it is given false."""
    tracing: bool = True
    """It is given a trace context, and an address for its spans."""

    @model_validator(mode="before")
    @classmethod
    def _confines_an_agent(cls, given: Any) -> Any:
        if isinstance(given, dict) and "sandbox" not in given and (agent := _agent_of(given)):
            return given | {"sandbox": for_agent(agent)}
        return given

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

    @property
    def is_traced(self) -> bool:
        """A coding agent's stream tells it all."""
        return self.tracing and not _agent_of(vars(self))

    def in_folders(self, suites: Sandbox | None = None) -> Self:
        """As the agent of a skill's or a task's trials. Its own `sandbox` comes first, and then the suite's."""
        known = _agent_of(vars(self))
        usual = for_agent(known or "other")
        if "sandbox" in self.model_fields_set and self.sandbox is not usual:
            return self
        return self.replace(sandbox=usual if suites is None or (suites is True and known) else suites)

    def open(self, folder: Path) -> Target:
        return CommandTarget(self, folder)

    def setting_needed_for(self, part: Reported) -> str | None:
        if self.output != "text" or self.is_traced:
            return None
        return 'Set the target\'s output = "json", or a stream format.'

    def named_files(self) -> Iterator[str]:
        sandbox = table_of(self.sandbox)
        return names_in_command([*self.command, *(sandbox.wrapper if sandbox else ())])

    def __str__(self) -> str:
        return shlex.join(self.words)


def _agent_of(given: dict[str, Any]) -> AgentKind | None:
    match given.get("command"):
        case [str(program), *_] if Path(program).name in AGENTS:
            return AGENTS[Path(program).name]
    return AGENTS.get(str(given.get("output")).removesuffix("-stream"))


class CommandTarget(Target):
    def __init__(self, settings: CommandSettings, folder: Path) -> None:
        self._settings = settings
        declared = list(files_declared(settings.files, folder)) if settings.sandbox else []
        self._launcher = Launcher(settings.sandbox, folder, declared)
        self._launcher.admit(settings.words)
        self._conversations: dict[str, TemporaryDirectory[str]] = {}
        self._tracing = ProcessTracing(table_of(settings.sandbox)) if settings.is_traced else None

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
        if launcher.sandbox and request.has_dialogue and request.session:
            if request.session not in self._conversations:
                self._conversations[request.session] = new_scratch()
            launcher = replace(launcher, scratch=Path(self._conversations[request.session].name))
        started = time.perf_counter()
        try:
            with self._tracing.call(launcher) if self._tracing else nullcontext((None, launcher)) as (trace, launcher):
                finished = await launcher.run(
                    self._settings.words, stdin=stdin, timeout=timeout or self._settings.timeout, workspace=workspace
                )
        except OSError as error:
            raise VoidError(f"could not be started: {error.strerror}") from None
        form, seconds = self._settings.output, time.perf_counter() - started
        try:
            reply = read_json_output(finished, request.messages) if form == "json" else READERS[form](finished)
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
            raise failure_of_process(finished, f"printed something that is not in the format {form}") from None
        if trace and (trace.spans or trace.gaps):
            reply = ProcessTracing.joined(reply, trace, request.messages).replace(latency=seconds)
        return reply.replace(steps=tuple(storable(step, workspace or project) for step in reply.steps))

    async def close(self) -> None:
        if self._tracing:
            await self._tracing.close()
        while self._conversations:
            self._conversations.popitem()[1].cleanup()

    def _stdin(self, request: Request) -> bytes:
        """A program that was written for single replies may refuse keys that it does not know."""
        if self._settings.stdin == "text":
            return transcript(request.messages).encode()
        is_chat = self._settings.stdin == "chat" or request.has_dialogue
        return json_line(request.for_program() if is_chat else request.to_json())
