"""Agents' transcripts, read locally, a line at a time, and never written to."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pydantic_core

from casewright.base.errors import UsageError
from casewright.base.progress import Progress, unwatched
from casewright.base.text import counted
from casewright.conversations.transcripts.claude_code import ClaudeCodeParser
from casewright.conversations.transcripts.codex import CodexParser
from casewright.skills.transcripts.turns import AgentSession, TurnListener


def usual_folders() -> list[Path]:
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "projects"
    codex = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "sessions"
    return [folder for folder in (claude, codex) if folder.is_dir()]


@dataclass
class Transcripts:
    """Yields one session at a time, and counts what it passes over."""

    folders: Sequence[Path]
    progress: Progress = unwatched
    counts: dict[str, int] = field(default_factory=lambda: {"sessions": 0, "torn": 0, "unknown": 0})

    def __iter__(self) -> Iterator[AgentSession]:
        missing = [folder for folder in self.folders if not folder.is_dir()]
        if missing or not self.folders:
            remedy = "Name the folder that holds them with --history-dir."
            raise UsageError("there are no transcripts", place=missing[0] if missing else "", remedy=remedy)
        files = [file for folder in self.folders for file in sorted(folder.rglob("*.jsonl"))]
        files = [file for file in files if not (file.name.startswith("agent-") or "subagents" in file.parts[-4:])]
        for done, file in enumerate(sorted(files, key=lambda file: file.stat().st_mtime), 1):
            if not (session := self._read(file)).is_subagent:
                self.counts["sessions"] += 1
                self.counts["unknown"] += session.unknown
                yield session
            self.progress(done, len(files))

    def _read(self, file: Path) -> AgentSession:
        session = AgentSession(file)
        listener = TurnListener(session)
        claude, codex = ClaudeCodeParser(listener), CodexParser(listener)
        with file.open("rb", buffering=2**20) as lines:
            for line in lines:
                try:
                    record = pydantic_core.from_json(line.removeprefix(BOM_UTF8), cache_strings="keys")
                except ValueError:
                    self.counts["torn"] += not line.isspace()
                    continue
                try:
                    (codex if "payload" in record else claude).read(record)
                except (LookupError, TypeError, AttributeError, ValueError):
                    session.unknown += 1
        session.project, session.is_subagent = claude.project or codex.project, claude.is_subagent or codex.is_subagent
        session.unknown += claude.unknown + codex.unknown
        return session

    def __str__(self) -> str:
        torn, unknown = counted(self.counts["torn"], "damaged line"), counted(self.counts["unknown"], "unknown record")
        skipped = f", skipping {torn} and {unknown}" if self.counts["torn"] or self.counts["unknown"] else ""
        return f"Read {counted(self.counts['sessions'], 'session')}{skipped}."
