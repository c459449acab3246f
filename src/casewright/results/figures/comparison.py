"""Two runs side by side, case by case."""

from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.text import counted, percent
from casewright.files.formats.diffs import diff_text
from casewright.results.figures.confusion import expected_of
from casewright.results.figures.metrics import MeanChange, metric_changes
from casewright.results.figures.summary import summarise
from casewright.results.figures.tally import Tally
from casewright.runs.origins import FromProgram
from casewright.runs.results import Result, Results
from casewright.runs.scores import by_case
from casewright.statistics.intervals import Interval, gain_interval, points, span
from casewright.statistics.weighting import WeightedChange, weighted_change

CLASS_HEADER = ("class", "cases", "before", "after", "points")
FLIP_HEADER = ("case", "input", "expected", "before", "after")


@dataclass(frozen=True)
class Pair:
    case_id: str
    before: list[Result]
    after: list[Result]

    @cached_property
    def rates(self) -> tuple[float, float]:
        return _rate(self.before), _rate(self.after)

    @property
    def typical(self) -> tuple[Result, Result]:
        """A trial of each run that went as most of its trials did."""
        return _typical(self.before), _typical(self.after)

    @property
    def is_lopsided(self) -> bool:
        """People overruled an automatic grade in one run, and have not looked at the case in the other."""
        sides = (self.before, self.after), (self.after, self.before)
        return any(any(one.is_overruled for one in own) and not any(one.note for one in other) for own, other in sides)

    @property
    def cells(self) -> list[str]:
        """For a table under `FLIP_HEADER`."""
        case = self.after[0].case
        return [case.id, case.asked, expected_of(case), *(one.shown for one in self.typical)]


def _typical(results: list[Result]) -> Result:
    return next(one for one in results if (one.outcome == "passed") == (_rate(results) > 0.5))


def _rate(results: list[Result]) -> float:
    return fmean(_passes(results))


def _passes(results: list[Result]) -> list[bool]:
    return [result.outcome == "passed" for result in results]


def _rate_bounds(results: Results, case_ids: list[str]) -> Interval:
    """Were every undecided trial of those cases to fail, and to pass."""
    made, header, least, most = results.by_case(), results.run.header, [], []
    for trials in (made[case_id] for case_id in case_ids):
        planned = (len(trials) or 1) if header.arm.is_imported else header.trials
        least.append(sum(_passes(trials)) / planned)
        most.append((planned - sum(one.outcome == "failed" for one in trials)) / planned)
    return fmean(least), fmean(most)


@dataclass(frozen=True)
class RunComparison:
    base: Results
    candidate: Results
    pairs: list[Pair]
    changed: list[str]
    """Left out, because the two runs saw different questions."""
    unmatched: list[str]
    """Left out, because only one run has them."""
    undecided: list[str]
    """Left out, because one run has no trial of them that passed or failed."""

    @cached_property
    def rates(self) -> tuple[float, float]:
        return by_case(_passes(pair.before) for pair in self.pairs), by_case(_passes(pair.after) for pair in self.pairs)

    @property
    def difference(self) -> float:
        return self.rates[1] - self.rates[0]

    @cached_property
    def interval(self) -> Interval:
        """Of the difference on cases like these. A verdict agrees with it. Cached replies rule nothing out."""
        if any(self.cached.values()):
            return -1.0, 1.0
        return gain_interval([(_passes(pair.before), _passes(pair.after)) for pair in self.pairs])

    @cached_property
    def bounds(self) -> Interval | None:
        """The least and the most that the difference can become, while trials are void, missing or ungraded."""
        shared = [pair.case_id for pair in self.pairs] + self.undecided
        old, new = (_rate_bounds(results, shared) for results in (self.base, self.candidate))
        return None if old[0] == old[1] and new[0] == new[1] else (new[0] - old[1], new[1] - old[0])

    @cached_property
    def weighted(self) -> WeightedChange | None:
        """The change in the dataset's rate, where the sample was balanced."""
        balance = self.candidate.run.header.origin.balance or self.base.run.header.origin.balance
        return weighted_change(balance, {pair.case_id: pair.rates for pair in self.pairs}) if balance else None

    @cached_property
    def metrics(self) -> dict[str, MeanChange]:
        return metric_changes(self.base, self.candidate)

    @property
    def cached(self) -> dict[str, int]:
        """By run, how many of the compared replies came from the cache."""
        sides = [pair.before for pair in self.pairs], [pair.after for pair in self.pairs]
        counts = (sum(one.cached for trials in side for one in trials) for side in sides)
        return dict(zip((self.base.run.name, self.candidate.run.name), counts, strict=True))

    @property
    def fixed(self) -> list[Pair]:
        """Most trials pass now, and did not before."""
        return [pair for pair in self.pairs if pair.rates[0] <= 0.5 < pair.rates[1]]

    @property
    def broken(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.rates[1] <= 0.5 < pair.rates[0]]

    @property
    def flips(self) -> dict[str, list[Pair]]:
        return {title: pairs for title, pairs in (("broken", self.broken), ("fixed", self.fixed)) if pairs}

    @property
    def classes(self) -> dict[str, "RunComparison"]:
        """The same comparison within each class, the greatest fall first."""
        grouped: dict[str, list[Pair]] = {}
        for pair in self.pairs:
            grouped.setdefault(pair.after[0].case.class_ or "unclassified", []).append(pair)
        parts = ((name, replace(self, pairs=grouped[name])) for name in sorted(grouped))
        return dict(sorted(parts, key=lambda part: part[1].difference))

    @property
    def class_rows(self) -> list[list[object]]:
        """For a table under `CLASS_HEADER`: the classes that moved, unless there is only one class."""
        classes = self.classes
        return [
            [name, len(one.pairs), *map(percent, one.rates), points(one.difference)]
            for name, one in classes.items()
            if len(classes) > 1 and round(one.difference, 9)
        ]

    @property
    def prompts(self) -> tuple[str, str]:
        return self.base.run.header.arm.prompt or "", self.candidate.run.header.arm.prompt or ""

    @property
    def prompt_diff(self) -> str:
        return diff_text(*self.prompts).rstrip()

    @cached_property
    def tallies(self) -> dict[str, Tally]:
        """Each whole run, as `runs show` gives it."""
        return {results.run.name: summarise(results).tally for results in (self.base, self.candidate)}

    @cached_property
    def lopsided(self) -> list[str]:
        return [pair.case_id for pair in self.pairs if pair.is_lopsided]

    def evened(self) -> tuple[Results, Results]:
        """Both runs, with the automatic grades wherever people overruled them on one side only."""
        lopsided = set(self.lopsided)

        def even(one: Result) -> Result:
            return replace(one, note=None) if one.case.id in lopsided and one.is_overruled else one

        base, candidate = (replace(run, trials=list(map(even, run.trials))) for run in (self.base, self.candidate))
        return base, candidate

    @property
    def caveats(self) -> list[str]:
        said = [
            f"{name} took {counted(count, 'reply', 'replies')} from the cache, which show the target as it once was. "
            "For an interval and a verdict, run both arms without --cache."
            for name, count in self.cached.items()
            if count
        ]
        if any(results.run.header.origin.is_balanced for results in (self.base, self.candidate)):
            weighted = f" {self.weighted}." if self.weighted and not any(self.cached.values()) else ""
            said.append(f"The sample is balanced, so these rates are not the dataset's.{weighted}")
        own = zip((one.pass_rate for one in self.tallies.values()), self.rates, strict=True)
        if any(whole is None or percent(whole, 1) != percent(shared, 1) for whole, shared in own):
            said.append("These rates take only the shared cases and weigh each alike, so the runs' own rates differ.")
        if self.judges_differ:
            said.append("The runs had different judges, which may explain the difference. `runs regrade` aligns them.")
        if self.lopsided:
            evened = compare(*self.evened()).difference
            said.append(
                f"In {counted(len(self.lopsided), 'case')}, people changed a grade in one run and have not graded the "
                f"other. Without those changes, the difference is {points(evened)} points."
            )
        before, after = (results.run.header.arm.sandbox for results in (self.base, self.candidate))
        if before != after:
            first, second = (f"confined by {one}" if one else "not confined" for one in (before, after))
            how = f"The base was {first}; the candidate was {second}" if first != second else "The sandboxes differ"
            said.append(f"{how}. That may explain the difference.")
        elif before:
            said.append(f"Both runs were confined by {before}.")
        return said

    @property
    def groups(self) -> dict[str, list[str]]:
        """The ids worth listing, under what to call them."""
        return {
            "fixed": [pair.case_id for pair in self.fixed],
            "broken": [pair.case_id for pair in self.broken],
            "graded by people in one run only": self.lopsided,
            "left out, since their question changed": self.changed,
            "left out, since only one run has them": self.unmatched,
            "left out, since they are ungraded or void": self.undecided,
        }

    @property
    def judges_differ(self) -> bool:
        judges = {
            results.run.header.judge and results.run.header.judge.fingerprint for results in (self.base, self.candidate)
        }
        return len(judges) > 1 and any(pair.before[0].case.rubric for pair in self.pairs)

    def __str__(self) -> str:
        before, after = (percent(rate, 1) for rate in self.rates)
        said = f"{before} → {after} on {counted(len(self.pairs), 'shared case')}: {points(self.difference)} points"
        if any(self.cached.values()):
            said += ", partly from cached replies"
        else:
            said += f" (95% interval {span(self.interval)}, for cases like them)"
        open_ = ". That is of the trials graded so far; with those void, missing or ungraded, it can still become"
        return f"{said}{open_} {span(self.bounds)}" if self.bounds else said

    def to_json(self) -> dict[str, Any]:
        return {
            "base": self.base.run.name,
            "candidate": self.candidate.run.name,
            "cases": len(self.pairs),
            "base_rate": self.rates[0],
            "candidate_rate": self.rates[1],
            "difference": self.difference,
            "interval": self.interval,
            "bounds": self.bounds,
            "cached": self.cached,
            "metrics": {name: vars(change) for name, change in self.metrics.items()},
            "weighted": self.weighted and self.weighted.to_json(),
            "fixed": [pair.case_id for pair in self.fixed],
            "broken": [pair.case_id for pair in self.broken],
            "changed": self.changed,
            "unmatched": self.unmatched,
            "undecided": self.undecided,
            "judges_differ": self.judges_differ,
            "lopsided": self.lopsided,
            "confined": {one.run.name: bool(one.run.header.arm.sandbox) for one in (self.base, self.candidate)},
            "runs": {name: tally.to_json() for name, tally in self.tallies.items()},
            "classes": {
                name: {"cases": len(one.pairs), "base_rate": one.rates[0], "candidate_rate": one.rates[1]}
                for name, one in self.classes.items()
            },
            "flips": [
                {"change": title, **dict(zip(FLIP_HEADER, pair.cells, strict=True))}
                for title, pairs in self.flips.items()
                for pair in pairs
            ],
            "prompt_diff": self.prompt_diff,
        }


def compare(base: Results, candidate: Results) -> RunComparison:
    if base.run.header.id == candidate.run.header.id:
        raise UsageError("a run cannot be compared with itself", remedy="Name two different runs.")
    before, after = base.by_case(), candidate.by_case()
    # Traces of one case open in different words, so it is their recorded id that says what was asked.
    are_traces = base.run.header.arm.is_traces and candidate.run.header.arm.is_traces
    pairs, changed, undecided = [], [], []
    for case_id in (case_id for case_id in base.cases if case_id in candidate.cases):
        old, new = ([one for one in side[case_id] if one.is_decided] for side in (before, after))
        first, second = base.cases[case_id], candidate.cases[case_id]
        is_rescored = base.run.header.origin.scoring_of(case_id) != candidate.run.header.origin.scoring_of(case_id)
        if is_rescored or (first.lines != second.lines if are_traces else first.fingerprint != second.fingerprint):
            changed.append(case_id)
        elif old and new:
            pairs.append(Pair(case_id, old, new))
        else:
            undecided.append(case_id)
    unmatched = sorted(base.cases.keys() ^ candidate.cases.keys())
    if not pairs:
        counts = f"{len(changed)} changed, {len(undecided)} ungraded or void, {len(unmatched)} in only one"
        remedy = (
            "Run both on the same sample and grade them; `runs regrade` brings a run's rubrics and checks up to date."
        )
        if changed and any(isinstance(one.run.header.origin, FromProgram) for one in (base, candidate)):
            remedy = "Run the base again, with the same cases and checks."
        if any(one.run.header.origin.scoring_of(key) for one in (base, candidate) for key in one.cases):
            remedy = "Import both with one --score, or with --match-cases so that the dataset's cases grade them."
        raise UsageError(f"{base.run.name} and {candidate.run.name} share no graded case: {counts}", remedy=remedy)
    return RunComparison(base, candidate, pairs, changed, unmatched, undecided)
