"""Telling from an agent's tool calls which skills it loaded."""

import re
from collections.abc import Iterable

from casewright.conversations.conversation import Conversation, ToolCall
from casewright.files.formats.documents import as_text

SKILL_FILE = re.compile(r"skills[/\\](?:\.system[/\\])?([\w.-]+)[/\\]SKILL\.md")
_READS = re.compile(r"\b(cat|sed -n|head|less|bat|nl|Get-Content|type)\b")


def bare_name(skill: object) -> str:
    """Without a plugin's prefix, or a command's slash."""
    return str(skill).strip().lstrip("/").rpartition(":")[2]


def skill_read_by(command: str) -> str | None:
    return found[1] if _READS.search(command) and (found := SKILL_FILE.search(command)) else None


def skills_loaded(reply: Conversation) -> list[str]:
    """Anywhere in the run, in order. A load that failed is none."""
    return _skills_in(call for call in reply.tool_calls if not call.failed)


def skills_chosen(reply: Conversation) -> list[str]:
    """Those that it was denied too: Claude Code asks permission for a skill that has `allowed-tools`."""
    return _skills_in(call for call in reply.tool_calls if call.denied or not call.failed)


def _skills_in(calls: Iterable[ToolCall]) -> list[str]:
    names = []
    for call in calls:
        given = call.input if isinstance(call.input, dict) else {}
        if call.name.lower() == "skill":
            names.append(bare_name(given.get("skill") or given.get("name") or given.get("command")))
        elif call.name == "Read" and (found := SKILL_FILE.search(as_text(given.get("file_path")))):
            names.append(found[1])
        elif name := skill_read_by(as_text(given.get("command"))):
            names.append(name)
    return names
