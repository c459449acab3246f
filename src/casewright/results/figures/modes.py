"""How often a judge or a check found each of the project's failure modes in a run."""

from dataclasses import dataclass, replace
from typing import Any

from casewright.runs.modes.definitions import TAG
from casewright.runs.modes.findings import strata_in
from casewright.runs.modes.trials import RunModes
from casewright.runs.results import Results
from casewright.statistics.strata import StratifiedRate, stratified_rate

MODE_HEADER = ("failure mode", "found by", "found", "of", "unknown", "rate in the run", "its cases fail")


@dataclass(frozen=True)
class ModeFigures:
    mode: str
    by: str | None
    found: int
    decided: int
    unknown: int
    rate: StratifiedRate
    """Only a count gives one. The cases that carry a detector are no random sample of the run."""
    failed: int
    """Of the decided trials of the cases that were made for this mode."""
    trials: int

    @property
    def cells(self) -> list[object]:
        counts = [self.by, self.found, self.decided, self.unknown] if self.by else [""] * 4
        own = f"{self.failed:,} of {self.trials:,}" if self.trials else ""
        return [self.mode, *counts, str(self.rate) if self.rate.total else "", own]

    def to_json(self) -> dict[str, Any]:
        counts = {"count": self.found, "judged": self.decided, "unknown": self.unknown}
        rate = {"rate": self.rate.value, "interval": self.rate.interval}
        return {
            "mode": self.mode,
            "by": self.by,
            **counts,
            **rate,
            "cases": {"failed": self.failed, "trials": self.trials},
        }


def mode_figures(results: Results, modes: RunModes) -> list[ModeFigures]:
    """The commonest first. A holdout shows none."""
    if results.run.header.holdout or not modes.modes:
        return []
    trials = [one for one in results.trials if not one.void]
    said, figures = list(map(modes.said_of, trials)), []
    for name, mode in modes.modes.items():
        tags = {TAG + one for one in {*mode.formerly} - modes.modes.keys() | {name}}
        findings = [one[name] for one in said if name in one]
        answers = [one.found for one in findings if one.found is not None]
        own = [one.outcome == "failed" for one in trials if one.is_decided and tags.intersection(one.case.tags)]
        if findings or own:
            rate = stratified_rate(strata_in(modes.findings[name], (one.attempt for one in trials)))
            counts = sum(answers), len(answers), len(findings) - len(answers)
            by = findings[0].by if findings else None
            figures.append(ModeFigures(name, by, *counts, by_case(rate, results), sum(own), len(own)))
    return sorted(figures, key=lambda one: -one.found)


def by_case(rate: StratifiedRate, results: Results) -> StratifiedRate:
    """Trials of one case are not independent, so the interval counts no more of them than there are cases."""
    if results.run.header.arm.is_traces:
        return rate
    return replace(rate, effective=min(rate.effective, len(results.cases)))
