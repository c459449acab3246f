"""What a history follows besides the pass rate: latency and cost."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from casewright.base.text import money
from casewright.results.figures.comparison import Pair
from casewright.results.figures.trend import Format
from casewright.runs.results import Result
from casewright.statistics.trend import Moments, means_differ

LATENCY, COST = "latency", "cost"
TITLES = {LATENCY: "Mean latency of a trial, in seconds", COST: "Mean cost of a trial to the target, at your prices"}
LEAST_SHARE, LEAST_SECONDS = 0.1, 0.05
"""The load on a machine moves all of a run's trials at once, which no test within the run can see."""


def format_of(name: str) -> Format:
    return money if name == COST else lambda value: f"{value:.3g} s"


def _amounts(result: Result) -> Iterator[tuple[str, float]]:
    """A cached reply was neither paid for nor waited for in this run."""
    if not (result.void or result.cached):
        spent = {LATENCY: result.latency, COST: result.cost}
        yield from ((name, value) for name, value in spent.items() if value is not None)


def case_means(trials: Sequence[Result]) -> dict[str, float]:
    """A case counts once, since its trials are not independent."""
    values = defaultdict(list)
    for name, value in (pair for one in trials for pair in _amounts(one)):
        values[name].append(value)
    return {name: fmean(own) for name, own in values.items()}


def moments_of(cases: Iterable[Sequence[Result]]) -> dict[str, Moments]:
    means = list(map(case_means, cases))
    return {name: Moments.of([one[name] for one in means if name in one]) for name in TITLES}


def moved(pairs: Sequence[Pair]) -> dict[str, tuple[float, float]]:
    """The amounts that moved by more than noise on the shared cases, each with its mean before and after."""
    means, found = [(case_means(pair.before), case_means(pair.after)) for pair in pairs], {}
    for name in TITLES:
        both = [(old[name], new[name]) for old, new in means if name in old and name in new]
        before, after = (Moments.of([pair[side] for pair in both]) for side in (0, 1))
        if both and means_differ(before, after):
            least = max(LEAST_SHARE * before.mean, LEAST_SECONDS * (name == LATENCY))
            if abs(after.mean - before.mean) >= least:
                found[name] = before.mean, after.mean
    return found
