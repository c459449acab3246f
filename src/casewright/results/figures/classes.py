"""What a run's classes can show: a rate where there are cases enough, and otherwise only what failed."""

from dataclasses import dataclass

from casewright.base.text import counted
from casewright.results.figures.summary import Summary
from casewright.results.figures.tally import Tally

FEWEST_CASES = 5
"""With fewer, an interval spans half of all the rates there are, or more."""
MAX_NAMED = 8


@dataclass(frozen=True)
class ClassFigures:
    rated: list[tuple[str, Tally]]
    """Worst first."""
    small: list[tuple[str, Tally]]
    """Those with too few cases for a rate, the most failures first."""

    @classmethod
    def of(cls, summary: Summary, trials: int) -> "ClassFigures":
        """`trials` is the number for each case. A run's only class says no more than the run does."""
        classes = summary.worst_classes if len(summary.classes) > 1 else []
        is_rated = {name: tally.trials + tally.missing >= FEWEST_CASES * trials for name, tally in classes}
        small = sorted((one for one in classes if not is_rated[one[0]]), key=lambda one: -one[1].failed)
        return cls([one for one in classes if is_rated[one[0]]], small)

    @property
    def note(self) -> str:
        """Of the small classes."""
        if not self.small:
            return ""
        subject = counted(len(self.small), *(("other class", "other classes") if self.rated else ("class", "classes")))
        said = f"{subject} {'have' if self.small[1:] else 'has'} under {FEWEST_CASES} cases, too few for a rate."
        if not (failing := [(name, tally) for name, tally in self.small if tally.failed]):
            return said
        named = ", ".join(f"{name} ({tally.failed} of {tally.trials})" for name, tally in failing[:MAX_NAMED])
        rest = f" and {len(failing) - MAX_NAMED:,} more" if failing[MAX_NAMED:] else ""
        return f"{said} Trials failed in {named}{rest}."
