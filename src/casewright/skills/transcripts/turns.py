"""A session as turns: what a person asked, and what the agent then did."""

from dataclasses import dataclass, field
from pathlib import Path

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
    tokens: int = 0
    interrupted: bool = False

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

    def begin(self, prompt: str | None) -> None:
        self.turns.append(Turn(prompt and prompt[:MAX_KEPT]))

    def did(self, kind: str, subject: object) -> Call:
        self.turns[-1].calls.append(call := Call(kind, str(subject)[:MAX_KEPT]))
        return call
