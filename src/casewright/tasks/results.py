"""What a suite's two runs show, task by task."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from casewright.engine.plans.experiments import latest_experiment
from casewright.files.project import ProjectFolder
from casewright.gate.evidence import GateVerdict
from casewright.gate.stored import gate_graded
from casewright.results.figures.summary import Summary, summarise
from casewright.results.figures.tally import Tally
from casewright.runs.results import Results
from casewright.tasks.suites import TaskSuite
from casewright.tasks.trials import ARMS, origin_of

FEWEST_TRIALS, LOWEST_RATE, HIGHEST_RATE = 6, 0.15, 0.95


@dataclass(frozen=True)
class TaskResult:
    task: str
    baseline: Tally
    candidate: Tally

    @property
    def discriminates(self) -> bool | None:
        """It is neither always passed nor always failed, over both arms. None while there are too few trials."""
        passed = self.baseline.passed + self.candidate.passed
        graded = passed + self.baseline.failed + self.candidate.failed
        return LOWEST_RATE <= passed / graded <= HIGHEST_RATE if graded >= FEWEST_TRIALS else None

    @property
    def cells(self) -> list[str]:
        counts = (
            f"{one.passed}/{one.trials}"
            + "".join(f", {count} {name}" for name in ("crashed", "ungraded", "void") if (count := getattr(one, name)))
            for one in (self.baseline, self.candidate)
        )
        return [self.task, *counts, {True: "yes", False: "no", None: "too few trials"}[self.discriminates]]

    def to_json(self) -> dict[str, Any]:
        arms = {"baseline": self.baseline.to_json(), "candidate": self.candidate.to_json()}
        return {"task": self.task, **arms, "discriminates": self.discriminates}


@dataclass(frozen=True)
class TaskResults:
    HEADER = ("task", *ARMS, "discriminates")

    baseline: Results
    candidate: Results

    @classmethod
    def latest(cls, project: ProjectFolder, suite: TaskSuite) -> "TaskResults | None":
        arms = latest_experiment(project, origin_of(suite), ARMS)
        return cls(*arms) if arms else None

    @cached_property
    def summaries(self) -> list[Summary]:
        return [summarise(self.baseline), summarise(self.candidate)]

    @property
    def tasks(self) -> list[TaskResult]:
        before, after = self.baseline.by_case(), self.candidate.by_case()
        return [TaskResult(name, Tally.of(before[name]), Tally.of(after[name])) for name in before]

    @cached_property
    def verdict(self) -> GateVerdict | None:
        """None until every trial is graded: leaving out those that wait would leave only the failed checks."""
        is_graded = all(one.complete and not one.tally.ungraded for one in self.summaries)
        return gate_graded(self.baseline, self.candidate) if is_graded else None

    def to_json(self) -> dict[str, Any]:
        arms = {label: summary.to_json() for label, summary in zip(ARMS, self.summaries, strict=True)}
        decided = self.verdict.to_json() if self.verdict else {"decision": None}
        discriminating = [one.task for one in self.tasks if one.discriminates]
        return arms | decided | {"tasks": [one.to_json() for one in self.tasks], "discriminating": discriminating}
