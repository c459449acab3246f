"""Which trials a person grades next. A queue is worked out from the run, so nothing is ever queued twice."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace

from casewright.runs.store.results import Result, Results

RANDOM = "random"


@dataclass(frozen=True)
class Queue:
    name: str
    about: str
    admits: Callable[[Result], object]

    @property
    def is_blind(self) -> bool:
        """The automatic grades stay hidden, so that they cannot sway grades that will calibrate them."""
        return self.name == RANDOM

    def trials(self, results: Results) -> list[Result]:
        """Its trials in order, done or not."""
        admitted = [result for result in results.trials if not result.void and self.admits(result)]
        if self.name == RANDOM:
            admitted.sort(key=lambda result: hashlib.sha256(f"{results.run.header.id}{result.key}".encode()).digest())
        else:
            admitted.sort(key=lambda result: not result.split)
        return admitted

    def is_done(self, result: Result) -> bool:
        if self.name == RANDOM:  # A grade from another queue was not blind, so it is given again.
            return result.is_graded_by_person and result.note is not None and result.note.queue == RANDOM
        if self.name == "disputed":
            return not any(result.disputes.values()) or (result.note is not None and result.note.queue == self.name)
        return result.is_graded_by_person and not (self.name == "suspect" and self.admits(result))

    def presented(self, result: Result) -> Result:
        """The trial as grading should start from: in the random queue, without marks given elsewhere."""
        if self.name == RANDOM and result.note and result.note.queue != RANDOM:
            return replace(result, note=result.note.replace(rubric={}, checks={}, verdict=None, overall=False))
        return result

    def waiting(self, results: Results) -> list[Result]:
        return [result for result in self.trials(results) if not self.is_done(result)]


QUEUES = {
    queue.name: queue
    for queue in (
        Queue("all", "every trial", lambda result: True),
        Queue("ungraded", "what checks and judge left open", lambda result: result.automatic_outcome == "ungraded"),
        Queue(
            "judge-failed",
            "what the judge or a check failed, or could not grade",
            lambda result: result.automatic_outcome == "failed" or any(one.error for one in result.gradings.values()),
        ),
        Queue("split", "where a panel of judges is split", lambda result: result.split),
        Queue("disputed", "where you and the judge disagree", lambda result: any(result.disputes.values())),
        Queue("suspect", "lines marked as suspect", lambda result: "invalid" in result.personal.values()),
        Queue(RANDOM, "a blind random draw, which corrects the judge's pass rate", lambda result: True),
    )
}
