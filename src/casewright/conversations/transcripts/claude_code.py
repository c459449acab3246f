"""Claude Code's transcripts."""

import re
from typing import Any

from casewright.conversations.skill_loads import bare_name
from casewright.conversations.transcripts.events import TranscriptListener, TranscriptParser
from casewright.files.formats.documents import as_text

PASSED_OVER = ("summary", "progress", "file-history-snapshot", "file-history-delta", "attribution-snapshot")
_KINDS = {"Bash": "run", "PowerShell": "run", "Read": "read", "Skill": "load"}
_KINDS |= dict.fromkeys(("Edit", "Write", "MultiEdit", "NotebookEdit"), "edit")
_WRAPPERS = re.compile(r"(?:\s*<(ide_opened_file|ide_selection|system-reminder)>.*?(?:</\1>\s*|\Z))+", re.DOTALL)
_COMMAND_NAME = re.compile(r"<command-name>(.*?)</command-name>")
_COMMAND_WORDS = re.compile(r"<command-(?:name|args)>(.*?)</command-", re.DOTALL)
_NOTICES = ("<", "Stop hook feedback:", "Caveat: The messages below")


class ClaudeCodeParser(TranscriptParser):
    def __init__(self, listener: TranscriptListener) -> None:
        super().__init__(listener)
        self._seen: set[object] = set()
        self._command: str | None = None
        self._last_spoken: dict[str, Any] = {}
        self._model: Any = None

    @staticmethod
    def claims(record: dict[str, Any]) -> bool:
        marks = {"leafUuid", "snapshot", "sessionId", "parentUuid"}
        return "type" in record and "role" not in record and bool(record.keys() & marks)

    def facts(self) -> dict[str, Any]:
        return {key: self._last_spoken.get(key) for key in ("cwd", "gitBranch", "version")} | {"model": self._model}

    def read(self, record: dict[str, Any]) -> None:
        if record.get("isSidechain"):
            self.is_subagent = not self._last_spoken
            if record.get("uuid") not in self._seen:  # A fork begins with a copy of the conversation.
                self._to.overheard(record)
            return
        if key := record.get("uuid"):
            if key in self._seen:
                return
            self._seen.add(key)
        self.session = record.get("sessionId") or self.session
        if not self.started:
            self.started = record.get("timestamp")
        kind = record.get("type")
        if kind == "assistant":
            self._last_spoken, self.is_subagent = record, False
            self._assistant(record, record["message"])
        elif kind == "user":
            self._last_spoken, self.is_subagent = record, False
            self._user(record, record["message"]["content"])
        elif kind == "attachment":
            attachment = record["attachment"]
            if attachment.get("type") == "queued_command":
                self._prompt(attachment["prompt"], is_typed=attachment.get("commandMode", "prompt") == "prompt")
        elif kind == "system":
            if record.get("subtype") == "compact_boundary":
                self._to.compacted()
        elif kind not in PASSED_OVER and not _is_bookkeeping(record):
            self.unknown += 1

    def _assistant(self, record: dict[str, Any], message: dict[str, Any]) -> None:
        """Each block of an answer is a record of its own, and repeats the answer's usage."""
        self._command, content = None, message["content"]
        if record.get("isApiErrorMessage"):
            self._to.failed(text_in(content))
            return
        key = message.get("id") or object()
        self._to.answered(key, [{"type": "text", "text": content}] if isinstance(content, str) else content)
        if "usage" in message:
            self._to.used(key, message["usage"])
        self._model = message.get("model") or self._model

    def _user(self, record: dict[str, Any], content: Any) -> None:
        if not self.project:
            self.project = record.get("cwd", "")
        if isinstance(content, list):
            for block in content:
                if "tool_use_id" in block:
                    self._to.returned(_unwrapped(content) if len(content) > 1 else content, "toolDenialKind" in record)
                    if isinstance(about := record.get("toolUseResult"), dict) and about.get("agentId"):
                        self._to.delegated(block["tool_use_id"], str(about["agentId"]))
                    return
        is_from_tool = record.get("sourceToolUseID")
        if record.get("isCompactSummary"):
            self._to.compacted()
        elif not record.get("isMeta"):
            if parent := record.get("parentUuid"):
                self._to.branched(parent)
            self._prompt(content, is_typed=not is_from_tool and record.get("promptSource") != "system")
        elif is_from_tool:
            return
        elif self._command and not text_in(content).startswith("<local-command"):
            self._to.invoked(self._command)  # A built-in command has no text to expand into.
        else:
            self._to.injected()

    def _prompt(self, content: Any, *, is_typed: bool) -> None:
        content = _unwrapped(content)
        text, self._command = text_in(content).strip(), None if is_typed else self._command
        if text.startswith("<command-"):
            self._to.commanded(" ".join(_COMMAND_WORDS.findall(text)).strip())
            self._command = bare_name(name[1]) if (name := _COMMAND_NAME.search(text)) else None
        elif text.startswith("<local-command-"):
            if text.startswith("<local-command-std"):
                self._to.command_was_local()
        elif content:
            self._to.said(content)
            if text.startswith("[Request interrupted"):
                self._to.interrupted()
            elif is_typed and text and not text.startswith(_NOTICES):
                self._to.typed(text)


def action_of(call: dict[str, Any]) -> tuple[str, object]:
    """What a `tool_use` block does (load, run, edit, read or other), and to what."""
    given, kind = call.get("input") or {}, _KINDS.get(call["name"], "other")
    subject = given.get("skill") or given.get("command") or given.get("file_path") or call["name"]
    return kind, bare_name(subject) if kind == "load" else subject


def text_in(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(block["text"] for block in content if "text" in block)
    return as_text(content or "")


def _unwrapped(content: Any) -> Any:
    """Without what the program puts before a person's words, such as the file that is open."""
    if isinstance(content, str):
        return content[found.end() :] if (found := _WRAPPERS.match(content)) else content
    blocks = (one | {"text": _unwrapped(one["text"])} if one.get("type") == "text" else one for one in content)
    return [one for one in blocks if one.get("text") != ""]


def _is_bookkeeping(record: dict[str, Any]) -> bool:
    """About the session, and no link in its conversation. Releases keep adding such kinds, so they are not listed."""
    return "sessionId" in record and "parentUuid" not in record
