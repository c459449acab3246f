"""All that is known about one skill without paying for anything."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.formats.documents import json_line
from casewright.base.storage.files import write_atomic
from casewright.base.text import one_line
from casewright.skills.config import LintConfig
from casewright.skills.discovery import FEWEST_SESSIONS, Discovery
from casewright.skills.lint import lint
from casewright.skills.mined import Mined
from casewright.skills.mistakes import Mistake
from casewright.skills.skill import Skill
from casewright.skills.transcripts.secrets import masked
from casewright.skills.transcripts.turns import AgentSession, Turn

SHOWN, LOADS_EXPORTED = 5, 12
HEAVY_READ = 20_000
_LOOKUP = re.compile(r"\s--help\b|\bfind\b.*\s-i?name\b|(^|[;&|]\s*)which\s")
PAID = {
    "casewright skill trigger": "whether the description routes its queries",
    "casewright skill runtime": "whether the skill helps",
    "casewright skill tune": "a better description, kept only on evidence",
}


@dataclass
class LoadedWork:
    """What the agent did between loading the skill and the person's next message."""

    tokens: list[int] = field(default_factory=list)
    interruptions: int = 0
    rereads: int = 0
    sessions_with: Counter[tuple[str, str]] = field(default_factory=Counter)
    latest: deque[Turn] = field(default_factory=lambda: deque(maxlen=LOADS_EXPORTED))

    def add(self, name: str, session: AgentSession) -> None:
        seen = set()
        for turn in (turn for turn in session.turns if name in turn.loads):
            start = next((n + 1 for n, call in enumerate(turn.calls) if (call.kind, call.subject) == ("load", name)), 0)
            calls = turn.calls[start:]
            reads = [call.subject for call in calls if call.kind == "read"]
            self.tokens.append(turn.tokens)
            self.interruptions += turn.interrupted
            self.rereads += len(reads) - len(set(reads))
            self.latest.append(turn)
            for call in calls:
                kinds = {
                    "lookups": call.kind == "run" and _LOOKUP.search(call.subject),
                    "heavy_reads": call.result_size >= HEAVY_READ,
                    "failed_calls": call.failed,
                }
                seen |= {(kind, one_line(masked(call.subject), 120)) for kind, holds in kinds.items() if holds}
        self.sessions_with.update(seen)

    def to_json(self) -> dict[str, Any]:
        recurring: dict[str, dict[str, int]] = {"lookups": {}, "heavy_reads": {}, "failed_calls": {}}
        for (kind, subject), sessions in self.sessions_with.most_common():
            if sessions >= FEWEST_SESSIONS and len(recurring[kind]) < SHOWN:
                recurring[kind][subject] = sessions
        totals = {"loads": len(self.tokens), "median_tokens": median(self.tokens) if self.tokens else None}
        return totals | {"rereads": self.rereads, "interruptions": self.interruptions} | recurring

    def export(self, path: Path) -> None:
        """The latest loads as JSONL, for a judge or a person to read."""
        if path.exists():
            raise UsageError("already exists", place=path, remedy="Name another folder.")
        rows = (
            {
                "prompt": turn.prompt and masked(turn.prompt),
                "calls": [
                    {"kind": one.kind, "subject": masked(one.subject), "failed": one.failed} for one in turn.calls
                ],
                "tokens": turn.tokens,
                "interrupted": turn.interrupted,
            }
            for turn in self.latest
        )
        write_atomic(path, b"".join(map(json_line, rows)))


def advise(
    skill: Skill, config: LintConfig, sessions: Iterable[AgentSession], journal: Sequence[Mistake]
) -> tuple[dict[str, Any], LoadedWork]:
    mined, discovery, work = Mined(skill), Discovery(), LoadedWork()
    for session in sessions:
        mined.add(session)
        discovery.add(session)
        work.add(skill.name, session)
    advice = {
        "skill": skill.name,
        "findings": [finding.to_json() for finding in lint([skill], config)],
        "routed": mined.positives[:SHOWN],
        "won_by_neighbours": [{"prompt": prompt, "skill": taker} for prompt, taker in mined.negatives[:SHOWN]],
        "ran_unloaded": discovery.unloaded[skill.name].prompts,
        "work": work.to_json(),
        "patterns": [
            {"entry": one.name, "pattern": one.pattern, "open": one.is_open} for one in journal if one.names(skill.name)
        ],
        "paid": PAID,
    }
    return advice, work
