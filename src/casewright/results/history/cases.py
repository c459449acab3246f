"""One case through a series of runs, and when it began to fail."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from casewright.base.text import counted, one_line
from casewright.results.history.changes import changes_between
from casewright.runs.loading import load_cases
from casewright.runs.records import StoredRun
from casewright.runs.results import Results
from casewright.runs.scores import Outcome

CASE_HEADER = ("run", "date", "outcome", "passed", "changed", "why")


@dataclass(frozen=True)
class CaseInRun:
    run: str
    at: str
    outcome: Outcome
    """As most of its trials went. It is ungraded while those that are open could turn that."""
    passed: int
    trials: int
    changed: dict[str, str]
    """Since the last run that had the case. Here `cases` is about this case alone."""
    why: str

    @classmethod
    def of(cls, results: Results, before: Results | None) -> "CaseInRun":
        outcomes, planned = [one.outcome for one in results.trials], results.planned
        passed, failed = outcomes.count("passed"), outcomes.count("failed")
        undecided: Outcome = "void" if set(outcomes) == {"void"} else "ungraded"
        outcome = "passed" if passed * 2 > planned else "failed" if failed * 2 >= planned else undecided
        faulty = (one for one in results.trials if one.faults)
        why = next((f"it crashed: {one.stopped}" if one.crashed else "; ".join(one.faults) for one in faulty), "")
        changed = changes_between(before, results) if before else {}
        return cls(results.run.name, results.run.header.at, outcome, passed, planned, changed, why)

    @property
    def cells(self) -> list[object]:
        """For a table under `CASE_HEADER`."""
        share = f"{self.passed} of {self.trials}"
        return [self.run, self.at[:10], self.outcome, share, ", ".join(self.changed), one_line(self.why, 70)]


@dataclass(frozen=True)
class CaseHistory:
    case: str
    entries: Sequence[CaseInRun]

    @classmethod
    def of(cls, case: str, runs: Sequence[StoredRun]) -> "CaseHistory":
        loaded = (load_cases(run, [case]) for run in sorted(runs, key=lambda run: run.header.at))
        found = [one for one in loaded if one.trials]
        return cls(case, [CaseInRun.of(one, before) for one, before in zip(found, [None, *found], strict=False)])

    @property
    def _decided(self) -> list[CaseInRun]:
        return [one for one in self.entries if one.outcome in ("passed", "failed")]

    @property
    def failing_since(self) -> CaseInRun | None:
        """The first of the failures that no pass has followed."""
        failures = list(takewhile(lambda one: one.outcome == "failed", reversed(self._decided)))
        return failures[-1] if failures else None

    @property
    def conclusion(self) -> str:
        decided, first = self._decided, self.failing_since
        if not decided:
            return "No run has graded it."
        if not first:
            failures = [one for one in decided if one.outcome == "failed"]
            earlier = f"last failed in {failures[-1].run}" if failures else "has failed in no run"
            return f"It passed in {decided[-1].run}, and {earlier}."
        if first is decided[0]:
            return f"It has never passed, in {counted(len(decided), 'graded run')} since {first.run}."
        passed = decided[decided.index(first) - 1]
        between = self.entries[self.entries.index(passed) + 1 : self.entries.index(first) + 1]
        changed = "; ".join(f"{what}: {how}" for one in between for what, how in one.changed.items())
        began = f"It began to fail in {first.run}, on {first.at[:10]}, after passing in {passed.run}."
        return f"{began} Changed: {changed or 'nothing recorded'}."

    def rows(self) -> list[dict[str, Any]]:
        return [vars(one) | {"changed": ", ".join(one.changed)} for one in self.entries]

    def to_json(self) -> dict[str, Any]:
        return {
            "case": self.case,
            "runs": [vars(one) | {"changed": list(one.changed)} for one in self.entries],
            "failing_since": self.failing_since and self.failing_since.run,
            "conclusion": self.conclusion,
        }
