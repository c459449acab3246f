"""`registry.jsonl`: a row for each version that was measured, as Prompt Rail keeps it, and where the loop stands."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from casewright.base.text import counted, percent
from casewright.files.formats.documents import json_line
from casewright.files.formats.models import Record
from casewright.files.storage.files import read_bytes, write_atomic
from casewright.gate.moves import Moves
from casewright.gate.tuning import ERROR_BUDGET, ErrorBudget
from casewright.prompts.suites.suite import PromptSuite

FILE = "registry.jsonl"
RECORDED = {"KEEP": "KEPT", "REVERT": "REVERTED", "OVERFIT": "OVERFIT", "INCONCLUSIVE": "INCONCLUSIVE"}
ROUNDS_TO_BE_STUCK = 2
ROUNDS_TO_GIVE_UP = 5
BASELINE_TRIALS = 2
"""The fewest that can show which cases flip."""
MANY_LOOKS = 10
BREAK_THE_LOOP = (
    "Read the raw outputs again: is the failure what you took it for?",
    "Check the suite: is a case wrong, or does it reward memorising? Fix that by itself, and baseline again.",
    "Check the runner: the model, its settings, and what it is really sent.",
    "Try one structural rewrite in place of another small edit.",
    "If nothing moves, the model may be the limit. Say so, and stop.",
)


def run_file_name(version: str, split: str) -> str:
    return f"runs/{version}.{split}.json"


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
    trials: int | None = None
    """A baseline's, of each case."""
    moves: Moves | None = None
    event: Literal["reveal", "deliver"] | None = None
    """Such a row repeats the best version's, so that Prompt Rail reads it as nothing new."""

    @property
    def train(self) -> float | None:
        return self.aggregate_score if self.train_score is None else self.train_score

    @property
    def verdict(self) -> str:
        """The decision in the gate's own word, where the file has Prompt Rail's."""
        return next((said for said, stored in RECORDED.items() if stored == self.decision), self.decision)

    def run_file_of(self, split: str) -> str:
        return (self.model_extra or {}).get(f"{split}_run") or run_file_name(self.version, split)


@dataclass(frozen=True)
class VersionRegistry:
    path: Path
    rows: list[RegistryRow]
    damaged: dict[int, bytes]
    """Lines that cannot be read, by number. One torn line must not lock the history away."""

    @classmethod
    def read(cls, folder: Path) -> "VersionRegistry":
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

    def root_of(self, row: RegistryRow) -> RegistryRow:
        """The version that it descends from, across any new baselines."""
        for earlier in reversed(self.versions):
            if earlier.version == (row.parent or row.version):
                row = earlier
        return row

    @property
    def error_budget(self) -> ErrorBudget:
        """A baseline starts a tuning."""
        return ErrorBudget(len(self.era[1:]))

    @property
    def holdout_looks(self) -> int:
        return sum(row.test_score is not None for row in self.versions)

    @property
    def test_use(self) -> str:
        """What the looks at test were for."""
        looks = [row.decision == "BASELINE" for row in self.versions if row.test_score is not None]
        baselines = "the baseline" if sum(looks) == 1 else counted(sum(looks), "baseline")
        return f"{baselines} and {counted(edits, 'edit')}" if (edits := looks.count(False)) else baselines

    def kept_harm(self) -> Iterator[str]:
        """Of each edit since the baseline that was kept although it broke cases."""
        for row in self.era:
            if row.decision == "KEPT" and (moves := row.moves) and (moves.broken or (moves.test and moves.test.broken)):
                yield f"{row.version} was kept for its net gain. {moves.told()}"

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


class TuningState:
    def __init__(self, best: RegistryRow, registry: VersionRegistry, suite: PromptSuite, test_seen: int) -> None:
        self.test_seen = test_seen
        self.best, self.holdout_looks = best, registry.holdout_looks
        self.error_budget = registry.error_budget
        self.revealed = any(row.event for row in registry.rows)
        self.decisions = [row.decision for row in registry.era]
        self.unkept = len(list(takewhile(lambda one: one not in ("KEPT", "BASELINE"), reversed(self.decisions))))
        train, test = best.train or 0, best.test_score or 0
        self.thresholds = (
            f"{percent(suite.threshold_of('train'))} on train, {percent(suite.threshold_of('test'))} on test"
        )
        self.clears_thresholds = train >= suite.threshold_of("train") and test >= suite.threshold_of("test")

    @property
    def converged(self) -> bool:
        at_the_top = self.clears_thresholds and (self.unkept >= 1 or self.best.train == 1)
        return at_the_top or self.unkept >= ROUNDS_TO_GIVE_UP

    def advice(self) -> Iterator[str]:
        if self.clears_thresholds and self.decisions[-1] == "BASELINE":
            yield "Both splits already pass, so the suite is probably too lax. Tighten it, and baseline again."
        elif self.converged and self.clears_thresholds:
            cleared = f"{self.best.version} clears both thresholds of suite.yaml ({self.thresholds})"
            yield f"Converged: {cleared}, and there is no more to gain. Deliver it."
        elif self.converged:
            short = f"Converged short of the thresholds of suite.yaml ({self.thresholds})"
            yield f"{short}: {self.unkept} rounds kept nothing. The model may be the limit."
        elif self.decisions[-1] == "OVERFIT":
            yield "The next hypothesis must abstract a rule, not add cases."
        if self.unkept >= ROUNDS_TO_BE_STUCK and not self.clears_thresholds:
            yield f"{self.unkept} rounds in a row kept nothing. To break the loop, in order:"
            yield from (f"  {number}. {step}" for number, step in enumerate(BREAK_THE_LOOP, 1))
        if self.revealed:
            yield "The test cases have been revealed, so their scores no longer show how well a prompt generalises."
        elif self.holdout_looks >= MANY_LOOKS:
            yield f"Test has been measured {self.holdout_looks} times, and each reveals a little. Draw new test cases."

    def to_json(self) -> dict[str, Any]:
        facts = {"best": self.best.version, "converged": self.converged, "holdout_looks": self.holdout_looks}
        facts |= {
            "error_budget": {
                "whole": ERROR_BUDGET,
                "spent": self.error_budget.spent,
                "rounds": self.error_budget.rounds,
            }
        }
        return facts | {"revealed": self.revealed, "test_seen": self.test_seen, "advice": list(self.advice())}
