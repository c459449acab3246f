"""Files that are one conversation, a record at a time: Claude Code's and Codex's transcripts, and plain messages."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from casewright.conversations.conversation import Message, ToolCall, Usage, results_in
from casewright.conversations.delegation import asked_by, said_by, with_unseen_work, with_work
from casewright.conversations.dialects import is_message
from casewright.conversations.payloads import messages_in
from casewright.conversations.spans.span import SESSIONS, Span
from casewright.conversations.transcripts.claude_code import ClaudeCodeParser
from casewright.conversations.transcripts.codex import CodexParser
from casewright.conversations.transcripts.events import TranscriptListener, TranscriptParser
from casewright.conversations.usage import recorded_usage
from casewright.conversations.values import first, label, present, seconds, table

SUBAGENT = "it is a sub-agent's transcript, which is no conversation of its own"
_DELEGATING = {"claude-code": ("Task", "Agent"), "codex": ("spawn_agent",)}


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
        self._subagents: dict[object, Transcript] = {}
        self._chains: dict[object, object] = {}
        self._agent_of: dict[str | None, str] = {}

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

    def overheard(self, record: dict[str, Any]) -> None:
        """Early releases gave a sub-agent no id, so its first record stands for it."""
        key = record.get("agentId") or self._chains.get(record.get("parentUuid")) or record.get("uuid")
        self._chains[record.get("uuid") or object()] = key
        if key not in self._subagents:
            self._subagents[key] = Transcript(self.format)
            self._subagents[key]._agent_of = self._agent_of
        self._subagents[key].parser.read(record | {"isSidechain": False})

    def delegated(self, call: str, agent: str) -> None:
        self._agent_of[call] = agent

    def files_beside(self, path: Path) -> list[Path]:
        """Claude Code keeps each sub-agent's conversation in a file of its own."""
        if self.format != "claude-code" or self.parser.is_subagent:
            return []
        named = {f"agent-{agent}.jsonl" for agent in self._agent_of.values()}
        siblings = [file for file in path.parent.glob("agent-*.jsonl") if file.name in named] if named else []
        return sorted([*siblings, *(path.parent / path.stem / "subagents").rglob("agent-*.jsonl")])

    @property
    def is_idle_subagent(self) -> bool:
        """Such as one that warms a cache, which its session would not show either."""
        own = (one for agent in self._subagents.values() for one in messages_in(agent._written, "user"))
        is_claudes = self.format == "claude-code" and self.parser.is_subagent
        return is_claudes and not any(one.tool_calls for one in own)

    def used(self, key: object, counts: Any) -> None:
        self._counts[key] = counts

    def failed(self, error: str | None) -> None:
        self._error = error

    def _with_subagents(self, messages: list[Message]) -> list[Message]:
        """One that no call asked, such as the writer of a summary, is kept only if it used a tool."""
        threads = {key: messages_in(one._written, "user") for key, one in self._subagents.items()}
        waiting = {key: own for key, own in threads.items() if own}
        work: dict[str | None, list[Message]] = {}
        unseen: list[str | None] = []
        for call, has_failed in self._delegations([*messages, *(one for own in waiting.values() for one in own)]):
            asked = (key for key, own in waiting.items() if own[0].text == table(call.input).get("prompt"))
            key = self._agent_of.get(call.id) or next(asked, None)
            if key in waiting:
                work[call.id] = said_by(asked_by(call), waiting.pop(key))
            elif not (threads.get(key) or has_failed):
                unseen.append(call.id)
        undone = set(self._agent_of.values())  # The user went back to before their calls.
        strays = (own for key, own in waiting.items() if key not in undone and any(one.tool_calls for one in own))
        work[None] = said_by(asked_by(None), [one for own in strays for one in own])
        return with_unseen_work(with_work(messages, work), unseen)

    def _delegations(self, messages: list[Message]) -> Iterator[tuple[ToolCall, bool]]:
        calls = (call for one in messages for call in one.tool_calls)
        for call, result in zip(calls, results_in(messages), strict=True):
            if call.id in self._agent_of or call.name in _DELEGATING.get(self.format, ()):
                yield call, bool(result and result.failed and call.id not in self._agent_of)

    def span(self) -> Span:
        parser = self.parser
        if not (messages := messages_in(self._written, "user")):
            raise ValueError(SUBAGENT if parser.is_subagent else "it holds no messages")
        each = (counts for one in (self, *self._subagents.values()) for counts in one._counts.values())
        counts = [parser.total_counts] if parser.total_counts else each
        usages = [usage for one in counts if (usage := recorded_usage(one))]
        return Span(
            kind="whole",
            format=self.format,
            trace=label(parser.session) or "",
            session=label(parser.session),
            start=seconds(parser.started),
            asked=tuple(self._with_subagents(list(messages))),
            usage=Usage.total(usages) if usages else None,
            error=self._error,
            metadata=present(parser.facts()),
        )
