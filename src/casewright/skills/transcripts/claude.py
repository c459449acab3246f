"""Claude Code's transcripts."""

import re
from typing import Any

from casewright.conversations.skill_loads import bare_name
from casewright.skills.transcripts.turns import AgentSession, Call

PASSED_OVER = ("summary", "progress", "file-history-snapshot", "file-history-delta", "attribution-snapshot")
_KINDS = {"Bash": "run", "PowerShell": "run", "Read": "read", "Skill": "load"}
_KINDS |= dict.fromkeys(("Edit", "Write", "MultiEdit", "NotebookEdit"), "edit")
_WRAPPER = re.compile(r"\s*<(ide_opened_file|ide_selection|system-reminder)>.*?</\1>", re.DOTALL)
_COMMAND = re.compile(r"<command-name>(.*?)</command-name>")
_NOISE = ("<", "Stop hook feedback:", "Caveat: The messages below")


class ClaudeReader:
    def __init__(self, session: AgentSession) -> None:
        self._session = session
        self._pending: dict[str, Call] = {}
        self._message: object = None
        self._command: str | None = None

    def read(self, record: dict[str, Any]) -> None:
        session, kind = self._session, record.get("type")
        if record.get("isSidechain"):
            return
        if kind == "assistant":
            self._assistant(record["message"])
        elif kind == "user":
            session.project = session.project or record.get("cwd", "")
            self._user(record)
        elif kind == "attachment":
            attachment = record["attachment"]
            if attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
                self._typed(_text(attachment["prompt"]))
        elif kind == "system":
            if record.get("subtype") == "compact_boundary":
                session.begin(None)
        elif kind not in PASSED_OVER and not _is_bookkeeping(record):
            session.unknown += 1

    def _assistant(self, message: dict[str, Any]) -> None:
        self._command = None
        if (usage := message.get("usage")) and message.get("id") != self._message:  # Each block repeats the usage.
            self._message = message.get("id")
            counted = ("input_tokens", "cache_creation_input_tokens", "output_tokens")
            self._session.turns[-1].tokens += sum(usage.get(key) or 0 for key in counted)
        for block in message["content"] if isinstance(message["content"], list) else ():
            if block["type"] == "tool_use":
                given, kind = block.get("input") or {}, _KINDS.get(block["name"], "other")
                subject = given.get("skill") or given.get("command") or given.get("file_path") or block["name"]
                self._pending[block.get("id")] = self._session.did(
                    kind, bare_name(subject) if kind == "load" else subject
                )

    def _user(self, record: dict[str, Any]) -> None:
        content = record["message"]["content"]
        results = [block for block in content if block["type"] == "tool_result"] if isinstance(content, list) else []
        for block in results:
            if call := self._pending.pop(block.get("tool_use_id"), None):
                call.failed, call.result_size = bool(block.get("is_error")), len(_text(block.get("content")))
                call.denied = "toolDenialKind" in record
        if results or record.get("sourceToolUseID"):
            return
        if record.get("isMeta") and self._command and not _text(content).startswith("<local-command"):
            self._session.turns[-1].invoked = self._command  # A built-in command has no text to expand into.
        elif record.get("isCompactSummary") or (record.get("isMeta") and not self._session.turns[-1].calls):
            self._session.begin(None)
        elif not record.get("isMeta") and record.get("promptSource") != "system":
            self._typed(_text(content))

    def _typed(self, text: str) -> None:
        while wrapper := _WRAPPER.match(text):
            text = text[wrapper.end() :]
        text, self._command = text.strip(), None
        if text.startswith("[Request interrupted"):
            self._session.turns[-1].interrupted = True
        elif text.startswith("<command-") and (command := _COMMAND.search(text)):
            self._session.begin(None)
            self._command = bare_name(command[1])
        elif text and not text.startswith(_NOISE):
            self._session.begin(text)


def _is_bookkeeping(record: dict[str, Any]) -> bool:
    """About the session, and no link in its conversation. Releases keep adding such kinds, so they are not listed."""
    return "sessionId" in record and "parentUuid" not in record


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(block["text"] for block in content if block.get("type") == "text")
    return content or ""
