"""`registry.jsonl`: a row for each version that was measured, as Prompt Rail keeps it."""

from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from casewright.base.formats.documents import json_line
from casewright.base.formats.models import Record
from casewright.base.storage.files import read_bytes, write_atomic

FILE = "registry.jsonl"
RECORDED = {"KEEP": "KEPT", "REVERT": "REVERTED", "OVERFIT": "OVERFIT", "INCONCLUSIVE": "INCONCLUSIVE"}


class RegistryRow(Record):
    version: str
    timestamp: str = ""
    parent: str | None = None
    hypothesis: str | None = None
    decision: str
    decision_reason: str | None = None
    aggregate_score: float | None = None
    suite_hash: str | None = None
    prompt_file: str | None = None
    train_score: float | None = None
    test_score: float | None = None
    # Ours.
    freeze: str | None = None
    prompt_hash: str | None = None
    calls: int | None = None
    event: Literal["reveal", "deliver"] | None = None
    """Such a row repeats the best version's, so that Prompt Rail reads it as nothing new."""

    @property
    def train(self) -> float | None:
        return self.aggregate_score if self.train_score is None else self.train_score


@dataclass(frozen=True)
class Registry:
    path: Path
    rows: list[RegistryRow]
    damaged: dict[int, bytes]
    """Lines that cannot be read, by number. One torn line must not lock the history away."""

    @classmethod
    def read(cls, folder: Path) -> "Registry":
        path, rows, damaged = folder / FILE, [], {}
        for number, line in enumerate(_lines(path), 1):
            try:
                rows += [RegistryRow.model_validate_json(line)] if line.strip() else []
            except ValidationError:
                damaged[number] = line
        return cls(path, rows, damaged)

    @property
    def versions(self) -> list[RegistryRow]:
        return [row for row in self.rows if not row.event]

    @property
    def era(self) -> list[RegistryRow]:
        """The latest baseline and what followed it. Scores from before it are on another scale."""
        rows = self.versions
        starts = [position for position, row in enumerate(rows) if row.decision == "BASELINE"]
        return rows[starts[-1] :] if starts else []

    @property
    def best(self) -> RegistryRow | None:
        """The last version kept. One that a gate found overfit is never best, whatever was recorded later."""
        overfit = {row.version for row in self.era if row.decision == "OVERFIT"}
        latest = {row.version: row for row in self.era}
        kept = [row for row in self.era if row.decision == "KEPT" and latest[row.version] is row]
        return next((row for row in reversed(kept) if row.version not in overfit), self.era[0] if self.era else None)

    @property
    def unkept_streak(self) -> int:
        return len(list(takewhile(lambda row: row.decision not in ("KEPT", "BASELINE"), reversed(self.era))))

    @property
    def holdout_looks(self) -> int:
        return sum(row.test_score is not None for row in self.versions)

    @property
    def is_revealed(self) -> bool:
        return any(row.event for row in self.rows)

    @property
    def warnings(self) -> list[str]:
        return [
            f"{self.path}:{number} is damaged; the next write moves it to {FILE}.damaged" for number in self.damaged
        ]

    def append(self, row: dict[str, Any]) -> None:
        """The caller holds the workdir's lock."""
        if self.damaged:
            aside = self.path.with_name(f"{FILE}.damaged")
            write_atomic(aside, b"".join(line + b"\n" for line in [*_lines(aside), *self.damaged.values()]))
        sound = [line + b"\n" for number, line in enumerate(_lines(self.path), 1) if number not in self.damaged]
        stamp = datetime.now().astimezone().isoformat(timespec="seconds")
        write_atomic(self.path, b"".join(sound) + json_line(row | {"timestamp": stamp}))


def _lines(path: Path) -> list[bytes]:
    return read_bytes(path, optional=True).removeprefix(b"\xef\xbb\xbf").splitlines()
