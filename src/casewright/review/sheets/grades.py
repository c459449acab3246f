"""Turning a filled sheet into grades. Either every cell is understood, or nothing is recorded."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from casewright.base.errors import UsageError, refuse_all
from casewright.base.secrets import scrubbed
from casewright.base.text import one_line, printable, tokens
from casewright.dataset.case import Case
from casewright.dataset.store.history import Note
from casewright.review.grades import VERDICT, Grade, given_by, graded, shares_grade
from casewright.review.queues import CONTESTED, DRAWN, Queue, is_drawn
from casewright.review.sheets.cells import FilledRow, filled_rows
from casewright.review.sheets.references import Reference, lines_of, queues_by_hash, trial_hash
from casewright.review.sheets.workbook import pieces
from casewright.runs.records import StoredRun, list_runs
from casewright.runs.results import Result, Results

REMEDY = (
    "Nothing was recorded. Correct or empty each cell, and read the file again. "
    "A grade is pass or fail, yes or no, 1 or 0, TRUE or FALSE, or ✓ or ✗."
)


@dataclass(frozen=True)
class SheetGrade:
    result: Result
    queue: Queue
    grade: Grade

    def news(self, person: str) -> Grade:
        """What the person has not already said, so that a second reading adds nothing, and overrules nobody."""
        own = [note for note in self.result.notes if note.by.user == person]
        said, grade = given_by(self.result, person), self.grade
        if grade.comment in [note.text for note in own]:
            grade = replace(grade, comment="")
        is_undrawn = self.queue.name in DRAWN and not is_drawn(self.result)
        if is_undrawn or (self.queue.name == CONTESTED and not any(note.settles for note in own)):
            return grade
        marks = {line: mark for line, mark in grade.marks.items() if said.marks.get(line) != mark}
        return replace(grade, marks=marks, verdict=None if grade.verdict == said.verdict else grade.verdict)

    def notes(self, run: StoredRun, trials: Sequence[Result], person: str) -> Iterator[tuple[Case, Note]]:
        """For the trial and its repeats, among the case's trials."""
        if (new := self.news(person)) == Grade():
            return
        queue = self.queue.name if self.queue.name != "all" and (new.marks or new.verdict) else None
        start = self.queue.presented if queue else lambda result: result  # A comment alone takes no marks away.
        first = start(self.result)
        for one in (first, *(other for other in map(start, trials) if shares_grade(other, first))):
            yield one.case, graded(run, one, Grade.of(first).plus(new), queue)[1]


def grades_in(path: Path, results: Results) -> list[SheetGrade]:
    filled, references = filled_rows(path)
    run, queues = results.run, queues_by_hash(results.run)
    if not any(one.queue in queues for one in references):
        raise _of_another_run(path, run, {one.queue for one in references})
    trials = {trial_hash(run, one): one for one in results.trials}
    problems, by_trial = [], defaultdict[str, list[tuple[Reference, FilledRow]]](list)
    for row in filled:
        if (reference := row.reference) is None:
            problems.append(f"{row.address} is in a row that has lost its reference")
        elif reference.queue not in queues:
            problems.append(f"{row.address} is in a row from another run's sheet")
        elif fault := _fault(row, reference, trials.get(reference.trial)) or _clash(row, by_trial[reference.trial]):
            problems.append(f"{row.address} {fault}")
        else:
            by_trial[reference.trial].append((reference, row))
    if problems:
        raise refuse_all(problems, place=path, remedy=REMEDY)
    return [
        SheetGrade(trials[key], queues[rows[0][0].queue], _grade(trials[key], rows)) for key, rows in by_trial.items()
    ]


def _of_another_run(path: Path, run: StoredRun, hashes: set[str]) -> UsageError:
    owner = next((one.name for one in list_runs(run.project) if hashes & queues_by_hash(one).keys()), None)
    remedy = f"It is of the run {owner}, so name that." if owner else "Read it in the project that has its run."
    return UsageError(f"is a sheet of another run than {run.name}", place=path, remedy=remedy)


def _fault(row: FilledRow, reference: Reference, result: Result | None) -> str | None:
    if result is None or result.void:
        return "is about a reply that the run no longer has"
    lines = list(lines_of(result).values())
    if not result.case.fingerprint.startswith(reference.question) or reference.line > len(lines):
        return f"is about the case {result.case.id}, which has changed since, and needs a new sheet"
    if not row.written:
        return None
    if not reference.line:
        return f"says {one_line(row.written, 40)!r} beside the conversation, where there is no line to grade"
    if row.mark is None:
        return f"says {one_line(row.written, 40)!r}, which is neither pass nor fail"
    # Sorting only some of the columns parts a grade from its reference.
    line, _ = next(pieces(printable(lines[reference.line - 1])))
    if row.text and tokens(row.text) != tokens(line):
        return f"is beside another text than the line that its reference names, {one_line(line, 60)!r}"
    return None


def _clash(row: FilledRow, earlier: Sequence[tuple[Reference, FilledRow]]) -> str | None:
    for reference, other in earlier:
        if row.reference and row.reference.queue != reference.queue:
            return f"and {other.address} grade one reply from two different sheets"
        if reference == row.reference and row.mark and other.mark not in (None, row.mark):
            return f"and {other.address} give one line different grades"
    return None


def _grade(result: Result, rows: Sequence[tuple[Reference, FilledRow]]) -> Grade:
    """The comments are joined in an order of their own, so that sorting the sheet changes nothing."""
    lines = ["", *lines_of(result)]
    marks = {lines[reference.line]: mark for reference, row in rows if (mark := row.mark)}
    said = sorted({(reference.line, row.comment) for reference, row in rows if row.comment})
    comment = "; ".join(f"{lines[line]}: {text}" if line and len(lines) > 2 else text for line, text in said)
    if result.case.rubric or not marks:
        return Grade(marks, comment=scrubbed(comment))
    return Grade(verdict="right" if marks[VERDICT] == "pass" else "wrong", comment=scrubbed(comment))
