"""A run's totals. An error is never a score: voids and judge errors stand beside every rate."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from statistics import median
from typing import Any, Self

from pydantic import TypeAdapter

from casewright.base.cache import remembered
from casewright.base.statistics.intervals import Interval, clustered_interval
from casewright.base.text import money, one_line
from casewright.base.version import VERSION
from casewright.grading.scores import by_case, pooled
from casewright.runs.figures.reliability import Reliability, reliability_json, reliability_of
from casewright.runs.review.calibration import Corrected, corrected_rate
from casewright.runs.review.queues import RANDOM
from casewright.runs.store.records import StoredRun
from casewright.runs.store.results import Result, Results, is_long, load_results, pages_of

MAX_ERRORS_LISTED = 3
TALLY_HEADER = ("rate", "95% interval", "passed", "failed", "ungraded", "void")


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
        return _Outcomes().add(results).tally()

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

    def __str__(self) -> str:
        parts = [
            (self.input_tokens or self.output_tokens)
            and f"{self.input_tokens:,} tokens in, {self.output_tokens:,} out",
            self.cost is not None and f"cost {money(self.cost)}",
            self.user_tokens and f"simulated user {self.user_tokens:,} tokens",
            self.user_cost and f"{money(self.user_cost)} of the cost for the simulated user",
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
    """And limits, with how many trials met each. What a holdout's trial said as it broke could quote its case."""
    errors = Counter(one_line(why, 300) for result in results.trials if (why := result.error or result.cut_short))
    return [] if results.run.header.holdout else errors.most_common(MAX_ERRORS_LISTED)


class _Outcomes:
    """Adds up trials, given whole cases at a time."""

    def __init__(self) -> None:
        self.passes: Counter[tuple[int, int]] = Counter()
        """How many cases had that many passes in that many decided trials."""
        self._counts: Counter[str] = Counter()
        self._scores: list[list[float]] = []
        self._weights: list[float] = []

    def add(self, results: Sequence[Result]) -> Self:
        cases = defaultdict(list)
        for result in results:
            self._counts[outcome := result.outcome] += 1
            self._counts["judge errors"] += result.grading_error is not None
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
        return Tally(
            *(passed + failed + ungraded + void, passed, failed, ungraded, void),
            judge_errors=self._counts["judge errors"],
            interval=clustered_interval(sorted(self.passes.elements())),
            passed_without_skill=self._counts["skill missed"],
            mean_score=round(by_case(self._scores, self._weights), 4) if self._scores else None,
        )


class _Bill:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._costs: dict[str, list[float]] = {"target": [], "judge": [], "user": []}
        self._times: list[float] = []

    def add(self, results: Sequence[Result]) -> None:
        usages = [result.usage for result in results if result.usage]
        users = [result.user for result in results if result.user]
        self._counts["input"] += sum(usage.input_tokens for usage in usages)
        self._counts["output"] += sum(usage.output_tokens for usage in usages)
        self._counts["user"] += sum(one.usage.input_tokens + one.usage.output_tokens for one in users if one.usage)
        self._counts["cached"] += sum(result.cached for result in results)
        self._costs["target"] += [result.cost for result in results if result.cost is not None]
        self._costs["judge"] += [one.cost for each in results for one in each.gradings.values() if one.cost is not None]
        self._costs["user"] += [one.cost for one in users if one.cost is not None]
        self._times += [result.latency for result in results if result.latency is not None and not result.void]

    def spending(self) -> Spending:
        times = sorted(self._times)
        return Spending(
            input_tokens=self._counts["input"],
            output_tokens=self._counts["output"],
            cached=self._counts["cached"],
            cost=self._cost(*self._costs),
            judge_cost=self._cost("judge"),
            user_cost=self._cost("user"),
            user_tokens=self._counts["user"],
            latency={"median": median(times), "p95": times[math.ceil(len(times) * 0.95) - 1]} if times else None,
        )

    def _cost(self, *payers: str) -> float | None:
        costs = [cost for payer in payers for cost in self._costs[payer]]
        return round(sum(costs), 8) if costs else None


def summarise(results: Results) -> Summary:
    return _summary(results.run, [results], lambda: results)


def _summary(run: StoredRun, pages: Iterable[Results], whole: Callable[[], Results]) -> Summary:
    """Only a judge's corrected rate needs the whole run at once, for the order of the random queue."""
    outcomes, classes, bill = _Outcomes(), defaultdict[str, _Outcomes](_Outcomes), _Bill()
    counts, modes = Counter[str](), Counter[str]()
    for page in pages:
        bill.add(page.trials)
        by_class = defaultdict(list)
        for result in page.trials:
            by_class[result.case.class_ or "unclassified"].append(result)
        for name, trials in by_class.items():
            classes[name].add(trials)
        notes = [result.note for result in page.trials if result.note]
        modes.update(mode for note in notes for mode in note.modes)
        counts["random"] += sum(note.queue == RANDOM for note in notes)
        counts["cases"] += len(page.cases)
        counts["pending"] += page.planned - len(page.trials) + sum(bool(page.awaited(one)) for one in page.trials)
        counts["by a person"] += sum(result.is_graded_by_person for result in page.trials)
    for part in classes.values():
        outcomes += part
    return Summary(
        run=run.name,
        cases=counts["cases"],
        tally=outcomes.tally(),
        classes={name: classes[name].tally() for name in sorted(classes) if not run.header.holdout},
        pending=counts["pending"],
        graded_by_person=counts["by a person"],
        spending=bill.spending(),
        corrected=corrected_rate(whole()) if counts["random"] else None,
        modes=dict(modes.most_common()),
        reliability=reliability_of(outcomes.passes) if run.header.trials > 1 else [],
        sandbox=sandbox.in_effect if (sandbox := run.header.arm.sandbox) else None,
    )


def _read_summary(run: StoredRun) -> Summary:
    return _summary(run, pages_of(run), lambda: load_results(run)) if is_long(run) else summarise(load_results(run))


_adapter = cache(lambda: TypeAdapter(Summary))


def summary_of(run: StoredRun, results: Results | None = None) -> Summary:
    """Kept in the cache until the run or its grades change, so that a list of runs reads none of them."""
    adapter = _adapter()
    shape = [VERSION, *(one.name for part in (Summary, Tally, Spending) for one in fields(part))]
    kept = remembered(
        ["summary", str(run.folder)],
        [shape, results.stamps if results else run.stamps],
        lambda: adapter.dump_python(summarise(results) if results else _read_summary(run), mode="json"),
    )
    return adapter.validate_python(kept)
