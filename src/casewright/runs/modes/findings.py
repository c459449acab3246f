"""What detectors found in a run or a batch, and each trial's chance of being looked at.

`findings.jsonl` is apart from the grades, so that looking for a mode changes no verdict.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Literal

from casewright.conversations.conversation import Usage
from casewright.dataset.store.lock import SECONDS_TO_WAIT
from casewright.files.formats.jsonl import read_appended
from casewright.files.formats.models import ScrubbedRecord
from casewright.files.storage.locks import locked
from casewright.runs.modes.definitions import FailureMode
from casewright.runs.records import StoredRun
from casewright.runs.rows import Grading
from casewright.statistics.strata import Stratum

FINDINGS, COUNTS, LINE = "findings.jsonl", "counts.jsonl", "r1"


class Finding(ScrubbedRecord):
    """One detector's word on one attempt, or else a draw: the chance of being looked at that some attempts had."""

    fingerprint: str
    """The detector's."""
    judge: str | None = None
    """The fingerprint of the judge's arm. A check has none."""
    attempt: str | None = None
    found: bool | None = None
    """None where the detector could not tell, and then `reason` says why."""
    reason: str = ""
    step: int | None = None
    at: str | None = None
    usage: Usage | None = None
    cost: float | None = None
    chance: float | None = None
    """Of `attempt`, or of each of `attempts`, whether or not it was picked. An attempt's highest holds."""
    attempts: tuple[str, ...] = ()

    @classmethod
    def of(cls, grading: Grading, **fields: Any) -> "Finding":
        """From a grading of the detector alone."""
        grade = next(iter(grading.lines.values()), None)
        return cls(
            fingerprint=grading.fingerprint,
            judge=grading.judge,
            attempt=grading.attempt,
            found=not grade.passed if grade else None,
            reason=grade.reason if grade else grading.error or "",
            step=grade.step if grade else None,
            usage=grading.usage,
            cost=grading.cost,
        ).replace(**fields)

    @property
    def by(self) -> Literal["judge", "check"]:
        return "judge" if self.judge else "check"


@dataclass
class Findings:
    """Of one detector and one judge in one run, by attempt."""

    said: dict[str, Finding] = field(default_factory=dict)
    chances: dict[str, float] = field(default_factory=dict)
    sampled: set[str] = field(default_factory=set)
    """Those looked at in a draw that was recorded. A process that was killed leaves others, which enter no rate."""

    def add(self, row: Finding) -> None:
        if row.attempt:
            self.said[row.attempt] = row
        if row.chance is not None:
            for attempt in (row.attempt,) if row.attempt else row.attempts:
                self.chances[attempt] = max(row.chance, self.chances.get(attempt, 0))
                if attempt in self.said:
                    self.sampled.add(attempt)

    def found(self, attempt: str) -> bool | None:
        return self.said[attempt].found if attempt in self.said else None


def strata_in(findings: Findings, attempts: Iterable[str]) -> list[Stratum]:
    """The attempts must not have been chosen by what was found in them."""
    members, answers = Counter[float](), Counter[tuple[float, bool | None]]()
    for attempt in attempts:
        members[chance := findings.chances.get(attempt, 0)] += 1
        if attempt in findings.sampled:
            answers[chance, findings.found(attempt)] += 1
    return [
        Stratum(chance, size, *(answers[chance, answer] for answer in (True, False, None)))
        for chance, size in members.items()
    ]


def read_findings(run: StoredRun, mode: FailureMode, judge: str | None = None) -> Findings:
    """Without a judge's fingerprint, they are those of the last judge to look for it here."""
    return findings_by_mode(run, {mode.name: mode}, judge)[mode.name]


def findings_by_mode(run: StoredRun, modes: Mapping[str, FailureMode], judge: str | None = None) -> dict[str, Findings]:
    """A judge that has decided nothing, as in an outage, does not displace one that has."""
    wanted = {name: mode.in_run(run.name).fingerprint or "" for name, mode in modes.items()}
    detectors, last = set(wanted.values()), dict[str, str | None]()
    groups: dict[tuple[str, str | None], Findings] = {}
    for row in stored_findings(run) if any(detectors) else ():
        if row.fingerprint in detectors:
            if (key := (row.fingerprint, row.judge)) not in groups:
                groups[key] = Findings()
            groups[key].add(row)
            if row.found is not None or row.fingerprint not in last:
                last[row.fingerprint] = row.judge
    return {name: groups.get((one, judge or last.get(one)), Findings()) for name, one in wanted.items()}


def writing_findings(run: StoredRun) -> AbstractContextManager[None]:
    return locked(run.folder / ".findings.lock", wait=SECONDS_TO_WAIT)


def stored_findings(run: StoredRun) -> Iterator[Finding]:
    """Oldest first."""
    yield from counted_findings(run)
    yield from (row for _, row in read_appended(run.folder / FINDINGS, Finding.model_validate_json))


def counted_findings(run: StoredRun) -> Iterator[Finding]:
    """Those of a `counts.jsonl`, which is no longer written, with the draws that must have led to them."""
    judged: dict[tuple[str, str | None], set[str]] = {}
    for _, grading in read_appended(run.folder / COUNTS, Grading.model_validate_json):
        judged.setdefault((grading.fingerprint, grading.judge), set()).add(grading.attempt)
        yield Finding.of(grading)
    numbers = random_numbers(run) if judged else {}
    for (detector, judge), attempts in judged.items():
        for chance, pool in _draws_behind(numbers, attempts):
            yield Finding(fingerprint=detector, judge=judge, chance=chance, attempts=pool)


def random_numbers(run: StoredRun) -> dict[str, float]:
    """Each present attempt's place in the run's one random order, from 0 up to 1, in the order of arrival."""
    attempts = {(row.case, row.trial): row.attempt for _, row in run.trials()}
    return {attempt: random_number(run, key) for key, attempt in attempts.items()}


def random_number(run: StoredRun, key: tuple[str, int]) -> float:
    return int.from_bytes(hashlib.sha256(f"{run.header.id}{key}".encode()).digest()[:6]) / 2**48


def _draws_behind(numbers: Mapping[str, float], judged: set[str]) -> Iterator[tuple[float, tuple[str, ...]]]:
    """Each count took a start of the random order of all that had arrived. What lies past that is an earlier one's."""
    pool, reached = list(numbers), -1.0
    while pool:
        chance = min((numbers[one] for one in pool if one not in judged), default=1.0)
        if chance > reached:
            yield (reached := chance), tuple(pool)
        else:
            pool.pop()  # It was judged just past a gap, as calls in flight are when a count stops.
        end = max((place for place, one in enumerate(pool, 1) if one in judged and numbers[one] > reached), default=0)
        while 0 < end < len(pool) and pool[end] in judged:
            end += 1
        del pool[end:]
