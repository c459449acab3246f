"""A run's totals. An error is never a score: voids and graders' errors stand beside every rate."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields
from functools import cache
from itertools import accumulate
from statistics import median
from typing import Any

from pydantic import TypeAdapter

from casewright.base.text import counted, money, one_line
from casewright.base.version import VERSION
from casewright.files.cache import remembered
from casewright.results.figures.metrics import Mean, Metrics, left_out_lines, metric_rows
from casewright.results.figures.retrieval import STAGES, failed_in
from casewright.results.figures.tally import Outcomes, Tally, case_bounds
from casewright.review.calibration import Corrected, corrected_rate
from casewright.review.queues import DRAWN
from casewright.runs.loading import is_long, load_results, pages_of
from casewright.runs.notes import results_basis
from casewright.runs.records import StoredRun
from casewright.runs.results import Result, Results
from casewright.runs.rows import CallCost
from casewright.statistics.intervals import Interval
from casewright.statistics.reliability import Reliability, reliability_json, reliability_of
from casewright.statistics.weighting import WeightedRate, weighted_rate

MAX_ERRORS_LISTED = 3
COUNTING_RULES = 5
"""Raise it when the same rows come to give other totals, so that cached ones are worked out again."""


@dataclass(frozen=True)
class RunCost:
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
    first_token: dict[str, float] | None = None
    """The same for the first token, of the replies that were streamed."""

    def __str__(self) -> str:
        others = {"the judge": self.judge_cost, "the simulated user": self.user_cost}
        shares = " and ".join(f"{money(cost)} for {payer}" for payer, cost in others.items() if cost)
        parts = [
            (self.input_tokens or self.output_tokens)
            and f"{self.input_tokens:,} tokens in, {self.output_tokens:,} out",
            self.cost is not None and f"cost {money(self.cost)}" + (shares and f", with {shares}"),
            self.user_tokens and f"simulated user {self.user_tokens:,} tokens",
            self.cached and f"{self.cached:,} from the cache",
            self.latency and f"median {self.latency['median']:.2f} s, p95 {self.latency['p95']:.2f} s",
            (first := self.first_token) and f"first token: median {first['median']:.2f} s, p95 {first['p95']:.2f} s",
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
    spending: RunCost
    corrected: Corrected | None
    modes: dict[str, int]
    """How many trials carry each failure mode, commonest first."""
    sandbox: dict[str, Any] | None = None
    """The target's, if it was confined."""
    reliability: list[Reliability] = field(default_factory=list)
    """Only with several trials a case."""
    balanced: bool = False
    weighted: WeightedRate | None = None
    failed_in: dict[str, int] | None = None
    """Of the failed trials whose cases ask about retrieval: how many failed at each stage."""
    metrics: dict[str, Mean] = field(default_factory=dict)
    left_out: dict[str, int] = field(default_factory=dict)
    """What the target or a check returned and was not kept, with how many trials did so."""

    @property
    def metric_rows(self) -> list[list[object]]:
        """For a table under `METRIC_HEADER`."""
        return metric_rows(self.metrics, self.tally.trials + self.tally.missing)

    @property
    def left_out_lines(self) -> list[str]:
        return left_out_lines(self.left_out)

    @property
    def stage_rows(self) -> list[tuple[str, int, str]]:
        """For a table under `STAGE_HEADER`."""
        counts = self.failed_in or {}
        return [(stage, counts[stage], meaning) for stage, meaning in STAGES.items() if counts.get(stage)]

    @property
    def balance_note(self) -> str:
        if not self.balanced:
            return ""
        weighted = f"{self.weighted}." if self.weighted else "It stored no weights; run it again for the dataset's."
        return f"This sample is balanced, so that is the rate of its own cases. {weighted}"

    @property
    def dataset_rate(self) -> str:
        """For a row that has no room for the note."""
        return f"balanced; weighted {self.weighted.rate()}" if self.weighted else "balanced" * self.balanced

    def shortfall(self, min_pass: float | None) -> str | None:
        """The bar is for the dataset's rate, which a balanced sample gives only when it is weighted back."""
        if not self.weighted:
            return self.tally.shortfall(min_pass)
        if not min_pass or round(self.weighted.least, 9) >= min_pass:
            return None
        places = next((places for places in range(1, 9) if round(self.weighted.least, places + 2) < min_pass), 9)
        rate = self.weighted.rate(places)
        return f"Weighted back to the dataset, {rate} passed, which is below --min-pass {min_pass:g}."

    @property
    def lacking(self) -> str:
        """What keeps it from being complete."""
        tally = self.tally
        checks = f", {tally.check_errors:,} with a check's error" if tally.check_errors else ""
        return f"{tally.void:,} void, {tally.judge_errors:,} with a judge error{checks}, {self.pending:,} to go"

    @property
    def worst_classes(self) -> list[tuple[str, Tally]]:
        return sorted(self.classes.items(), key=lambda pair: pair[1].bounds[::-1])

    @property
    def complete(self) -> bool:
        return not (self.pending or self.tally.void or self.tally.judge_errors or self.tally.check_errors)

    def to_json(self) -> dict[str, Any]:
        return {
            "run": self.run,
            "cases": self.cases,
            **self.tally.to_json(),
            "pending": self.pending,
            "complete": self.complete,
            "balanced": self.balanced,
            "weighted": self.weighted and vars(self.weighted),
            "graded_by_person": self.graded_by_person,
            **vars(self.spending),
            "corrected": self.corrected and vars(self.corrected),
            "modes": self.modes,
            "failed_in": self.failed_in,
            "metrics": {name: vars(mean) for name, mean in self.metrics.items()},
            "left_out": self.left_out,
            **reliability_json(self.reliability),
            "confined": self.sandbox is not None,
            "sandbox": self.sandbox,
            "classes": {name: tally.to_json() for name, tally in self.classes.items()},
        }


def commonest_errors(results: Results, most: int = MAX_ERRORS_LISTED) -> list[tuple[str, int]]:
    """And limits, with how many trials met each. What a holdout's trial said as it broke could quote its case."""
    errors = Counter(_brief(why) for result in results.trials if (why := result.error or result.cut_short))
    listed, rest = errors.most_common(most), errors.most_common()[most:]
    others = [(f"{counted(len(rest), 'other reason')}, not listed here", sum(count for _, count in rest))]
    return [] if results.run.header.holdout else listed + others * bool(rest)


def _brief(why: str) -> str:
    """Of several checks' errors, as many as fit whole."""
    errors = re.split(r"; (?=\S+\d: )", one_line(why))
    shown = max(sum(length <= 300 for length in accumulate(len(one) + 2 for one in errors)), 1)
    rest = f" (and {counted(len(errors) - shown, 'more check')})" if errors[shown:] else ""
    return one_line("; ".join(errors[:shown]), 300) + rest


def _percentiles(times: Sequence[float]) -> dict[str, float] | None:
    return {"median": median(times), "p95": sorted(times)[math.ceil(len(times) * 0.95) - 1]} if times else None


class _Bill:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._costs: dict[str, list[float]] = {"target": [], "judge": [], "user": []}
        self._times: list[float] = []
        self._first_tokens: list[float] = []

    def add(self, results: Sequence[Result]) -> None:
        paid: list[Result | CallCost] = [*results, *(result.wasted for result in results if result.wasted)]
        usages = [one.usage for one in paid if one.usage]
        users = [result.user for result in results if result.user]
        self._counts["input"] += sum(usage.input_tokens for usage in usages)
        self._counts["output"] += sum(usage.output_tokens for usage in usages)
        self._counts["user"] += sum(one.usage.input_tokens + one.usage.output_tokens for one in users if one.usage)
        self._counts["cached"] += sum(result.cached for result in results)
        self._costs["target"] += [one.cost for one in paid if one.cost is not None]
        self._costs["judge"] += [one.cost for each in results for one in each.gradings.values() if one.cost is not None]
        self._costs["user"] += [one.cost for one in users if one.cost is not None]
        self._times += [result.latency for result in results if result.latency is not None and not result.void]
        self._first_tokens += [result.first_token for result in results if result.first_token is not None]

    def spending(self) -> RunCost:
        return RunCost(
            input_tokens=self._counts["input"],
            output_tokens=self._counts["output"],
            cached=self._counts["cached"],
            cost=self._cost(*self._costs),
            judge_cost=self._cost("judge"),
            user_cost=self._cost("user"),
            user_tokens=self._counts["user"],
            latency=_percentiles(self._times),
            first_token=_percentiles(self._first_tokens),
        )

    def _cost(self, *payers: str) -> float | None:
        costs = [cost for payer in payers for cost in self._costs[payer]]
        return round(sum(costs), 8) if costs else None


def summarise(results: Results) -> Summary:
    return _summary(results.run, [results], lambda: results)


def _summary(run: StoredRun, pages: Iterable[Results], whole: Callable[[], Results]) -> Summary:
    """Only a judge's corrected rate needs the whole run at once, for the order of the random queue."""
    outcomes, classes, bill = Outcomes(), defaultdict[str, Outcomes](Outcomes), _Bill()
    counts, modes, stages = Counter[str](), Counter[str](), Counter[str]()
    balance, rates = run.header.origin.balance, dict[str, Interval]()
    metrics = Metrics()
    for page in pages:
        metrics.add(page.trials)
        bill.add(page.trials)
        for case, trials in page.by_case().items():
            planned = len(trials) if run.header.arm.is_imported else run.header.trials
            if planned:
                classes[page.cases[case].class_ or "unclassified"].add(trials, planned - len(trials))
            if planned and balance:
                rates[case] = case_bounds(trials, planned)
        notes = [result.note for result in page.trials if result.note]
        modes.update(mode for note in notes for mode in note.modes)
        stages.update(filter(None, map(failed_in, page.trials)))
        counts["random"] += sum(note.queue in DRAWN for note in notes)
        counts["cases"] += len(page.cases)
        counts["pending"] += page.planned - len(page.trials) + sum(bool(page.awaited(one)) for one in page.trials)
        counts["by a person"] += sum(result.is_graded_by_person for result in page.trials)
    for part in classes.values():
        outcomes += part
    tally = outcomes.tally()
    return Summary(
        run=run.name,
        cases=counts["cases"],
        tally=tally,
        classes={name: classes[name].tally() for name in sorted(classes) if not run.header.holdout},
        pending=counts["pending"],
        graded_by_person=counts["by a person"],
        spending=bill.spending(),
        corrected=corrected_rate(whole()) if counts["random"] and not tally.hides_passes else None,
        modes=dict(modes.most_common()),
        failed_in={stage: stages[stage] for stage in STAGES} if stages and not run.header.holdout else None,
        reliability=reliability_of(outcomes.passes) if run.header.trials > 1 and not tally.hides_passes else [],
        metrics=metrics.means(),
        left_out={} if run.header.holdout else dict(metrics.left_out.most_common()),
        balanced=run.header.origin.is_balanced,
        weighted=weighted_rate(balance, rates) if balance else None,
        sandbox=sandbox.in_effect if (sandbox := run.header.arm.sandbox) else None,
    )


def _read_summary(run: StoredRun) -> Summary:
    return _summary(run, pages_of(run), lambda: load_results(run)) if is_long(run) else summarise(load_results(run))


_adapter = cache(lambda: TypeAdapter(Summary))


def summary_of(run: StoredRun, results: Results | None = None) -> Summary:
    """Kept in the cache until the run or its grades change, so that a list of runs reads none of them."""
    adapter = _adapter()
    shape = [
        VERSION,
        COUNTING_RULES,
        *(one.name for part in (Summary, Tally, RunCost, WeightedRate, Mean) for one in fields(part)),
    ]
    basis = results_basis(run, may_be_graded=not results or any(one.notes for one in results.trials))
    if results and results.stamps != run.stamps:  # They are older than the basis.
        return summarise(results)
    kept = remembered(
        ["summary", str(run.folder)],
        [shape, basis],
        lambda: adapter.dump_python(summarise(results) if results else _read_summary(run), mode="json"),
    )
    return adapter.validate_python(kept)
