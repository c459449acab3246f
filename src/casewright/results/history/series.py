"""A series of runs, oldest first, as trends with a step between each run and the next."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache, lru_cache
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from casewright.base.text import counted, one_line, percent
from casewright.base.version import VERSION
from casewright.files.cache import remembered
from casewright.results.figures.metrics import number
from casewright.results.figures.summary import COUNTING_RULES, Summary, summary_of
from casewright.results.figures.trend import Format
from casewright.results.history import amounts
from casewright.results.history.steps import Step
from casewright.runs.loading import load_results
from casewright.runs.notes import results_basis
from casewright.runs.records import Header, StoredRun
from casewright.runs.results import Results
from casewright.statistics.trend import Change, Moments, Point, Trend

HISTORY_HEADER = ("#", "run", "date", "commit", "cases", "rate", "95% interval", "changed", "on shared cases", "note")
_steps = cache(lambda: TypeAdapter(Step))


class Chart(NamedTuple):
    name: str
    title: str
    """With its unit."""
    trend: Trend
    """A point for each run, by its name, and a change for each step that is more than noise."""
    shown: Format


@dataclass(frozen=True)
class Entry:
    header: Header
    summary: Summary
    amounts: dict[str, Point]
    step: Step | None
    """From the run before it."""

    @property
    def run(self) -> str:
        return self.summary.run

    @property
    def rate(self) -> Point:
        """While trials are open there is no one value, and the interval is the least and the most."""
        tally = self.summary.tally
        if tally.open:
            return Point(self.run, None, tally.bounds)
        return Point.of_rate(self.run, tally.pass_rate, tally.interval, self.summary.cases)

    @property
    def metrics(self) -> dict[str, Point]:
        return {name: Point(self.run, one.mean, one.interval) for name, one in self.summary.metrics.items()}

    @property
    def changed(self) -> list[str]:
        return list(self.step.changed) if self.step else []

    def to_json(self) -> dict[str, Any]:
        tally = self.summary.tally.to_json()
        return {
            "run": self.run,
            **self.header.facts(),
            "cases": self.summary.cases,
            **{key: tally[key] for key in ("pass_rate", "interval", "least", "most")},
            **{name: one.value for name, one in self.amounts.items()},
            **{f"{name}_interval": one.interval for name, one in self.amounts.items()},
            "metrics": {name: vars(one) for name, one in self.summary.metrics.items()},
            "changed": self.changed,
            "step": self.step and self.step.to_json(),
        }

    def row(self) -> dict[str, Any]:
        """Flat, for a data frame."""
        row, step = self.to_json(), self.step
        for key in [key for key in row if key.endswith("interval")]:
            stem = key.removesuffix("interval")
            row[f"{stem}low"], row[f"{stem}high"] = row.pop(key) or (None, None)
        row |= {f"label_{key}": value for key, value in row.pop("labels").items()}
        row |= {f"metric_{key}": value["mean"] for key, value in row.pop("metrics").items()}
        del row["step"]
        moves = {key: step and getattr(step, key) for key in ("verdict", "difference", "shared")}
        return row | {"changed": ", ".join(self.changed)} | moves


@dataclass(frozen=True)
class History:
    entries: Sequence[Entry]
    overall: Step | None
    """From the first run to the last."""

    @classmethod
    def of(cls, runs: Sequence[StoredRun]) -> "History":
        """What needs a run's trials is kept in the cache, so only a new or changed run is read."""
        runs = sorted(runs, key=lambda run: run.header.at)
        load = lru_cache(2)(lambda place: load_results(runs[place]))
        shape = [VERSION, COUNTING_RULES, *(one.name for one in fields(Step))]
        bases = [[shape, results_basis(run)] for run in runs]

        def step(old: int, new: int) -> Step:
            kept = remembered(
                ["step", str(runs[old].folder), str(runs[new].folder)],
                [bases[old], bases[new]],
                lambda: _steps().dump_python(Step.between(load(old), load(new)), mode="json"),
            )
            return _steps().validate_python(kept)

        def entry(place: int) -> Entry:
            run, since = runs[place], step(place - 1, place) if place else None
            return Entry(run.header, summary_of(run), _points(run, bases[place], lambda: load(place)), since)

        return cls(list(map(entry, range(len(runs)))), step(0, len(runs) - 1) if runs[1:] else None)

    @property
    def steps(self) -> list[tuple[str, Step]]:
        """Each with the run that it led to."""
        return [(one.run, one.step) for one in self.entries if one.step]

    @property
    def breaks(self) -> set[int]:
        """The places of the runs whose cases changed. A harder dataset must not look like a fall."""
        return {at for at, one in enumerate(self.entries) if "cases" in one.changed}

    @property
    def charts(self) -> list[Chart]:
        """The pass rate, and then each amount that some run recorded."""
        sure = [(run, step.rates) for run, step in self.steps if step.verdict in ("better", "worse")]
        rate = Trend([one.rate for one in self.entries], [Change(run, *both) for run, both in sure if both], True)
        charts = [Chart("pass_rate", "Pass rate, in percent of trials", rate, percent)]
        for name, title in amounts.TITLES.items():
            points = [one.amounts[name] for one in self.entries]
            changes = [Change(run, *step.moved[name]) for run, step in self.steps if name in step.moved]
            if any(one.value is not None for one in points):
                charts.append(Chart(name, title, Trend(points, changes, False), amounts.format_of(name)))
        return charts + [self._metric(name) for name in sorted({key for one in self.entries for key in one.metrics})]

    def _metric(self, name: str) -> Chart:
        points = [one.metrics.get(name, Point(one.run)) for one in self.entries]
        changes = [Change(run, *step.moved_metrics[name]) for run, step in self.steps if name in step.moved_metrics]
        title = f"Mean of {'your metric ' * (name in amounts.TITLES)}{one_line(name)}"
        return Chart(f"metric_{name}", title, Trend(points, changes, False), number)

    @property
    def conclusion(self) -> str:
        if not self.overall:
            return "There is only one run, so there is nothing to compare." if self.entries else "No run matches."
        ends = f"from {self.entries[0].run} to {self.entries[-1].run}"
        return f"Over {counted(len(self.entries), 'run')}, {ends}: {self.overall}.{self.overall.crashes_in_words}"

    def findings(self) -> Iterator[tuple[Step, str]]:
        """A sentence for each step that moved, began to crash, could not be judged, or whose cases changed."""
        for run, step in self.steps:
            if step.verdict != "noise" or step.moved or step.moved_metrics or step.crashed or "cases" in step.changed:
                spent = "".join(
                    f" Its {name} went from {' to '.join(map(amounts.format_of(name), both))}."
                    for name, both in step.moved.items()
                )
                spent += "".join(
                    f" Its {name} went from {' to '.join(map(number, both))}."
                    for name, both in step.moved_metrics.items()
                )
                yield step, f"{run}: {step}.{step.crashes_in_words}{spent} Changed: {step.changed_in_words}."

    @property
    def caveats(self) -> list[str]:
        said = {
            "A rate with trials that are void, missing or ungraded is given as the least and the most it can be.": any(
                one.summary.tally.open for one in self.entries
            ),
            "A balanced sample's rate is that of its own cases, and not the dataset's.": any(
                one.summary.balanced for one in self.entries
            ),
            "Where the judge changed, that may explain the move. `runs regrade` aligns the runs.": any(
                "judge" in one.changed for one in self.entries
            ),
        }
        return [text for text, holds in said.items() if holds]

    @property
    def cells(self) -> list[list[object]]:
        """For a table under `HISTORY_HEADER`."""
        return [
            [
                *(place, one.run, one.header.at[:10], str(one.header.git or ""), one.summary.cases),
                *(one.summary.tally.rate, one.summary.tally.span, ", ".join(one.changed)),
                *(one.step.move if one.step else "", one.header.note or ""),
            ]
            for place, one in enumerate(self.entries, 1)
        ]

    def rows(self) -> list[dict[str, Any]]:
        return [one.row() for one in self.entries]

    def to_json(self) -> dict[str, Any]:
        overall = self.overall and self.overall.to_json()
        return {"runs": [one.to_json() for one in self.entries], "overall": overall, "conclusion": self.conclusion}


def _points(run: StoredRun, basis: object, load: Callable[[], Results]) -> dict[str, Point]:
    kept = remembered(["amounts", str(run.folder)], basis, lambda: amounts.moments_of(load().by_case().values()))
    return {name: Point.of_mean(run.name, Moments(*moments)) for name, moments in kept.items()}
