"""Where the work goes across all sessions: which skill to fix, and which to write."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from casewright.base.text import one_line
from casewright.skills.mistakes import Mistake
from casewright.skills.transcripts.secrets import masked
from casewright.skills.transcripts.turns import AgentSession, Turn

ROWS, PROMPTS, FEWEST_SESSIONS = 8, 3, 2
PROMPTS_KEPT = 5
DOCUMENT_SUFFIXES = (".md", ".txt", ".rst", ".csv", ".tsv", ".tex", ".docx", ".xlsx", ".org", ".adoc")
_IN_A_SKILL = re.compile(
    r"(?:\.(?:claude|agents|codex|dsh)/(?:\S*/)?skills|\$\{?CLAUDE_PLUGIN_ROOT\}?/skills)/([\w.-]+)/"
)
_NOT_WORK = re.compile(r"(^|/)(\.claude|\.codex|\.agents|tmp|temp)/|(^|/)(MEMORY|CLAUDE|AGENTS)\.md$", re.IGNORECASE)
# A script is run when it starts a command, by itself or after an interpreter. One that is only mentioned is not.
_RUN = re.compile(
    r"""(?:^|[;&|(])\s*(?:\w+=\S*\s+)*"""
    r"""(?:(?:uv run|\S*python[\d.]*|py|bash|sh|node|ruby|pwsh|tsx|bun)\s+(?:-[a-bd-ln-zA-Z]\s+)*)*"""
    r"""["']?([^\s"';&|()]+\.(?:py|sh|bash|ps1|js|mjs|ts|rb))(?![\w.])""",
    re.MULTILINE,
)
_QUOTED_PROSE = re.compile(r"""(["'])(?=[^"']*\s)[^"']*\1|<<-?\s*['"]?(\w+).*?^\2$""", re.DOTALL | re.MULTILINE)


@lru_cache(4096)
def scripts_run(command: str) -> list[str]:
    return _RUN.findall(_QUOTED_PROSE.sub("", command.replace("\\", "/"))) if "." in command else []


def _identity(path: str) -> str:
    return "/".join([part for part in path.split("/") if part not in ("", ".")][-2:])


@dataclass
class Sightings:
    sessions: int = 0
    turns: int = 0
    prompts: list[str] = field(default_factory=list)
    projects: list[str] = field(default_factory=list)
    _last: object = None

    def add(self, session: AgentSession, turn: Turn) -> None:
        self.turns += 1
        self.sessions += self._last != session.file
        self._last = session.file
        for kept, text in ((self.prompts, turn.prompt), (self.projects, session.project)):
            if text and len(kept) < PROMPTS_KEPT and (shown := one_line(masked(text), 200)) not in kept:
                kept.append(shown)

    def to_json(self) -> dict[str, Any]:
        return {
            "sessions": self.sessions,
            "turns": self.turns,
            "prompts": self.prompts[:PROMPTS],
            "projects": self.projects,
        }


class Discovery:
    def __init__(self) -> None:
        self.unloaded: dict[str, Sightings] = defaultdict(Sightings)
        """Skills whose scripts ran though the skill had not been loaded."""
        self._recurring: dict[tuple[str, str], Sightings] = defaultdict(Sightings)
        self._edited: set[str] = set()
        self._skills: set[str] = set()

    def add(self, session: AgentSession) -> None:
        edits = [
            [call.subject.replace("\\", "/") for call in turn.calls if call.kind == "edit"] for turn in session.turns
        ]
        self._edited |= {_identity(path) for paths in edits for path in paths}
        worked_on = {found[1] for paths in edits for path in paths if (found := _IN_A_SKILL.search(path))}
        loaded: set[str] = set()
        for turn, paths in zip(session.turns, edits, strict=True):
            loaded.update(turn.loads)
            scripts = {script for call in turn.calls if call.kind == "run" for script in scripts_run(call.subject)}
            for owner in {found[1] for script in scripts if (found := _IN_A_SKILL.search(script))} - loaded - worked_on:
                self.unloaded[owner].add(session, turn)
            if not loaded:
                work = [("script", one) for one in scripts if not _IN_A_SKILL.search(one)]
                work += [("document", path) for path in paths if path.lower().endswith(DOCUMENT_SUFFIXES)]
                for key in {(kind, _identity(path)) for kind, path in work if not _NOT_WORK.search(path)}:
                    self._recurring[key].add(session, turn)
        self._skills |= loaded

    def to_json(self, journal: Sequence[Mistake], known: Collection[str]) -> dict[str, Any]:
        def busiest(rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
            return sorted(rows, key=lambda row: (-row["sessions"], -row["turns"], str(row)))[:ROWS]

        # A script that was ever edited is being developed, not used.
        recurring = (
            {"kind": kind, "name": name, **sightings.to_json()}
            for (kind, name), sightings in self._recurring.items()
            if sightings.sessions >= FEWEST_SESSIONS and not (kind == "script" and name in self._edited)
        )
        named = {
            name: [one for one in journal if one.names(name)]
            for name in sorted({*known, *self._skills, *self.unloaded})
        }
        mistakes = [
            {"skill": name, "entries": len(own), "open": sum(one.is_open for one in own)}
            for name, own in named.items()
            if own
        ]
        return {
            "unloaded": busiest({"skill": name, **sightings.to_json()} for name, sightings in self.unloaded.items()),
            "recurring": busiest(recurring),
            "mistakes": sorted(mistakes, key=lambda row: -len(named[str(row["skill"])])),
        }


def discover(sessions: Iterable[AgentSession], journal: Sequence[Mistake], known: Collection[str]) -> dict[str, Any]:
    found = Discovery()
    for session in sessions:
        found.add(session)
    return found.to_json(journal, known)
