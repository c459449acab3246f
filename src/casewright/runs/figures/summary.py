"""A run's totals. An error is never a score: voids and judge errors stand beside every rate."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from itertools import compress
from statistics import median
from typing import Any

from pydantic import TypeAdapter

from casewright.base.cache import remembered
from casewright.base.statistics.intervals import Interval, clustered_interval
from casewright.base.text import one_line
from casewright.base.version import VERSION
from casewright.grading.scores import by_case, pooled
from casewright.runs.figures.reliability import Reliability, reliability_json, reliability_of
from casewright.runs.review.calibration import Corrected, corrected_rate
from casewright.runs.store.records import StoredRun
from casewright.runs.store.results import Result, Results, load_results

MAX_ERRORS_LISTED = 3
TALLY_HEADER = ("rate", "95% interval", "passed", "failed", "ungraded", "void")


def mean_score(decided: Iterable[Result]) -> float | None:
    cases = defaultdict(list)
    for result in decided:
        cases[result.case.id, result.weights.case].append(result.score)
    return round(by_case(cases.values(), [weight for _, weight in cases]), 4) if cases else None


@dataclass(frozen=True)
class Tally:
    trials: int
    passed: int
    failed: int
    ungraded: int
    void: int
    judge_errors: int
    interval: Interval | None
    passed_without_skill: int = 0
    """Of the failed trials: those whose only fault is that the skill under test never loaded."""
    mean_score: float | None = None

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Tally":
        outcomes = [result.outcome for result in results]
        counts, per_case = Counter(outcomes), Counter(zip([one.case.id for one in results], outcomes, strict=True))
        passes = {key: per_case[key, "passed"] for key, _ in per_case}
        interval = clustered_interval([(count, count + per_case[key, "failed"]) for key, count in passes.items()])
        errors = sum(result.grading_error is not None for result in results)
        totals = counts["passed"], counts["failed"], counts["ungraded"], counts["void"]
        missed = sum(result.passed_without_skill for result in results)
        decided = compress(results, (outcome in ("passed", "failed") for outcome in outcomes))
        return cls(len(results), *totals, errors, interval, missed, mean_score(decided))

    @property
    def pass_rate(self) -> float | None:
        """Of the trials that passed or failed."""
        return pooled(self.passed, self.failed)

    def score_beside_rate(self, style: str = ".0%") -> str:
        """The mean score, unless it would read the same as the pass rate."""
        is_same = self.mean_score is None or format(self.mean_score, style) == format(self.pass_rate, style)
        return "" if is_same else format(self.mean_score, style)

    @property
    def cells(self) -> list[object]:
        """For a table under `TALLY_HEADER`."""
        rate = "n/a" if self.pass_rate is None else f"{self.pass_rate:.0%}"
        rate += f" (mean score {score})" if (score := self.score_beside_rate()) else ""
        interval = f"{self.interval[0]:.0%}–{self.interval[1]:.0%}" if self.interval else ""
        return [rate, interval, self.passed, self.failed, self.ungraded, self.void]

    def __str__(self) -> str:
        rate = "no pass rate"
        if self.pass_rate is not None and self.interval:
            rate = f"{self.pass_rate:.1%} ({self.interval[0]:.0%}–{self.interval[1]:.0%})"
            rate += " of those graded so far" if self.ungraded else ""
            rate += f" · mean score {score}" if (score := self.score_beside_rate(".1%")) else ""
        apart = {"ungraded": self.ungraded, "void": self.void, "with a judge error": self.judge_errors}
        others = "".join(f", {count:,} {name}" for name, count in apart.items() if count)
        missed = f" ({count:,} only because the skill never loaded)" if (count := self.passed_without_skill) else ""
        return f"{rate} · {self.passed:,} passed, {self.failed:,} failed{missed}{others}"

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"pass_rate": self.pass_rate, "interval": self.interval and list(self.interval)}


@dataclass(frozen=True)
class Spending:
    input_tokens: int
    output_tokens: int
    cached: int
    cost: float | None
    """For the target, the judge and the simulated user; None without prices. A cached reply costs nothing."""
    judge_cost: float | None
    user_cost: float | None
    user_tokens: int
    latency: dict[str, float] | None
    """Seconds, as first measured, at the median and the 95th percentile."""

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Spending":
        usages = [result.usage for result in results if result.usage]
        judged = [one.cost for result in results for one in result.gradings.values() if one.cost is not None]
        users = [result.user for result in results if result.user]
        played = [one.cost for one in users if one.cost is not None]
        costs = [result.cost for result in results if result.cost is not None] + judged + played
        times = sorted(result.latency for result in results if result.latency is not None and not result.void)
        return cls(
            input_tokens=sum(usage.input_tokens for usage in usages),
            output_tokens=sum(usage.output_tokens for usage in usages),
            cached=sum(result.cached for result in results),
            cost=round(sum(costs), 8) if costs else None,
            judge_cost=round(sum(judged), 8) if judged else None,
            user_cost=round(sum(played), 8) if played else None,
            user_tokens=sum(one.usage.input_tokens + one.usage.output_tokens for one in users if one.usage),
            latency={"median": median(times), "p95": times[math.ceil(len(times) * 0.95) - 1]} if times else None,
        )

    def __str__(self) -> str:
        parts = [
            (self.input_tokens or self.output_tokens)
            and f"{self.input_tokens:,} tokens in, {self.output_tokens:,} out",
            self.cost is not None and f"cost {self.cost:.4f}",
            self.user_tokens and f"simulated user {self.user_tokens:,} tokens",
            self.user_cost and f"{self.user_cost:.4f} of the cost for the simulated user",
            self.cached and f"{self.cached:,} from the cache",
            self.latency and f"median {self.latency['median']:.2f} s, p95 {self.latency['p95']:.2f} s",
        ]
        return " · ".join(str(part) for part in parts if part)


@dataclass(frozen=True)
class Summary:
    run: str
    cases: int
    tally: Tally
    classes: dict[str, Tally]
    pending: int
    """Trials not yet made, or not yet seen by the checks or the judge."""
    graded_by_person: int
    spending: Spending
    corrected: Corrected | None
    modes: dict[str, int]
    """How many trials carry each failure mode, commonest first."""
    sandbox: dict[str, Any] | None = None
    """The target's, if it was confined."""
    reliability: list[Reliability] = field(default_factory=list)
    """Only with several trials a case."""

    @property
    def worst_classes(self) -> list[tuple[str, Tally]]:
        return sorted(self.classes.items(), key=lambda pair: (pair[1].pass_rate is None, pair[1].pass_rate))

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
            **vars(self.spending),
            "corrected": self.corrected and vars(self.corrected),
            "modes": self.modes,
            **reliability_json(self.reliability),
            "confined": self.sandbox is not None,
            "sandbox": self.sandbox,
            "classes": {name: tally.to_json() for name, tally in self.classes.items()},
        }


def commonest_errors(results: Results) -> list[tuple[str, int]]:
    """With how many trials met each. What a holdout's trial said as it broke could quote its case."""
    errors = Counter(one_line(result.error, 300) for result in results.trials if result.error)
    return [] if results.run.header.holdout else errors.most_common(MAX_ERRORS_LISTED)


def _passes_by_case(results: Results) -> Counter[tuple[int, int]]:
    outcomes = ([one.outcome for one in trials] for trials in results.by_case().values())
    return Counter((own.count("passed"), own.count("passed") + own.count("failed")) for own in outcomes)


def summarise(results: Results) -> Summary:
    by_class = defaultdict(list)
    for result in () if results.run.header.holdout else results.trials:
        by_class[result.case.class_ or "unclassified"].append(result)
    unseen = sum(bool(results.awaited(result)) for result in results.trials)
    modes = Counter(mode for result in results.trials if result.note for mode in result.note.modes)
    tally = Tally.of(results.trials)
    return Summary(
        run=results.run.name,
        cases=len(results.cases),
        tally=tally,
        classes={name: Tally.of(by_class[name]) if len(by_class) > 1 else tally for name in sorted(by_class)},
        pending=results.planned - len(results.trials) + unseen,
        graded_by_person=sum(result.is_graded_by_person for result in results.trials),
        spending=Spending.of(results.trials),
        corrected=corrected_rate(results),
        modes=dict(modes.most_common()),
        reliability=reliability_of(_passes_by_case(results)) if results.run.header.trials > 1 else [],
        sandbox=sandbox.in_effect if (sandbox := results.run.header.arm.sandbox) else None,
    )


_adapter = cache(lambda: TypeAdapter(Summary))


def summary_of(run: StoredRun, results: Results | None = None) -> Summary:
    """Kept in the cache until the run or its grades change, so that a list of runs reads none of them."""
    adapter = _adapter()
    shape = [VERSION, *(one.name for part in (Summary, Tally, Spending) for one in fields(part))]
    kept = remembered(
        ["summary", str(run.folder)],
        [shape, results.stamps if results else run.stamps],
        lambda: adapter.dump_python(summarise(results or load_results(run)), mode="json"),
    )
    return adapter.validate_python(kept)
