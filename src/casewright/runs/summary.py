"""A run's totals. An error is never a score: voids and judge errors stand beside every rate."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from casewright.base.statistics import Interval, clustered_interval
from casewright.runs.results import Result, Results


@dataclass(frozen=True)
class Tally:
    trials: int
    passed: int
    failed: int
    ungraded: int
    void: int
    judge_errors: int
    interval: Interval | None

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Tally":
        by_case: dict[str, Counter[str]] = defaultdict(Counter)
        counts: Counter[str] = Counter()
        for result in results:
            outcome = result.outcome
            by_case[result.case.id][outcome] += 1
            counts[outcome] += 1
        interval = clustered_interval([(one["passed"], one["passed"] + one["failed"]) for one in by_case.values()])
        errors = sum(result.grading_error is not None for result in results)
        return cls(
            len(results), counts["passed"], counts["failed"], counts["ungraded"], counts["void"], errors, interval
        )

    @property
    def pass_rate(self) -> float | None:
        """Of the trials that passed or failed."""
        graded = self.passed + self.failed
        return self.passed / graded if graded else None

    def __str__(self) -> str:
        rate = "no pass rate"
        if self.pass_rate is not None and self.interval:
            rate = f"{self.pass_rate:.1%} ({self.interval[0]:.0%}–{self.interval[1]:.0%})"
            rate += " of those graded so far" if self.ungraded else ""
        apart = {"ungraded": self.ungraded, "void": self.void, "with a judge error": self.judge_errors}
        others = "".join(f", {count:,} {name}" for name, count in apart.items() if count)
        return f"{rate} · {self.passed:,} passed, {self.failed:,} failed{others}"

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"pass_rate": self.pass_rate, "interval": self.interval and list(self.interval)}


@dataclass(frozen=True)
class Summary:
    run: str
    cases: int
    tally: Tally
    classes: dict[str, Tally]
    pending: int
    """Trials not yet made, or not yet seen by the checks or the judge."""
    graded_by_person: int

    @property
    def complete(self) -> bool:
        return not (self.pending or self.tally.void or self.tally.judge_errors)

    def to_json(self) -> dict[str, Any]:
        return {
            "run": self.run,
            "cases": self.cases,
            **self.tally.to_json(),
            "pending": self.pending,
            "complete": self.complete,
            "graded_by_person": self.graded_by_person,
            "classes": {name: tally.to_json() for name, tally in self.classes.items()},
        }


def summarise(results: Results) -> Summary:
    by_class = defaultdict(list)
    for result in results.trials:
        by_class[result.case.class_ or "unclassified"].append(result)
    unseen = sum(not result.void and bool(result.case.checks) and not result.gradings for result in results.trials)
    return Summary(
        run=results.run.name,
        cases=len(results.cases),
        tally=Tally.of(results.trials),
        classes={name: Tally.of(by_class[name]) for name in sorted(by_class)},
        pending=results.planned - len(results.trials) + unseen,
        graded_by_person=sum(result.is_graded_by_person for result in results.trials),
    )
