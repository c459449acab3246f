"""Turning a filled sheet into grades. Either every cell is understood, or nothing is recorded."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from casewright.base.errors import UsageError, refuse_all
from casewright.base.secrets import scrubbed
from casewright.base.text import one_line, printable, tokens
from casewright.dataset.store.history import Note
from casewright.review.grades import Grade, given_by, graded, grades_by_person
from casewright.review.queues import CONTESTED, DRAWN, Queue, is_drawn
from casewright.review.sheets.cells import FilledRow, FilledSheet
from casewright.review.sheets.references import Reference, lines_of, queues_by_hash
from casewright.review.sheets.rows import TO_GRADE
from casewright.review.sheets.subjects import ArmTrial, SheetSubject
from casewright.review.sheets.workbook import pieces
from casewright.runs.notes import VERDICT
from casewright.runs.records import list_runs
from casewright.runs.results import Result, Results

UNCLEAR = "which is neither pass nor fail"
PARTED = "is beside another text than the line that its reference names"


@dataclass(frozen=True)
class SheetGrade:
    arm: Results
    result: Result
    queue: Queue
    grade: Grade

    def news(self, person: str) -> Grade:
        """What the person has not already said, so that a second reading adds nothing, and overrules nobody."""
        written = (note for note in reversed(self.result.notes) if note.by.user == person)
        own = list(takewhile(lambda note: not note.withdraws, written))
        said, grade = given_by(self.result, person), self.grade
        if grade.comment in [one.text for note in own for one in Grade.in_note(note).comments]:
            grade = replace(grade, comment="")
        is_undrawn = self.queue.name in DRAWN and not is_drawn(self.result)
        if is_undrawn or (self.queue.name == CONTESTED and not any(note.settles for note in own)):
            return grade
        marks = {line: mark for line, mark in grade.marks.items() if said.marks.get(line) != mark}
        return replace(grade, marks=marks, verdict=None if grade.verdict == said.verdict else grade.verdict)

    def changes(self, person: str) -> int:
        """How many of the person's own earlier grades it changes."""
        return _differences(self.news(person), given_by(self.result, person))

    def disagreements(self, person: str) -> dict[str, int]:
        """With each other person, on how many lines."""
        others = grades_by_person(self.result).items()
        return {other: _differences(self.news(person), said) for other, said in others if other != person}

    def notes(self, subject: SheetSubject, person: str) -> Iterator[tuple[ArmTrial, Note]]:
        """For the trial, and for each identical reply that nobody has graded differently."""
        if (new := self.news(person)) == Grade():
            return
        queue = self.queue.name if self.queue.name != "all" and (new.marks or new.verdict) else None
        start = self.queue.presented if queue else lambda result: result  # A comment alone takes no marks away.
        before = Grade.of(start(self.result))
        for trial in subject.identical_to(ArmTrial(self.arm, self.result)):
            one = start(trial.result)
            waits = trial.arm is not self.arm and self.queue.admits(trial.result) and not self.queue.is_done(one)
            if waits or Grade.of(one) == before:
                yield trial, graded(trial.arm.run, one, Grade.of(one).plus(new), queue)[1]


def _differences(new: Grade, old: Grade) -> int:
    lines = sum(old.marks.get(line, mark) != mark for line, mark in new.marks.items())
    return lines + bool(new.verdict and old.verdict and new.verdict != old.verdict)


def queues_of(path: Path, filled: FilledSheet, subject: SheetSubject) -> dict[str, Queue]:
    """By hash. A sheet of another run or grid is refused."""
    queues, hashes = queues_by_hash(subject.id), {one.queue for one in filled.references}
    if hashes & queues.keys():
        return queues
    owners = dict[str, str]()
    for run in list_runs(subject.arms[0].run.project):
        part = run.header.experiment
        owners |= {run.header.id: f"run {run.name}"} | ({part.id: f"grid {part.grid}"} if part and part.grid else {})
    owner = next((name for key, name in owners.items() if hashes & queues_by_hash(key).keys()), None)
    remedy = f"It is of the {owner}, so name that." if owner else "Read it in the project that has its run."
    raise UsageError(f"is not a sheet of {subject.name}", place=path, remedy=remedy)


def grades_in(path: Path, filled: FilledSheet, subject: SheetSubject) -> list[SheetGrade]:
    queues, trials = queues_of(path, filled, subject), subject.trials
    problems, by_trial = [], defaultdict[str, list[tuple[Reference, FilledRow]]](list)
    for row in filled.rows:
        if (reference := row.reference) is None:
            problems.append(f"{row.address} is in a row that has lost its reference")
        elif reference.queue not in queues:
            problems.append(f"{row.address} is in a row from another run's sheet")
        elif fault := _fault(row, reference, trials.get(reference.trial)) or _clash(row, by_trial[reference.trial]):
            problems.append(f"{row.address} {fault}")
        else:
            by_trial[reference.trial].append((reference, row))
    if problems:
        raise refuse_all(problems, place=path, remedy=_remedy(problems, filled))
    return [
        SheetGrade(*trials[key], queues[rows[0][0].queue], _grade(trials[key].result, rows))
        for key, rows in by_trial.items()
    ]


def _remedy(problems: Sequence[str], filled: FilledSheet) -> str:
    beside_talk = (row for row in filled.rows if row.reference and not row.reference.line and row.written)
    if any(PARTED in one for one in problems) or any(row.part == TO_GRADE for row in beside_talk):
        return (
            "Nothing was recorded. The rows seem to have been sorted or moved without their Reference column. "
            "Undo that, or copy the grades into the sheet as it was sent."
        )
    words = " A grade is pass or fail, yes or no, 1 or 0, TRUE or FALSE, or ✓ or ✗."
    is_unclear = any(one.endswith(UNCLEAR) for one in problems)
    return "Nothing was recorded. Correct or empty each cell, and read the file again." + words * is_unclear


def _fault(row: FilledRow, reference: Reference, trial: ArmTrial | None) -> str | None:
    if trial is None or (result := trial.result).void:
        return "is about a reply that the run no longer has"
    lines = list(lines_of(result).values())
    if not result.case.fingerprint.startswith(reference.question) or reference.line > len(lines):
        return f"is about the case {result.case.id}, which has changed since, and needs a new sheet"
    if not row.written:
        return None
    if not reference.line:
        return f"says {one_line(row.written, 40)!r} beside the conversation, where there is no line to grade"
    if row.mark is None:
        return f"says {one_line(row.written, 40)!r}, {UNCLEAR}"
    # Sorting only some of the columns parts a grade from its reference.
    line, _ = next(pieces(printable(lines[reference.line - 1])))
    if row.text and tokens(row.text) != tokens(line):
        return f"{PARTED}, {one_line(line, 60)!r}"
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
