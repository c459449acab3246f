"""A detector's count of one failure mode, corrected by a person's grades."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import Any

from casewright.base.text import counted, percent
from casewright.results.figures.modes import by_case
from casewright.review.grades import Grade
from casewright.runs.modes.definitions import FailureMode
from casewright.runs.modes.findings import Findings, random_number, read_findings
from casewright.runs.records import StoredRun
from casewright.runs.results import Result, Results
from casewright.statistics.intervals import FEWEST_GRADES, Interval, corrected_estimate
from casewright.statistics.strata import StratifiedRate, stratified_rate
from casewright.statistics.weighting import rate_span
from casewright.traces.modes.rates import mode_rate, strata_of
from casewright.traces.modes.summary import ModeSummary, listed_name
from casewright.traces.reading.rows import Row
from casewright.traces.reading.trace import trace_name


def _tells(result: Result, mode: FailureMode) -> bool:
    """Whether a person gave it a verdict when they could have named the mode."""
    return bool(result.note and result.note.overall and result.note.at >= mode.added)


@dataclass(frozen=True)
class ModeCount:
    mode: FailureMode
    runs: Sequence[StoredRun]
    rows: Callable[[], Iterable[Row]]
    """In the random order."""
    graded: Mapping[tuple[str, str], Collection[str]]
    """The modes that a person saw, by the run and attempt of each trace that has their verdict."""
    adjusted: Callable[[StratifiedRate], StratifiedRate] = lambda rate: rate
    judge: str | None = None
    """Its fingerprint. Without one, the count is that of the last judge to look."""
    indexed: StratifiedRate | None = None
    """The rate, where it is known without reading every row."""

    @classmethod
    def of(cls, review: ModeSummary, mode: FailureMode) -> "ModeCount":
        graded = {(one.run.name, one.row.attempt): one.grade.modes for one in review.read if _tells(one.result, mode)}
        found = review.found
        return cls(mode, found.batches, partial(found.rows, "random"), graded, indexed=mode_rate(mode, found))

    @classmethod
    def in_run(cls, results: Results, mode: FailureMode) -> "ModeCount":
        """Of a run that is no batch. A void trial has nothing to look at."""
        run, trials = results.run, [one for one in results.trials if one.outcome != "void"]
        rows = [
            Row(
                run.name,
                trace_name(*one.key),
                one.attempt,
                None,
                {},
                None,
                None,
                False,
                None,
                random_number(run, one.key),
            )
            for one in trials
        ]
        rows.sort(key=attrgetter("chance"))
        graded = {(run.name, one.attempt): Grade.of(one).modes for one in trials if _tells(one, mode)}
        return cls(mode, [run], lambda: rows, graded, partial(by_case, results=results))

    def afresh(self, judge: str | None) -> "ModeCount":
        return replace(self, judge=judge, indexed=None)

    @cached_property
    def findings(self) -> dict[str, Findings]:
        return {run.name: read_findings(run, self.mode, self.judge) for run in self.runs}

    @cached_property
    def rate(self) -> StratifiedRate:
        return self.indexed or self.adjusted(stratified_rate(strata_of(self.rows(), self.findings)))

    @property
    def waiting(self) -> int:
        return self.rate.members - self.rate.total

    @property
    def by(self) -> str:
        return "check" if self.mode.check else "judge"

    @cached_property
    def checked(self) -> list[tuple[bool, bool]]:
        """What the detector and the person said, over the start of the random order that both have seen whole.

        To skip is to choose. Traces that the rate leaves out are left out here too.
        """
        pairs = []
        for row in self.rows() if self.graded else ():
            own = self.findings[row.batch]
            if not own.chances.get(row.attempt):
                continue
            if (row.batch, row.attempt) not in self.graded or row.attempt not in own.said:
                break
            if (seen := own.found(row.attempt)) is not None:
                pairs.append((seen, self.mode.name in self.graded[row.batch, row.attempt]))
        return pairs

    @property
    def corrected(self) -> tuple[float | None, Interval] | None:
        """With too few grades, it is only an interval."""
        rate = self.rate
        if rate.value is None or rate.known_interval is None or not self.checked:
            return None
        flagged, cleared = ([person for judge, person in self.checked if judge is said] for said in (True, False))
        value, interval = corrected_estimate(rate.value, rate.known_interval, flagged, cleared)
        return value if len(self.checked) >= FEWEST_GRADES else None, rate.widened(interval)

    def to_json(self) -> dict[str, Any]:
        rate, corrected = self.rate, self.corrected
        hits = (row for row in self.rows() if self.findings[row.batch].found(row.attempt))
        return {
            "by": self.by,
            "judged": rate.total,
            "errors": rate.unknown,
            "waiting": self.waiting,
            "uncovered": rate.uncovered,
            "count": rate.hits,
            "rate": rate.value,
            "interval": rate.interval,
            "corrected": corrected and {"rate": corrected[0], "interval": corrected[1], "graded": len(self.checked)},
            "traces": [listed_name(row.batch, row.name, self.runs) for row in hits],
        }

    def sentences(self) -> Iterator[str]:
        rate = self.rate
        if rate.total:
            seen = f"The {self.by} sees it in {rate.hits:,} of {counted(rate.total, 'trace')}"
            weighted = ". Weighted by each one's chance of being drawn" * (rate.value != rate.hits / rate.total)
            yield f"{seen}{weighted}: {rate}{'' if self.mode.check else ', model-labelled'}."
        if corrected := self.corrected:
            (value, interval), grades = corrected, counted(len(self.checked), "random grade")
            if value is None:
                yield f"With only {grades} to correct it, it may be {rate_span(interval)}."
            else:
                yield f"Corrected by {grades}: {percent(value)} ({rate_span(interval)})."
        elif rate.total and not self.mode.check:
            yield "To correct that, read some traces in the random order."
        if self.waiting:
            kind = "unknown answer" if self.mode.check else "judge error"
            errors = f", with {counted(rate.unknown, kind)}" if rate.unknown else ""
            yield f"Not yet counted: {counted(self.waiting, 'trace')}{errors}."
        if rate.total and rate.known_share < 1:
            share = percent(1 - rate.known_share)
            yield f"The rate leaves out the {share} that are unknown or were in no draw. The interval allows for them."
