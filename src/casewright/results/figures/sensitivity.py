"""How small a change the dataset can show, and how many cases a smaller one would take."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from casewright.base.text import counted, percent
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.index import Entry
from casewright.results.figures.health import outcomes_by_arm
from casewright.results.suspects.ranking import dataset_runs
from casewright.statistics.power import POWER, cases_needed, smallest_change

SENSITIVITY = "sensitivity"
USUAL_CHANGE, USUAL_NOISE = 0.05, 0.1
LEAST_REPEATED = 20


@dataclass(frozen=True)
class Sensitivity:
    cases: int
    """Those that have something to be graded by."""
    noise: float
    """The share of cases whose outcome differs between two runs of one arm."""
    is_measured: bool
    detectable: float | None
    change: float
    more_cases: int

    @property
    def summary(self) -> str:
        size = f"{self.detectable * 100:.3g} points" if self.detectable else ""
        found = f"can detect a change of {size}" if size else "cannot detect a change of any size"
        more = counted(self.more_cases, "more case") if self.more_cases else "no more cases"
        return f"{counted(self.cases, 'case')} {found}; {self.change * 100:g} points would need {more}"

    @property
    def basis(self) -> str:
        source = "as repeated trials show" if self.is_measured else "which is assumed until an arm is run twice"
        return (
            f"That is for the gate to find it {percent(POWER)} of the time, with one trial of each case, "
            f"when {percent(self.noise)} of outcomes flip by chance, {source}."
        )

    def to_json(self) -> dict[str, Any]:
        return {"finding": SENSITIVITY, "summary": self.summary, "ids": [], "details": {}} | vars(self)


def sensitivity_of(dataset: Dataset, active: Sequence[Entry], change: float = USUAL_CHANGE) -> Sensitivity:
    graded = [entry for entry in active if entry.checks or entry.rubric]
    flips = []
    for arms in outcomes_by_arm(dataset_runs(dataset), graded, fresh=True)[0].values():
        repeated = [(one["passed"], one["failed"], one.total()) for one in arms.values() if one.total() > 1]
        if repeated:
            flips.append(fmean(2 * passed * failed / (trials * (trials - 1)) for passed, failed, trials in repeated))
    is_measured = len(flips) >= max(1, min(LEAST_REPEATED, len(graded)))
    noise = fmean(flips) if is_measured else USUAL_NOISE
    more = max(0, cases_needed(change, noise) - len(graded))
    return Sensitivity(len(graded), noise, is_measured, smallest_change(len(graded), noise), change, more)
