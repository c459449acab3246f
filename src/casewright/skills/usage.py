"""What agents' sessions, and a journal of their mistakes, show of how skills are used."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from statistics import median
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.text import one_line
from casewright.conversations.masks import Mask
from casewright.dataset.exchange.dialects.dialect import Row
from casewright.files import git
from casewright.files.formats.documents import json_line
from casewright.files.storage.files import read_text, write_atomic
from casewright.skills import wording
from casewright.skills.skill import Skill
from casewright.skills.transcripts.turns import AgentSession, Turn

_ENTRY_NAME = re.compile(r"\d{4}-\d\d-\d\d-.*\.md")
_PATTERN = re.compile(r"^\W*(?:PATTERN|ПАТТЕРН)\W*?[:：]\**(.*?)(?=^\W*[A-ZА-Я]{3,}\W*:|\Z)", re.MULTILINE | re.DOTALL)

PER_SIDE = 10
LONGEST_PROMPT = 400
FEWEST_STEMS = 3
_NOT_WORDING = re.compile(r"\w+://\S+|@\S+|\S*[/\\]\S+")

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

SHOWN, LOADS_EXPORTED = 5, 12
HEAVY_READ = 20_000
_LOOKUP = re.compile(r"\s--help\b|\bfind\b.*\s-i?name\b|(^|[;&|]\s*)which\s")


def _usual_mask() -> Mask:
    return Mask(None, {})


@dataclass(frozen=True)
class Mistake:
    """One dated file of the journal. A review deletes it, and git still has it."""

    name: str
    text: str
    is_open: bool

    def names(self, skill: str) -> bool:
        """In backticks, as the start of a path, or as "the … skill". A bare word could be anything."""
        name = re.escape(skill)
        return bool(
            re.search(rf"(?i)`/?{name}`|(?<![\w-]){name}/\w|\bthe {name} skill|\b(скилл?|навык)\w* {name}\b", self.text)
        )

    @property
    def pattern(self) -> str:
        return _usual_mask().text(one_line(found[1])) if (found := _PATTERN.search(self.text)) else ""


def read_journal(place: Path | str | None) -> list[Mistake]:
    """Newest first."""
    if not place:
        return []
    folder = Path(place)
    past = {name: data.decode("utf-8-sig", "replace") for name, data in git.files_ever_in(folder).items()}
    if not (past or folder.is_dir()):
        raise UsageError("is not a mistakes journal", place=folder, remedy="Name a folder of YYYY-MM-DD-gist.md files.")
    present = {path.name: read_text(path) for path in folder.glob("*.md")}
    entries = (
        Mistake(name, text, name in present) for name, text in (past | present).items() if _ENTRY_NAME.fullmatch(name)
    )
    return sorted(entries, key=lambda one: one.name, reverse=True)


@dataclass
class MinedQueries:
    """Trigger queries as people really typed them, by their text with case and spacing folded, oldest first."""

    skill: Skill
    mask: Mask = field(default_factory=_usual_mask)
    routed: dict[str, str] = field(default_factory=dict)
    near_misses: dict[str, tuple[tuple[float, int], str, str]] = field(default_factory=dict)
    """With each one's overlap, and the skill that took it."""

    def add(self, session: AgentSession) -> None:
        for turn in session.turns:
            first = turn.calls[0] if turn.calls and not turn.invoked else None
            if not (first and first.kind == "load" and (first.denied or not first.failed) and turn.prompt):
                continue
            prompt = one_line(turn.prompt)
            names_it = re.search(rf"(?<![\w-]){re.escape(first.subject)}(?![\w-])", prompt, re.IGNORECASE | re.ASCII)
            if names_it or len(prompt) > LONGEST_PROMPT or prompt.startswith("/"):
                continue
            if first.subject == self.skill.name:
                self.routed.setdefault(prompt.casefold(), prompt)
            elif (
                len(wording.stems(words := _NOT_WORDING.sub("", prompt))) >= FEWEST_STEMS
                and ((score := wording.overlap(self.skill.description, words))[0])
            ):
                self.near_misses.setdefault(prompt.casefold(), (score, prompt, first.subject))

    @property
    def positives(self) -> list[str]:
        return list(dict.fromkeys(map(self.mask.text, list(self.routed.values())[: -PER_SIDE - 1 : -1])))

    @property
    def negatives(self) -> list[tuple[str, str]]:
        """Each prompt with the skill that took it, nearest first. One that went both ways is a positive."""
        missed = sorted((one for key, one in self.near_misses.items() if key not in self.routed), reverse=True)
        return [(self.mask.text(prompt), taker) for _, prompt, taker in missed[:PER_SIDE]]

    def queries(self) -> list[Row]:
        rows = [{"query": prompt, "should_trigger": True} for prompt in self.positives]
        return rows + [
            {"query": prompt, "should_trigger": False, "category": f"went to {to}"} for prompt, to in self.negatives
        ]


@lru_cache(4096)  # Agents repeat their commands.
def _scripts_run(command: str) -> list[str]:
    return _RUN.findall(_QUOTED_PROSE.sub("", command.replace("\\", "/"))) if "." in command else []


def _identity(path: str) -> str:
    return "/".join([part for part in path.split("/") if part not in ("", ".")][-2:])


@dataclass
class Occurrences:
    sessions: int = 0
    turns: int = 0
    prompts: list[str] = field(default_factory=list)
    projects: list[str] = field(default_factory=list)
    _last: object = None

    def add(self, session: AgentSession, turn: Turn, mask: Mask) -> None:
        self.turns += 1
        self.sessions += self._last != session.file
        self._last = session.file
        for kept, text in ((self.prompts, turn.prompt), (self.projects, session.project)):
            if text and len(kept) < PROMPTS_KEPT and (shown := one_line(mask.text(text), 200)) not in kept:
                kept.append(shown)

    def to_json(self) -> dict[str, Any]:
        sizes = {"sessions": self.sessions, "turns": self.turns}
        return sizes | {"prompts": self.prompts[:PROMPTS], "projects": self.projects}


class Discovery:
    """Where the work goes across all sessions: which skill to fix, and which to write."""

    def __init__(self, mask: Mask | None = None) -> None:
        self._mask = mask or _usual_mask()
        self.unloaded: dict[str, Occurrences] = defaultdict(Occurrences)
        """Skills whose scripts ran though the skill had not been loaded."""
        self._recurring: dict[tuple[str, str], Occurrences] = defaultdict(Occurrences)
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
            scripts = {script for call in turn.calls if call.kind == "run" for script in _scripts_run(call.subject)}
            for owner in {found[1] for script in scripts if (found := _IN_A_SKILL.search(script))} - loaded - worked_on:
                self.unloaded[owner].add(session, turn, self._mask)
            if not loaded:
                work = [("script", one) for one in scripts if not _IN_A_SKILL.search(one)]
                work += [("document", path) for path in paths if path.lower().endswith(DOCUMENT_SUFFIXES)]
                for key in {(kind, _identity(path)) for kind, path in work if not _NOT_WORK.search(path)}:
                    self._recurring[key].add(session, turn, self._mask)
        self._skills |= loaded

    def to_json(self, journal: Sequence[Mistake], known: Collection[str]) -> dict[str, Any]:
        def busiest(rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
            return sorted(rows, key=lambda row: (-row["sessions"], -row["turns"], str(row)))[:ROWS]

        # A script that was ever edited is being developed, not used.
        recurring = (
            {"kind": kind, "name": self._mask.text(name), **occurrences.to_json()}
            for (kind, name), occurrences in self._recurring.items()
            if occurrences.sessions >= FEWEST_SESSIONS and not (kind == "script" and name in self._edited)
        )
        mistakes: list[dict[str, Any]] = [
            {"skill": name, "entries": len(own), "open": sum(one.is_open for one in own)}
            for name in sorted({*known, *self._skills, *self.unloaded})
            if (own := [one for one in journal if one.names(name)])
        ]
        return {
            "unloaded": busiest(
                {"skill": name, **occurrences.to_json()} for name, occurrences in self.unloaded.items()
            ),
            "recurring": busiest(recurring),
            "mistakes": sorted(mistakes, key=lambda row: -row["entries"]),
        }


@dataclass
class LoadedWork:
    """What the agent did between loading the skill and the person's next message."""

    skill: str
    mask: Mask = field(default_factory=_usual_mask)
    tokens: list[int] = field(default_factory=list)
    interruptions: int = 0
    rereads: int = 0
    sessions_with: Counter[tuple[str, str]] = field(default_factory=Counter)
    latest: deque[Turn] = field(default_factory=lambda: deque(maxlen=LOADS_EXPORTED))

    def add(self, session: AgentSession) -> None:
        name, seen = self.skill, set()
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
                seen |= {(kind, one_line(self.mask.text(call.subject), 120)) for kind in kinds if kinds[kind]}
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
        write_atomic(path, b"".join(json_line(_masked_turn(turn, self.mask)) for turn in self.latest))


def _masked_turn(turn: Turn, mask: Mask) -> dict[str, Any]:
    calls = [{"kind": one.kind, "subject": mask.text(one.subject), "failed": one.failed} for one in turn.calls]
    prompt = turn.prompt and mask.text(turn.prompt)
    return {"prompt": prompt, "calls": calls, "tokens": turn.tokens, "interrupted": turn.interrupted}
