"""Files that are one conversation, a record at a time: Claude Code's and Codex's transcripts, and plain messages."""

from typing import Any

from casewright.conversations.conversation import Usage
from casewright.conversations.dialects import is_message
from casewright.conversations.payloads import messages_in
from casewright.conversations.spans.span import SESSIONS, Span
from casewright.conversations.transcripts.claude_code import ClaudeCodeParser
from casewright.conversations.transcripts.codex import CodexParser
from casewright.conversations.transcripts.events import TranscriptListener, TranscriptParser
from casewright.conversations.usage import recorded_usage
from casewright.conversations.values import first, label, present, seconds

SUBAGENT = "it is a sub-agent's transcript"


class _PlainParser(TranscriptParser):
    @staticmethod
    def claims(record: dict[str, Any]) -> bool:
        return is_message(record) and not first(record, *SESSIONS)

    def read(self, record: dict[str, Any]) -> None:
        self._to.produced(record)

    def facts(self) -> dict[str, Any]:
        return {}


PARSERS: dict[str, type[TranscriptParser]] = {
    "codex": CodexParser,
    "messages": _PlainParser,
    "claude-code": ClaudeCodeParser,
}


def transcript_format(record: dict[str, Any]) -> str | None:
    return next((name for name, parser in PARSERS.items() if parser.claims(record)), None)


class Transcript(TranscriptListener):
    def __init__(self, format_name: str) -> None:
        self.format = format_name
        self.parser = PARSERS[format_name](self)
        self._written: list[dict[str, Any]] = []
        self._answers: dict[object, dict[str, Any]] = {}
        self._prompts: dict[str, int] = {}
        self._counts: dict[object, Any] = {}
        self._error: str | None = None

    def said(self, content: Any) -> None:
        self._written.append({"role": "user", "content": content})

    def branched(self, parent: str) -> None:
        del self._written[self._prompts.setdefault(parent, len(self._written)) :]

    def commanded(self, text: str) -> None:
        self._written.append({"role": "user", "content": text, "is_command": True})

    def command_was_local(self) -> None:
        if self._written and self._written[-1].get("is_command"):
            self._written.pop()

    def answered(self, key: object, blocks: list[dict[str, Any]]) -> None:
        if key not in self._answers:
            self._written.append(self._answers.setdefault(key, {"role": "assistant", "content": []}))
        self._answers[key]["content"] += blocks

    def produced(self, item: dict[str, Any]) -> None:
        self._written.append(item)

    def returned(self, blocks: list[dict[str, Any]], is_denied: bool) -> None:
        self.said(blocks)

    def used(self, key: object, counts: Any) -> None:
        self._counts[key] = counts

    def failed(self, error: str | None) -> None:
        self._error = error

    def span(self) -> Span:
        parser = self.parser
        if not (messages := messages_in(self._written, "user")):
            raise ValueError(SUBAGENT if parser.is_subagent else "it holds no messages")
        counts = [parser.total_counts] if parser.total_counts else self._counts.values()
        usages = [usage for one in counts if (usage := recorded_usage(one))]
        return Span(
            kind="whole",
            format=self.format,
            trace=label(parser.session) or "",
            session=label(parser.session),
            start=seconds(parser.started),
            asked=messages,
            usage=Usage.total(usages) if usages else None,
            error=self._error,
            metadata=present(parser.facts()),
        )
