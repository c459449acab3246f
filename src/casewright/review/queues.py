"""Which trials a person grades next. A queue is worked out from the run, so nothing is ever queued twice."""

import hashlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count, filterfalse, takewhile

from casewright.files.authors import current_author
from casewright.review.opinions import Opinions
from casewright.runs.notes import UNNAMED
from casewright.runs.results import Result, Results, distinct
from casewright.statistics.allocation import JudgedStratum

RANDOM, NARROWING, SECOND, CONTESTED = "random", "narrowing", "second", "contested"
DRAWN = (RANDOM, NARROWING)
"""The queues whose grades may correct a judge's pass rate."""


def is_drawn(result: Result) -> bool:
    return result.note is not None and result.note.queue in DRAWN


def is_decided_by_person(result: Result) -> bool:
    """One failed line decides a trial, so the lines after it need no grade."""
    marks = result.personal.values()
    return "fail" in marks or (result.is_graded_by_person and (result.outcome != "ungraded" or "invalid" in marks))


def is_sampled(result: Result) -> bool:
    return is_drawn(result) and is_decided_by_person(result)


def lot_of(results: Results, result: Result) -> bytes:
    """Its place in an order that is random, and always the same for one run."""
    return hashlib.sha256(f"{results.run.header.id}{result.key}".encode()).digest()


@dataclass(frozen=True)
class Queue:
    name: str
    about: str
    admits: Callable[[Result], object]

    @property
    def is_blind(self) -> bool:
        """Other grades stay hidden, so that they cannot sway the grades that will measure them."""
        return self.name in (*DRAWN, SECOND)

    def trials(self, results: Results, person: str | None = None) -> list[Result]:
        """Its trials in order, done or not. `person` is who will grade them, if not the one at this machine."""
        admitted = [result for result in results.trials if not result.void and self.admits(result)]
        if not self.is_blind:
            return sorted(admitted, key=lambda result: not result.split)
        admitted.sort(key=lambda result: lot_of(results, result))
        if self.name == SECOND:
            me = (current_author(results.run.project.root).user or UNNAMED) if person is None else person
            return [result for result in admitted if next(iter(Opinions.of(result).marks)) != me]
        if used := {one.reply_key for one in results.trials if one.is_used}:  # A judge has learnt its repeats too.
            admitted = [one for one in admitted if one.reply_key not in used]
        return _narrowing_first(results, admitted) if self.name == NARROWING else admitted

    def is_done(self, result: Result) -> bool:
        if self.name in DRAWN:  # A grade from another queue was not blind, so it is given again.
            return result.is_graded_by_person and is_drawn(result)
        if self.name == SECOND:
            return result.is_graded_by_person and len(Opinions.of(result).marks) > 1
        if self.name == CONTESTED:
            return not Opinions.of(result).contested
        if self.name == "disputed":
            return not any(result.disputes.values()) or (result.note is not None and result.note.queue == self.name)
        return result.is_graded_by_person and not (self.name == "suspect" and self.admits(result))

    def presented(self, result: Result) -> Result:
        """The trial as grading should start from: in a blind queue, without marks given elsewhere."""
        if not (result.note and self.is_blind):
            return result
        unmarked = result.note.replace(rubric={}, checks={}, verdict=None, overall=False)
        if self.name == SECOND:
            return result if len(Opinions.of(result).marks) > 1 else replace(result, note=unmarked.replace(text=""))
        return result if is_drawn(result) else replace(result, note=unmarked)

    def waiting(self, results: Results, person: str | None = None) -> list[Result]:
        """Identical replies wait as one, since a grade of the first is a grade of them all."""
        return distinct(result for result in self.trials(results, person) if not self.is_done(result))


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
        Queue(RANDOM, "a blind random draw, which corrects the judge's pass rate", lambda result: not result.is_used),
        Queue(NARROWING, "a blind draw that narrows the corrected rate soonest", lambda result: not result.is_used),
        Queue(SECOND, "what another person has graded, blind", lambda result: Opinions.of(result).marks),
        Queue(CONTESTED, "where people disagree; your grade settles it", lambda result: Opinions.of(result).differing),
    )
}


def _stratum_of(result: Result) -> int:
    """A trial that the judge left open goes with those that it failed.

    To leave it out would be to choose by outcome, since one that a check has failed is never open.
    """
    return int(result.automatic_outcome != "passed")


def _draws(results: Results) -> list[list[Result]]:
    """The trials in their random order. Once the narrowing queue is used, each stratum is a draw of its own."""
    frame = QUEUES[RANDOM].trials(results)
    if any(one.note and one.note.queue == NARROWING for one in frame):
        return [[one for one in frame if _stratum_of(one) == at] for at in (0, 1)]
    return [frame]


def _counted(draws: list[list[Result]]) -> list[Result]:
    """Only a draw's unbroken start counts: to skip would be to choose."""
    return [one for draw in draws for one in takewhile(is_sampled, draw)]


def _stranded(draws: list[list[Result]]) -> list[Result]:
    """The first trial of each graded reply that counts nowhere. A repeat has its grade from an identical reply."""
    counted = {one.reply_key for one in _counted(draws)}
    return distinct(one for draw in draws for one in draw if is_sampled(one) and one.reply_key not in counted)


def grades_counted(results: Results) -> int:
    """One for each reply, though the judge may have passed one of its repeats and failed another."""
    return len(distinct(one for one in _counted(_draws(results)) if one.is_decided))


def gaps_in(results: Results) -> list[Result]:
    """The trials without a grade that keep later grades of their draw from counting."""
    draws, gaps = _draws(results), list[Result]()
    stranded = {one.key for one in _stranded(draws)}
    for draw in draws:
        last = max((at for at, one in enumerate(draw) if one.key in stranded), default=0)
        gaps += filterfalse(is_sampled, draw[:last])
    return distinct(gaps)


def strata_of(results: Results) -> list[JudgedStratum]:
    """What the judge passed, and the rest."""
    draws, strata = _draws(results), []
    counted, waiting = _counted(draws), _stranded(draws)
    for at in (0, 1):
        own = [one for draw in draws for one in draw if _stratum_of(one) == at]
        drawn = [one for one in counted if _stratum_of(one) == at]
        verdicts = [one.outcome == "passed" for one in drawn if one.is_decided]
        repeats = tuple(Counter(one.reply_key for one in drawn if one.is_decided).values())
        size = sum(_stratum_of(one) == at for one in results.trials if not one.void)
        stranded = sum(_stratum_of(one) == at for one in waiting)
        strata.append(JudgedStratum(size, verdicts, len(own) - len(drawn), stranded, repeats))
    return strata


def _narrowing_first(results: Results, trials: list[Result]) -> list[Result]:
    """Each stratum keeps its random order, so that favouring one of them biases nothing."""
    strata, due = strata_of(results), (count(), count())
    turns = {one.attempt: strata[_stratum_of(one)].turn_of(next(due[_stratum_of(one)])) for one in trials}
    return sorted(trials, key=lambda one: (not QUEUES[NARROWING].is_done(one), turns[one.attempt]))
