"""Where a person is in a run, and where each key takes them."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from casewright.base.errors import UsageError
from casewright.dataset.store.history import Mark, Note
from casewright.review.grades import Grade, graded, graders_of, shares_grade
from casewright.review.opinions import Opinions
from casewright.review.queues import CONTESTED, NARROWING, Queue
from casewright.runs.modes.trials import RunModes
from casewright.runs.notes import UNNAMED, VERDICT, with_kept_comments
from casewright.runs.results import Result, Results, distinct

REVIEWS = ("disputed", "suspect", CONTESTED)
"""Queues of trials that have been graded once already."""


def lines_of(result: Result) -> list[str]:
    """A case with no rubric is graded as a whole."""
    return [*([] if result.case.rubric else [VERDICT]), *result.case.lines]


def open_lines(result: Result) -> list[str]:
    """The lines that still wait for a person. A check that has run does not."""
    if result.void or (result.note and result.note.overall):
        return []
    if not result.case.rubric:
        return [] if result.is_graded_by_person else [VERDICT]
    checked = result.automatic.keys() & result.case.numbered_checks.keys()
    return [line for line in result.case.lines if line not in result.personal and line not in checked]


def earlier_grade(result: Result, notes: Iterable[Note]) -> Grade:
    """What undo goes back to, from the stored notes. A note that repeats the last but one was itself an undo."""
    grades = [Grade()]
    for note in with_kept_comments(notes):
        if note.attempt == result.attempt:
            grade = Grade.of(replace(result, note=note))
            grades = grades[:-1] if grades[-2:-1] == [grade] else [*grades, grade]
    return grades[max(0, len(grades) - 2)]


class GradingCursor:
    def __init__(self, results: Results, source: Queue, user: str | None, keeping: Collection[object] = ()) -> None:
        """Trials whose keys are in `keeping` stay, though their new grades have taken them out of the queue."""
        self.run, self.source, self.user = results.run, source, user or UNNAMED
        self.modes = RunModes.of(results.run)
        self.unmade = results.planned - len(results.trials)
        admitted = results.trials if source.name == "all" else source.trials(results)
        if keeping and not source.is_blind:
            keys = {*keeping, *(one.key for one in admitted)}
            admitted = [one for one in results.trials if one.key in keys]
        if not source.is_blind:
            admitted = sorted(admitted, key=lambda one: not one.split)
        self.trials = [source.presented(one) for one in admitted]
        graders = {one.attempt: graders_of(one) for one in admitted if one.notes}
        self._of_others = {attempt for attempt, names in graders.items() if names and self.user not in names}
        """The attempts that only other people have graded."""
        compared = distinct(one for one in self.trials if one.disputes)
        self.disputes = Counter(disputed for one in compared for disputed in one.disputes.values())
        """The lines on which the person and the judge differ (True) and agree (False)."""
        self.queue: list[int] = []
        """The positions of the trials being worked through."""
        self.counts: Counter[str] = Counter()
        """The queue's replies by their standing. Identical ones count once, as they are graded once."""
        self.place = 0
        self.line = ""
        self.steps: list[tuple[str, str, Grade]] = []
        """For undo: each graded attempt and line, with the grade that it had before."""
        self.work_through(range(len(self.trials)))

    @property
    def current(self) -> Result:
        if not self.queue:
            raise UsageError("There is no trial to grade.")
        return self.trials[self.queue[self.place]]

    def work_through(self, positions: Iterable[int]) -> None:
        attempt, line = (self.current.attempt, self.line) if self.queue else ("", "")
        self.queue = list(positions)
        self.counts = self._standings(self.queue)
        if not self.return_to(attempt, line):
            self.visit(0)
            if self.queue and not self.waits(self.current):
                self.advance()

    def return_to(self, attempt: str, line: str) -> bool:
        for place, position in enumerate(self.queue):
            if self.trials[position].attempt == attempt:
                self.visit(place)
                self.line = line if line in lines_of(self.current) else self.line
                return True
        return False

    def visit(self, place: int) -> None:
        self.place = max(0, min(place, len(self.queue) - 1))
        if self.queue:
            result = self.current
            disputed = [line for line, differs in result.disputes.items() if differs]
            suspect = [line for line, mark in result.personal.items() if mark == "invalid"]
            in_question = {"disputed": disputed, "suspect": suspect, CONTESTED: Opinions.of(result).contested}.get(
                self.source.name
            )
            self.line = (in_question or open_lines(result) or lines_of(result))[0]

    def waits(self, result: Result) -> bool:
        return bool(open_lines(result)) or (self.source.name in REVIEWS and not self.source.is_done(result))

    @property
    def queue_name(self) -> str | None:
        """As a grade records it."""
        return None if self.source.name == "all" else self.source.name

    def _standing(self, result: Result) -> str:
        if self.waits(result):
            return "waiting"
        return "others" if result.attempt in self._of_others else result.outcome

    def _standings(self, positions: Iterable[int]) -> Counter[str]:
        replies = {(self.trials[at].reply_key, self._standing(self.trials[at])) for at in positions}
        return Counter(standing for _, standing in replies)

    def advance(self) -> bool:
        """Go to the next trial that waits, coming round to those that were skipped."""
        # The narrowing queue is ordered anew as grades come in, and a trial that is passed over breaks its draw.
        start = 0 if self.source.name == NARROWING else self.place + 1
        places = range(len(self.queue))
        for place in (*places[start:], *places[:start]):
            if self.waits(self.trials[self.queue[place]]):
                self.visit(place)
                return True
        return False

    def move_line(self, step: int) -> None:
        lines = lines_of(self.current)
        self.line = lines[max(0, min(lines.index(self.line) + step, len(lines) - 1))]

    def marking(self, mark: Mark) -> Grade:
        """The grade that marking the current line gives."""
        result, so_far = self.current, Grade.of(self.current)
        if self.line != VERDICT:
            return so_far.plus(Grade({self.line: mark}))
        if mark != "invalid":
            return so_far.plus(Grade(verdict="right" if mark == "pass" else "wrong"))
        if not result.case.numbered_checks:
            raise UsageError("This case has no line to suspect.", remedy="Edit the case, or leave a comment.")
        return so_far.plus(Grade(dict.fromkeys(result.case.numbered_checks, mark)))

    def passing_the_rest(self) -> Grade:
        """A check that failed still counts: overruling one takes a key of its own."""
        result, waiting = self.current, open_lines(self.current)
        if waiting == [VERDICT]:
            return Grade.of(result).plus(Grade(verdict="wrong" if result.graded_outcome == "failed" else "right"))
        return Grade.of(result).plus(Grade(dict.fromkeys(waiting, "pass")))

    def give(self, grade: Grade, *, undoable: bool = True) -> None:
        """Identical replies get it too, and so no longer wait."""
        before = self.current
        alike = [self.queue[self.place]]
        if before.reply_hash:
            alike += [position for position, other in enumerate(self.trials) if shares_grade(other, before)]
        listed = [position for position in self.queue if self.trials[position].case.id == before.case.id]
        self.counts.subtract(self._standings(listed))
        for position in alike:
            self.trials[position], _ = graded(self.run, self.trials[position], grade, self.queue_name)
            if grade.given:
                self._of_others.discard(self.trials[position].attempt)
        self.counts.update(self._standings(listed))
        self.disputes.subtract(before.disputes.values())
        self.disputes.update(self.current.disputes.values())
        if undoable:
            self.steps.append((before.attempt, self.line, Grade.of(before)))

    def move_on(self, *, correcting: bool = False) -> None:
        """To the next line that waits, or the next trial. Someone correcting a graded trial goes line by line."""
        lines, waiting = lines_of(self.current), open_lines(self.current)
        later = lines[lines.index(self.line) + 1 :]
        if correcting and self.source.name not in REVIEWS:
            waiting = [one.id for one in self.current.case.rubric if one.id in later]
        if waiting:
            self.line = next((line for line in later if line in waiting), waiting[0])
        else:
            self.advance()

    def last_graded(self, user: str | None) -> Result | None:
        """By that person. A grade that is still being saved has no author yet."""
        own = (one for one in self.trials if one.note and one.note.by.user in (user, None))
        touched: Sequence[Result] = [one for one in own if Grade.of(one) != Grade()]
        return max(touched, key=lambda one: one.note.at if one.note else "", default=None)
