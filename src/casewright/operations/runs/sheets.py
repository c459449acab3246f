"""Grading in a spreadsheet, for someone who has no terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line
from casewright.dataset.store.history import Note
from casewright.dataset.store.outputs import require_replaceable, write_output
from casewright.files.authors import Author, current_author
from casewright.grids.grid import grid_runs
from casewright.operations.answers import Answer, some
from casewright.operations.arguments import DryRun
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.results.figures.summary import summary_of
from casewright.review.calibration import is_judged
from casewright.review.grades import Grade, given_by, store_notes, withdrawal
from casewright.review.opinions import count_contested
from casewright.review.queues import CONTESTED, DRAWN, QUEUES, RANDOM, Queue, gaps_in
from casewright.review.sheets.cells import FilledSheet, read_sheet
from casewright.review.sheets.grades import SheetGrade, grades_in, queues_of
from casewright.review.sheets.references import Reference
from casewright.review.sheets.rows import rows_of
from casewright.review.sheets.subjects import ArmTrial, SheetSubject, shuffled
from casewright.review.sheets.workbook import workbook_of
from casewright.runs.loading import load_results
from casewright.runs.records import open_run

USUAL_FILE = "grading.xlsx"
"""Not after the run, whose name may tell of the arm."""


@operation("runs sheet")
def sheet(
    here: Context,
    run: Annotated[str, Flag("A run, a batch of traces or a grid.", "RUN", offers="runs")],
    *,
    write_to: Annotated[
        Path | None, Flag(f"The workbook to send. [default: {USUAL_FILE}]", "FILE.xlsx", names="-o --out")
    ] = None,
    queue: Annotated[str | None, Flag("Which trials it holds. [default: random]", choices=tuple(QUEUES))] = None,
    limit: Annotated[
        int | None, Flag("Only the queue's first N replies.", "N", names="-n --limit", least=1, most=10**15)
    ] = None,
    read_from: Annotated[
        Path | None, Flag("Record the grades in this filled sheet: xlsx, ods or CSV.", "FILE", names="--read")
    ] = None,
    grader: Annotated[str | None, Flag("Who grades it.", "NAME", names="--by")] = None,
    encoding: Annotated[str | None, Flag("For a CSV that is not Unicode, such as cp1252 or gbk.", "NAME")] = None,
    clear: Annotated[bool, Flag("Take back the grader's grades of the replies in the sheet that is read.")] = False,
    dry_run: DryRun = False,
) -> Answer[None]:
    """Write a queue as a workbook for an expert to grade, or read their grades back.

    For example: casewright runs sheet first --limit 50

    And once it is filled in: casewright runs sheet first --read grading.xlsx --by NAME

    The workbook shows neither the arm nor the judge's grades, and holds identical replies to one case once.
    A grid's arms are shuffled into one workbook.
    """
    if read_from and write_to:
        raise UsageError("a sheet is either written or read", remedy="Leave out one of the two files.")
    if read_from and (queue or limit):
        raise UsageError("a sheet already knows its queue and its trials", remedy="Leave out --queue and --limit.")
    if not read_from and (encoding or clear):
        raise UsageError("--encoding and --clear are for a sheet that is read", remedy="Add --read FILE.")
    if read_from and not one_line(grader or ""):
        raise UsageError("the grades need their grader's name", remedy="Add --by NAME.")
    subject = _subject(here, run)
    person = _as_known(here, subject, one_line(grader or ""))
    if not read_from:
        out = write_to or here.path(USUAL_FILE)
        return _write(here, subject, out, QUEUES[queue or RANDOM], limit, person, dry_run)
    return (_clear if clear else _read)(here, subject, read_from, read_sheet(read_from, encoding), person, dry_run)


def _subject(here: Context, name: str) -> SheetSubject:
    if (runs := grid_runs(here.project, name)) and (part := runs[0].header.experiment):
        return SheetSubject(name, part.id, list(map(load_results, runs)))
    run = open_run(here.project, name)
    return SheetSubject(run.name, run.header.id, [load_results(run)])


def _as_known(here: Context, subject: SheetSubject, person: str) -> str:
    """A name in other capitals is not another person."""
    known = [note.by.user for arm in subject.arms for one in arm.trials for note in one.notes]
    if not person or person in known:
        return person
    known.append(current_author(here.project.root).user)
    return next((name for name in known if name and name.casefold() == person.casefold()), person)


def _write(
    here: Context, subject: SheetSubject, out: Path, queue: Queue, limit: int | None, person: str, dry_run: bool
) -> Answer[None]:
    if out.suffix.lower() != ".xlsx":
        raise UsageError("a sheet is written as a workbook", place=out, remedy="Give it a name that ends in .xlsx.")
    require_replaceable(here.dataset, out)
    if not (waiting := subject.waiting(queue, person)):
        cause = f"no trial of {subject.name} waits in the queue {queue.name}"
        raise UsageError(cause, remedy="Choose another --queue.")
    conversations = [
        rows_of(arm.run, one, Reference.of(subject.id, queue, arm.run, one))
        for arm, one in shuffled(waiting[:limit])  # A queue's own order may follow the judge's grades.
    ]
    if not dry_run:
        write_output(here.dataset, out, workbook_of(conversations))
    replies, lines = len(conversations), sum(row.kind == "line" for rows in conversations for row in rows)
    data = {"run": subject.name, "file": str(out), "queue": queue.name, "replies": replies, "lines": lines}
    arms = f" of {len(subject.arms):,} arms" if subject.arms[1:] else ""
    text = [
        f"{'Would write' if dry_run else 'Wrote'} {out}: {counted(lines, 'line')} to grade, in {replies:,} of the "
        f"{counted(len(waiting), 'reply', 'replies')}{arms} waiting in the queue {queue.name}.",
        f"Once it is filled in: `casewright runs sheet {subject.name} --read FILE --by NAME`",
    ]
    return Answer(None, data | {"waiting": len(waiting), "dry_run": dry_run}, text)


def _store(subject: SheetSubject, notes: Sequence[tuple[ArmTrial, Note]], person: str) -> None:
    for arm in subject.arms:
        if own := [(trial.result, note) for trial, note in notes if trial.arm is arm]:
            store_notes(arm.run, own, Author(user=person))


def _clear(
    here: Context, subject: SheetSubject, file: Path, filled: FilledSheet, person: str, dry_run: bool
) -> Answer[None]:
    queues_of(file, filled, subject)
    listed = (subject.trials[key] for key in sorted({one.trial for one in filled.references} & subject.trials.keys()))
    trials = {(same.arm.run.name, same.result.key): same for one in listed for same in subject.identical_to(one)}
    own = (one for one in trials.values() if given_by(one.result, person) != Grade())
    notes = [(one, withdrawal(one.arm.run, one.result, person)) for one in own]
    if not dry_run:
        _store(subject, notes, person)
    text = f"{'Would take' if dry_run else 'Took'} back what {person} said of {counted(len(notes), 'trial')}."
    return Answer(None, {"run": subject.name, "by": person, "cleared": len(notes), "dry_run": dry_run}, [text])


def _read(
    here: Context, subject: SheetSubject, file: Path, filled: FilledSheet, person: str, dry_run: bool
) -> Answer[None]:
    found = grades_in(file, filled, subject)
    notes = [note for one in found for note in one.notes(subject, person)]
    if not dry_run:
        _store(subject, notes, person)
    new = [grade for one in found if (grade := one.news(person)) != Grade()]
    grades, comments = sum(len(one.marks) + bool(one.verdict) for one in new), sum(bool(one.comment) for one in new)
    text = [
        f"{'Would record' if dry_run else 'Recorded'} {counted(grades, 'grade')} and {counted(comments, 'comment')} "
        f"by {person}, on {counted(len(new), 'reply', 'replies')}."
        if found
        else f"{file} has no grade or comment yet."
    ]
    if repeats := len(notes) - len(new):
        text.append(f"The same goes for {counted(repeats, 'identical reply', 'identical replies')}.")
    if known := len(found) - len(new):
        text.append(f"What it says of {counted(known, 'reply', 'replies')} was recorded before, as {person}'s.")
    if changed := sum(one.changes(person) for one in found):
        text.append(f"That changes {counted(changed, 'earlier grade')} by {person}.")
    differing = sum((Counter(one.disagreements(person)) for one in found), Counter[str]())
    text += (
        f"{person} disagrees with {other} on {counted(lines, 'line')}, where {person}'s grades now count."
        for other, lines in differing.items()
    )
    revised = _revised(here, found)
    for warning in (*filled.unread, *_warnings(found, person, revised)):
        here.warn(warning)
    if found and not dry_run:
        after = replace(subject, arms=[load_results(arm.run) for arm in subject.arms])
        text += _standing(after, filled, is_drawn=any(one.queue.name in DRAWN for one in found))
    data = {"run": subject.name, "by": person, "grades": grades, "comments": comments, "replies": len(new)}
    data |= {"trials": len(notes), "known": known, "changed": changed, "disagreements": dict(differing)}
    return Answer(None, data | {"revised": revised, "dry_run": dry_run}, text)


def _warnings(found: Sequence[SheetGrade], person: str, revised: Sequence[str]) -> Iterator[str]:
    if revised:
        yield f"Changed in the dataset since this run: {some(revised)}. The grades hold for the run's version only."
    if any(one.news(person) != Grade() and one.grade.comment for one in found):
        for other in sorted({note.by.user or person for one in found for note in one.result.notes} - {person}):
            if all(one.news(other) == Grade() for one in found):
                yield f"This sheet was already read as {other}'s. If it is not {person}'s, read it again with --clear."


def _standing(subject: SheetSubject, filled: FilledSheet, *, is_drawn: bool) -> Iterator[str]:
    """What is left to settle, each arm's rate, and the cells that keep grades out of it."""
    if any(map(count_contested, subject.arms)):
        command = f"casewright runs sheet {subject.name} --queue {CONTESTED} -o FILE.xlsx"
        yield f"To have someone settle the lines on which people differ: `{command}`"
    for arm in subject.arms:
        summary = summary_of(arm.run, arm)
        if summary.corrected or not is_judged(arm):
            yield f"Pass rate{f' of {arm.run.name}' if subject.arms[1:] else ''}: {summary.corrected or summary.tally}"
    judged = list(filter(is_judged, subject.arms))
    if judged and not is_drawn:
        yield "The sheet was no random draw, so it does not correct the judge's pass rate."
    elif gaps := {subject.reply_of(ArmTrial(arm, one)) for arm in judged for one in gaps_in(arm)}:
        blank = ((subject.trials[key], cell) for key, cell in filled.blank.items() if key in subject.trials)
        if cells := [cell for trial, cell in blank if subject.reply_of(trial) in gaps]:
            yield f"Left empty in the sheet: {some(cells)}. Have that graded, and read the sheet again."


def _revised(here: Context, found: Iterable[SheetGrade]) -> list[str]:
    cases = (one.result.case for one in found if not one.arm.run.header.origin.has_own_cases)
    return sorted(
        {one.id for one in cases if (now := here.dataset.find(one.id)) and now.fingerprint != one.fingerprint}
    )
