"""Counting trials. While some have neither passed nor failed, the rate is given as the least and the most it can be."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from casewright.base.text import counted, percent
from casewright.runs.results import Result
from casewright.runs.scores import by_case, pooled
from casewright.statistics.intervals import Interval, clustered_interval
from casewright.statistics.weighting import bounds, rate_span

TALLY_HEADER = ("rate", "95% interval", "passed", "failed", "ungraded", "void")


@dataclass(frozen=True)
class Tally:
    trials: int
    """Those that were made."""
    passed: int
    failed: int
    ungraded: int
    void: int
    judge_errors: int
    interval: Interval | None
    passed_without_skill: int = 0
    """Of the failed trials: those whose only fault is that the skill under test never loaded."""
    mean_score: float | None = None
    crashed: int = 0
    """Of the failed trials: the application's own crashes."""
    check_errors: int = 0
    missing: int = 0
    """Planned, and not yet made."""
    half_graded: int = 0
    """Of the ungraded trials: those that have passed some lines, and wait for the rest."""
    unreadable: int = 0
    """Of the failed trials: those from whose reply no answer could be read."""

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Tally":
        return Outcomes().add(results).tally()

    @property
    def pass_rate(self) -> float | None:
        """Of the trials that passed or failed."""
        return None if self.hides_passes else pooled(self.passed, self.failed)

    @property
    def hides_passes(self) -> bool:
        """One line decides a failure and a pass takes them all, so what is decided so far is mostly the failures."""
        return self.half_graded > self.passed

    @property
    def open(self) -> int:
        """How many trials may yet pass or fail."""
        return self.ungraded + self.void + self.missing

    @property
    def bounds(self) -> Interval:
        """The least and the most that the rate can still become."""
        planned = self.trials + self.missing
        return (self.passed / planned, (self.passed + self.open) / planned) if planned else (0.0, 1.0)

    @property
    def rate(self) -> str:
        """Where there is room for one figure."""
        return bounds(self.bounds) if self.open or self.pass_rate is None else percent(self.pass_rate)

    @property
    def span(self) -> str:
        """The interval that goes with `rate`."""
        return rate_span(self.interval) if self.interval and not self.open else ""

    def score_beside_rate(self, places: int = 0) -> str:
        """The mean score, unless it would read the same as the pass rate, or that is not settled."""
        if self.open or self.mean_score is None or self.pass_rate is None:
            return ""
        return "" if (score := percent(self.mean_score, places)) == percent(self.pass_rate, places) else score

    def shortfall(self, min_pass: float | None) -> str | None:
        """An ungraded trial has not passed, so it cannot help to clear the bar."""
        if not min_pass or (least := self.bounds[0]) >= min_pass:
            return None
        places = next((places for places in range(1, 9) if round(least, places + 2) < min_pass), 9)
        rest = f" With the {self.open:,} that are not graded, it could reach {percent(self.bounds[1], 1)}."
        told = f"{percent(least, places)} of all trials passed, which is below --min-pass {min_pass:g}."
        return told + rest * bool(self.open)

    @property
    def failure_kinds(self) -> str:
        """The failures that are not wrong answers."""
        return _listed({"crashed": self.crashed, "unreadable": self.unreadable})

    @property
    def cells(self) -> list[object]:
        """For a table under `TALLY_HEADER`."""
        rate = self.rate + (f" (mean score {score})" if (score := self.score_beside_rate()) else "")
        failed = f"{self.failed:,} ({self.failure_kinds})" if self.failure_kinds else self.failed
        return [rate, self.span, self.passed, failed, self.ungraded, self.void]

    def __str__(self) -> str:
        rate = "no pass rate"
        if self.open:
            least, most = (percent(end, 1) for end in self.bounds)
            rate = f"at least {least} and at most {most}, with {counted(self.open, 'trial')} open"
        if self.pass_rate is not None and not self.open:
            rate = f"{percent(self.pass_rate, 1)} ({self.span})"
            rate += f" · mean score {score}" if (score := self.score_beside_rate(1)) else ""
        kinds = _listed(
            {
                "crashed": self.crashed,
                "with no readable answer": self.unreadable,
                "only because the skill never loaded": self.passed_without_skill,
            }
        )
        others = _listed(
            {
                "ungraded": self.ungraded,
                "void": self.void,
                "not yet made": self.missing,
                "with a judge error": self.judge_errors,
                "with a check's error": self.check_errors,
            }
        )
        counts = f"{self.passed:,} passed, {self.failed:,} failed{kinds and f' ({kinds})'}{others and f', {others}'}"
        return f"{rate} · {counts}"

    def to_json(self) -> dict[str, Any]:
        rates = {"pass_rate": self.pass_rate, "least": self.bounds[0], "most": self.bounds[1]}
        return vars(self) | rates | {"interval": self.interval and list(self.interval)}


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def errors_of(result: Result) -> dict[str, str]:
    """Why it could not be graded, by grader."""
    return {name: one.error for name, one in result.gradings.items() if one.error} if result.grading_error else {}


def is_crash(result: Result) -> bool:
    return result.crashed and result.outcome == "failed"


def is_unreadable(result: Result) -> bool:
    """A person who has graded the line has read its answer."""
    if result.outcome != "failed" or result.crashed:
        return False
    return any(grade.unreadable and line not in result.personal for line, grade in result.automatic.items())


def is_half_graded(result: Result) -> bool:
    return result.outcome == "ungraded" and 0 < len(result.marks) < len(result.case.lines)


def case_bounds(trials: Sequence[Result], planned: int) -> Interval:
    """The least and the most that one case's rate can still become."""
    outcomes, planned = Counter(one.outcome for one in trials), max(planned, len(trials))
    return outcomes["passed"] / planned, (planned - outcomes["failed"]) / planned


class Outcomes:
    """Adds up trials, given whole cases at a time."""

    def __init__(self) -> None:
        self.passes: Counter[tuple[int, int]] = Counter()
        """How many cases had that many passes in that many decided trials."""
        self._counts: Counter[str] = Counter()
        self._scores: list[list[float]] = []
        self._weights: list[float] = []

    def add(self, results: Sequence[Result], missing: int = 0) -> Self:
        cases = defaultdict(list)
        self._counts["missing"] += missing
        for result in results:
            self._counts[outcome := result.outcome] += 1
            for grader in errors_of(result):
                self._counts[grader] += 1
            if outcome != "passed":
                self._counts["crashed"] += is_crash(result)
                self._counts["unreadable"] += is_unreadable(result)
                self._counts["half graded"] += is_half_graded(result)
                self._counts["skill missed"] += result.passed_without_skill
            if outcome in ("passed", "failed"):
                cases[result.case.id, result.weights.case].append((outcome == "passed", result.score))
        for (_, weight), decided in cases.items():
            self.passes[sum(passed for passed, _ in decided), len(decided)] += 1
            self._scores.append([score for _, score in decided])
            self._weights.append(weight)
        return self

    def __iadd__(self, other: Self) -> Self:
        self.passes += other.passes
        self._counts += other._counts
        self._scores += other._scores
        self._weights += other._weights
        return self

    def tally(self) -> Tally:
        passed, failed, ungraded, void = (self._counts[one] for one in ("passed", "failed", "ungraded", "void"))
        is_fair = bool(self._scores) and self._counts["half graded"] <= passed
        return Tally(
            *(passed + failed + ungraded + void, passed, failed, ungraded, void),
            judge_errors=self._counts["judge"],
            interval=clustered_interval(sorted(self.passes.elements())) if is_fair else None,
            passed_without_skill=self._counts["skill missed"],
            mean_score=round(by_case(self._scores, self._weights), 4) if is_fair else None,
            crashed=self._counts["crashed"],
            unreadable=self._counts["unreadable"],
            check_errors=self._counts["checks"],
            missing=self._counts["missing"],
            half_graded=self._counts["half graded"],
        )
