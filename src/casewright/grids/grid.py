"""The stored arms of an experiment, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from casewright.base.errors import UsageError, choices
from casewright.base.text import counted
from casewright.dataset.case import Case
from casewright.files.project import ProjectFolder
from casewright.results.figures.summary import Summary, summary_of
from casewright.results.figures.tally import case_bounds
from casewright.runs.loading import load_results
from casewright.runs.records import StoredRun, list_runs, run_names
from casewright.runs.results import Result, Results
from casewright.settings import load_settings
from casewright.statistics.intervals import Interval
from casewright.statistics.ranking import arms_behind
from casewright.statistics.weighting import rate_span
from casewright.targets.prices import pricing_of

ARM_HEADER = ("arm", "rate", "95% interval", "cost/1k", "median s", "standing")
SYMBOLS = {"passed": "✓", "failed": "✗", "ungraded": "·", "void": "∅"}


def grid_names(project: ProjectFolder) -> list[str]:
    return sorted({part.grid for run in list_runs(project) if (part := run.header.experiment) and part.grid})


def grid_runs(project: ProjectFolder, name: str) -> list[StoredRun]:
    """The arms of the grid of that name. There are none if it is a run's."""
    if name in run_names(project):
        return []
    runs = list_runs(project)
    return _fellows(runs, next((run for run in runs if (part := run.header.experiment) and part.grid == name), None))


def arms_of(run: StoredRun) -> list[StoredRun]:
    """Of the experiment that it is part of, if any."""
    return _fellows(list_runs(run.project), run)


def _fellows(runs: Sequence[StoredRun], one: StoredRun | None) -> list[StoredRun]:
    """The newest run of each arm of its experiment."""
    wanted = one and one.header.experiment and one.header.experiment.id
    parts = ((run.header.experiment, run) for run in reversed(runs))
    arms = {(part.position, part.arm): run for part, run in parts if part and part.id == wanted}
    return [arms[place] for place in sorted(arms)]


def open_grid(project: ProjectFolder, name: str) -> "Grid":
    """By its own name, or by that of one arm's run. A skill's or a task suite's experiment has only the latter."""
    runs = list_runs(project)
    if arms := grid_runs(project, name) or _fellows(runs, next((run for run in runs if run.name == name), None)):
        return Grid.of(arms)
    raise UsageError(f"there is no grid of arms {name!r}", remedy=choices(name, grid_names(project), most=20))


def behind_among(arms: Mapping[str, Results]) -> set[str]:
    """Those that are shown to be worse than another, however the ungraded trials turn out."""
    if any(one.cached for results in arms.values() for one in results.trials):
        return set()
    least, most = dict[str, dict[str, float]](), dict[str, dict[str, float]]()
    for name, results in arms.items():
        made = {case: [one for one in own if one.outcome != "void"] for case, own in results.by_case().items()}
        ends = {case: case_bounds(own, len(own)) for case, own in made.items() if own}
        least[name], most[name] = ({case: own[side] for case, own in ends.items()} for side in (0, 1))
    return arms_behind(least, most, next(iter(arms.values())).run.header.origin.balance)


@dataclass(frozen=True)
class GridArm:
    label: str
    results: Results
    summary: Summary

    @cached_property
    def cases(self) -> dict[str, list[Result]]:
        return self.results.by_case()

    @cached_property
    def rates(self) -> dict[str, float]:
        graded = (
            (case, [one.outcome == "passed" for one in own if one.is_decided]) for case, own in self.cases.items()
        )
        return {case: fmean(passes) for case, passes in graded if passes}

    @property
    def bounds(self) -> Interval:
        """The least and the most that its rate can become; on the dataset, if the sample is balanced."""
        weighted = self.summary.weighted
        return (weighted.least, weighted.most) if weighted else self.summary.tally.bounds

    @property
    def merit(self) -> float:
        """What it is ranked by: its rate in the trials that have passed or failed."""
        least, most = self.bounds
        return least / (least + 1 - most) if least and not self.summary.tally.half_graded else least

    @property
    def is_dropped(self) -> bool:
        part = self.results.run.header.experiment
        return bool(part and part.dropped and self.summary.pending)

    @cached_property
    def cost_per_trial(self) -> float | None:
        """Without the judge's share, and as if no reply had come from the cache."""
        run, made = self.results.run, [one for one in self.results.trials if not one.void]
        if paid := [one.cost for one in made if one.cost is not None and not one.cached]:
            return fmean(paid)
        target = load_settings(run.project).targets.get(run.header.arm.target)
        pricing = pricing_of(target) if target else None
        costs = [pricing(one.usage) for one in made if one.usage and pricing]
        return fmean(costs) if costs else None

    def marks(self, case_id: str) -> str:
        """A symbol for each trial, or a count where there are many."""
        trials = self.cases.get(case_id, [])
        return self.count(case_id) if trials[5:] else "".join(SYMBOLS[one.outcome] for one in trials)

    def count(self, case_id: str) -> str:
        return f"{sum(one.outcome == 'passed' for one in self.cases[case_id])}/{len(self.cases[case_id])}"


@dataclass(frozen=True)
class Grid:
    name: str
    arms: list[GridArm]
    stopped: str | None = None

    @classmethod
    def of(cls, runs: Sequence[StoredRun], stopped: str | None = None) -> "Grid":
        parts = [(part, load_results(run)) for run in runs if (part := run.header.experiment)]
        arms = [GridArm(part.arm, results, summary_of(results.run, results)) for part, results in parts]
        return cls(parts[0][0].grid or runs[0].header.origin.suite or runs[0].name, arms, stopped)

    @property
    def cases(self) -> dict[str, Case]:
        return self.arms[0].results.cases

    @cached_property
    def ranked(self) -> list[GridArm]:
        return sorted(self.arms, key=lambda arm: (arm.is_dropped, not arm.rates, -round(arm.merit, 9)))

    @cached_property
    def behind(self) -> set[str]:
        return behind_among({arm.label: arm.results for arm in self.arms})

    @cached_property
    def contenders(self) -> list[GridArm]:
        """The best, and those that cannot be told from it. It takes grades on half as many cases as any arm has."""
        if any(arm.summary.tally.half_graded for arm in self.arms) and not self._is_led:
            return []
        most = max(len(arm.rates) for arm in self.arms)
        measured = (arm for arm in self.ranked if len(arm.rates) * 2 > most and not arm.is_dropped)
        return [arm for arm in measured if arm.label not in self.behind]

    @property
    def _is_led(self) -> bool:
        """No open trial can put another arm first."""
        first, *others = (arm for arm in self.ranked if not arm.is_dropped or arm is self.ranked[0])
        return all(arm.bounds[1] <= first.bounds[0] for arm in others)

    @property
    def cheapest(self) -> GridArm | None:
        """Of the contenders that have prices."""
        costed = [arm for arm in self.contenders if arm.cost_per_trial is not None]
        return min(costed, key=lambda arm: arm.cost_per_trial or 0, default=None)

    @property
    def is_complete(self) -> bool:
        return not self.stopped and all(arm.is_dropped or arm.summary.complete for arm in self.arms)

    @property
    def disputed_first(self) -> list[str]:
        """The cases, from those on which the arms differ most."""

        def spread(case: str) -> float:
            rates = [arm.rates[case] for arm in self.arms if case in arm.rates]
            return sum(abs(rate - fmean(rates)) for rate in rates)

        return sorted(self.cases, key=spread, reverse=True)

    def standing(self, arm: GridArm) -> str:
        tally, places = arm.summary.tally, [one.label for one in self.contenders]
        weighted = arm.summary.weighted
        words = {
            "best" if self._is_led else "best so far": places[:1] == [arm.label],
            "tied": arm.label in places[1:],
            "cheapest": arm is self.cheapest and len(places) > 1,
            "behind": arm.label in self.behind,
            f"dropped at {tally.trials:,}": arm.is_dropped,
            f"{arm.summary.pending:,} to go": arm.summary.pending and not arm.is_dropped,
            tally.failure_kinds: tally.failure_kinds,
            f"{tally.void:,} void": tally.void,
            f"{tally.ungraded:,} ungraded": tally.ungraded,
            f"weighted {weighted and weighted.rate()} ({weighted and rate_span(weighted.interval)})": weighted,
        }
        return ", ".join(word for word, holds in words.items() if holds)

    @property
    def rows(self) -> list[list[object]]:
        """For a table under `ARM_HEADER`."""
        return [
            [
                arm.label,
                *arm.summary.tally.cells[:2],
                "" if arm.cost_per_trial is None else f"{arm.cost_per_trial * 1000:.3f}",
                f"{latency['median']:.2f}" if (latency := arm.summary.spending.latency) else "",
                self.standing(arm),
            ]
            for arm in self.ranked
        ]

    @property
    def conclusions(self) -> list[str]:
        said, summary = self._findings, self.arms[0].summary
        if summary.weighted:
            cases = counted(summary.weighted.cases, "case")
            said.append(f"The sample is balanced, so the arms are ranked by their rates weighted back to {cases}.")
        elif summary.balanced:
            said.append("The sample is balanced and stored no weights, so this holds only for its own cases.")
        return said

    @property
    def _findings(self) -> list[str]:
        if not self.contenders:
            return ["No arm has enough graded trials to be called the best."]
        best, *tied = (arm.label for arm in self.contenders)
        said = [f"The best score {'' if self._is_led else 'so far '}is that of {best}."]
        if tied:
            said.append(
                f"Allowing for {counted(len(self.arms), 'arm')}, these cannot be told from it: {'; '.join(tied)}."
            )
            unpriced = [arm.label for arm in self.contenders if arm.cost_per_trial is None]
            rest = f", leaving out what has no prices: {'; '.join(unpriced)}" if unpriced else ""
            said.append(
                f"The cheapest of them all is {self.cheapest.label}{rest}."
                if self.cheapest
                else "None of them has prices, so the cheapest is unknown."
            )
        elif len(self.behind) == len(self.arms) - 1:
            said.append("Every other arm is shown to be worse.")
        if any(arm.summary.spending.cached for arm in self.arms):
            said.append("Some replies came from the cache, so no arm can be shown to be worse. Run the grid again.")
        if any(arm.is_dropped and arm.label not in self.behind for arm in self.arms):
            said.append("A dropped arm was unlikely to finish first. Only one marked behind is shown to be worse.")
        return said

    def to_json(self) -> dict[str, Any]:
        return {
            "grid": self.name,
            "cases": len(self.cases),
            "complete": self.is_complete,
            "stopped": self.stopped,
            "best": self.contenders[0].summary.run if self.contenders else None,
            "tied": [arm.summary.run for arm in self.contenders[1:]],
            "cheapest": self.cheapest and self.cheapest.summary.run,
            "arms": [self._arm_json(arm) for arm in self.arms],
        }

    def _arm_json(self, arm: GridArm) -> dict[str, Any]:
        own, totals = arm.results.run.header.arm, arm.summary.to_json()
        del totals["classes"]
        identity = {"arm": arm.label, "target": own.target, "prompt": own.prompt_file, "params": own.params}
        standing = {"behind": arm.label in self.behind, "dropped": arm.is_dropped}
        return identity | totals | {"cost_per_trial": arm.cost_per_trial} | standing
