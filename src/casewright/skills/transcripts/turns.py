"""A session as turns: what a person asked, and what the agent then did."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from casewright.conversations.transcripts.claude_code import action_of, text_in
from casewright.conversations.transcripts.codex import actions_of
from casewright.conversations.transcripts.events import TranscriptListener
from casewright.conversations.usage import recorded_usage

MAX_KEPT = 2000


@dataclass(slots=True)
class Call:
    kind: str
    """load, run, edit, read or other."""
    subject: str
    """The skill, the command or the file."""
    failed: bool = False
    denied: bool = False
    """It failed for want of permission, so the agent's choice still stands."""
    result_size: int = 0


@dataclass(slots=True)
class Turn:
    prompt: str | None
    """None when nobody typed one: after a command, a compaction or injected text."""
    invoked: str | None = None
    """A skill that the person named as a command."""
    calls: list[Call] = field(default_factory=list)
    counts: dict[object, Any] = field(default_factory=dict)
    """Each response's usage, as it was written. Few turns are ever asked for their tokens."""
    interrupted: bool = False

    @property
    def tokens(self) -> int:
        """Without the input that was read from the cache."""
        usages = filter(None, map(recorded_usage, self.counts.values()))
        return sum(one.input_tokens - one.cached_input_tokens + one.output_tokens for one in usages)

    @property
    def loads(self) -> list[str]:
        loaded = [call.subject for call in self.calls if call.kind == "load" and not call.failed]
        return [self.invoked, *loaded] if self.invoked else loaded


@dataclass
class AgentSession:
    file: Path
    project: str = ""
    turns: list[Turn] = field(default_factory=lambda: [Turn(None)])
    is_subagent: bool = False
    unknown: int = 0
    """Records of a kind that we do not know."""


class TurnListener(TranscriptListener):
    def __init__(self, session: AgentSession) -> None:
        self._turns = session.turns
        self._pending: dict[object, Call] = {}

    def typed(self, text: str) -> None:
        self._turns.append(Turn(text[:MAX_KEPT]))

    def commanded(self, text: str) -> None:
        self._turns.append(Turn(None))

    def compacted(self) -> None:
        self._turns.append(Turn(None))

    def injected(self) -> None:
        if not self._turns[-1].calls:  # What follows may be an answer to that text, and not to the prompt.
            self._turns.append(Turn(None))

    def invoked(self, skill: str) -> None:
        self._turns[-1].invoked = skill

    def interrupted(self) -> None:
        self._turns[-1].interrupted = True

    def used(self, key: object, counts: Any) -> None:
        self._turns[-1].counts[key] = counts

    def answered(self, key: object, blocks: list[dict[str, Any]]) -> None:
        for block in blocks:
            if block["type"] == "tool_use":
                kind, subject = action_of(block)
                self._pending[block.get("id")] = self._did(kind, subject)

    def produced(self, item: dict[str, Any]) -> None:
        if item.get("type") in ("function_call", "custom_tool_call"):
            calls = [self._did(*action) for action in actions_of(item)]
            self._pending |= {item.get("call_id"): call for call in calls[:1]}

    def returned(self, blocks: list[dict[str, Any]], is_denied: bool) -> None:
        for block in blocks:
            if "tool_use_id" in block and (call := self._pending.pop(block["tool_use_id"], None)):
                said = block.get("content")
                call.failed, call.denied = bool(block.get("is_error")), is_denied
                call.result_size = len(said if isinstance(said, str) else text_in(said))

    def _did(self, kind: str, subject: object) -> Call:
        self._turns[-1].calls.append(call := Call(kind, str(subject)[:MAX_KEPT]))
        return call
