"""A target as a Prompt Rail runner, so that its scripts can run a suite that we wrote."""

from typing import Any

from pydantic import Field

from casewright.base.conversation import Message
from casewright.base.errors import UnfinishedError
from casewright.base.formats.models import Record, validated
from casewright.base.project import ProjectFolder
from casewright.runs.engine.caller import ask_once
from casewright.targets.protocol import Request


class _RunnerInput(Record):
    prompt: str
    case: str = "case"
    vars: dict[str, Any] = Field(default_factory=dict)


def relay(project: ProjectFolder, target: str, document: Any) -> str:
    given = validated(_RunnerInput.model_validate, document, "stdin")
    asked, messages = str(given.vars.get("input", "")), [Message(role="user", content=given.prompt)]
    if asked not in given.prompt:  # The prompt had no placeholder, so it is the system message.
        messages = [Message(role="system", content=given.prompt), Message(role="user", content=asked)]
    reply = ask_once(project, target, Request(messages, asked or given.prompt, given.case, given.vars))
    if reply.truncated:
        raise UnfinishedError("the reply was cut short", remedy="Raise the target's token limit.")
    return reply.output
