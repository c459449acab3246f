"""Grading in a spreadsheet, for someone who has no terminal."""

from pathlib import Path
from typing import Annotated

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line
from casewright.dataset.case import Case
from casewright.dataset.store.outputs import require_replaceable, write_output
from casewright.files.authors import Author
from casewright.operations.answers import Answer, some
from casewright.operations.arguments import DryRun, RunName
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.review.calibration import corrected_rate
from casewright.review.grades import Grade, store_notes
from casewright.review.queues import DRAWN, QUEUES, RANDOM, Queue, shuffled
from casewright.review.sheets.grades import grades_in
from casewright.review.sheets.rows import rows_of
from casewright.review.sheets.workbook import workbook_of
from casewright.runs.records import StoredRun, open_run
from casewright.runs.results import load_results


@operation("runs sheet")
def sheet(
    here: Context,
    run: RunName,
    *,
    out: Annotated[Path | None, Flag("Write the workbook here.", "FILE.xlsx", names="-o --out")] = None,
    queue: Annotated[str | None, Flag("Which trials it holds. [default: random]", choices=tuple(QUEUES))] = None,
    limit: Annotated[
        int | None, Flag("Only the queue's first N replies.", "N", names="-n --limit", least=1, most=10**15)
    ] = None,
    read: Annotated[Path | None, Flag("Record the grades in this sheet: xlsx, ods or CSV.", "FILE")] = None,
    by: Annotated[str | None, Flag("Who grades it.", "NAME")] = None,
    dry_run: DryRun = False,
) -> Answer[None]:
    """Write a queue as a workbook for an expert to grade, or read their grades back.

    For example: casewright runs sheet first -o grading.xlsx --limit 50

    And once it is filled in: casewright runs sheet first --read grading.xlsx --by NAME

    The workbook shows neither the arm nor the judge's grades, and holds identical replies to one case once.
    """
    person = one_line(by or "")
    if out and not read:
        return _write(here, open_run(here.project, run), out, QUEUES[queue or RANDOM], limit, person, dry_run)
    if out or not read:
        raise UsageError("a sheet is either written or read", remedy="Give -o FILE.xlsx, or --read FILE --by NAME.")
    if queue or limit:
        raise UsageError("a sheet already knows its queue and its trials", remedy="Leave out --queue and --limit.")
    if not person:
        raise UsageError("the grades need their grader's name", remedy="Add --by NAME.")
    return _read(here, open_run(here.project, run), read, person, dry_run)


def _write(
    here: Context, run: StoredRun, out: Path, queue: Queue, limit: int | None, person: str, dry_run: bool
) -> Answer[None]:
    if out.suffix.lower() != ".xlsx":
        raise UsageError("a sheet is written as a workbook", place=out, remedy="Give it a name that ends in .xlsx.")
    require_replaceable(here.dataset, out)
    results = load_results(run)
    if not (waiting := queue.waiting(results, person)):
        raise UsageError(f"no trial of {run.name} waits in the queue {queue.name}", remedy="Choose another --queue.")
    # A queue's own order may follow the judge's grades.
    conversations = [rows_of(run, queue, one) for one in shuffled(results, waiting[:limit])]
    if not dry_run:
        write_output(here.dataset, out, workbook_of(conversations))
    replies, lines = len(conversations), sum(row.kind == "line" for rows in conversations for row in rows)
    data = {"run": run.name, "file": str(out), "queue": queue.name, "replies": replies, "lines": lines}
    text = [
        f"{'Would write' if dry_run else 'Wrote'} {out}: {counted(lines, 'line')} to grade, in {replies:,} of the "
        f"{counted(len(waiting), 'reply', 'replies')} waiting in the queue {queue.name}.",
        f"Once it is filled in: `casewright runs sheet {run.name} --read FILE --by NAME`",
    ]
    return Answer(None, data | {"waiting": len(waiting), "dry_run": dry_run}, text)


def _read(here: Context, run: StoredRun, file: Path, person: str, dry_run: bool) -> Answer[None]:
    results = load_results(run)
    found, trials = grades_in(file, results), results.by_case()
    notes = [note for one in found for note in one.notes(run, trials[one.result.case.id], person)]
    if notes and not dry_run:
        store_notes(run, notes, Author(user=person))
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
        text.append(f"What it says of {counted(known, 'reply', 'replies')} was recorded before.")
    if revised := _revised(here, run, [one.result.case for one in found]):
        here.warn(
            f"Changed in the dataset since this run: {some(revised)}. The grades hold for the run's version only."
        )
    is_drawn = any(one.queue.name in DRAWN for one in found)
    if is_drawn and not dry_run and (corrected := corrected_rate(load_results(run))):
        text.append(f"Pass rate: {corrected}")
    elif found and not is_drawn and run.header.judge:
        text.append("The sheet was no random draw, so it does not correct the judge's pass rate.")
    data = {"run": run.name, "by": person, "grades": grades, "comments": comments, "replies": len(new)}
    return Answer(None, data | {"trials": len(notes), "known": known, "revised": revised, "dry_run": dry_run}, text)


def _revised(here: Context, run: StoredRun, cases: list[Case]) -> list[str]:
    if run.header.origin.has_own_cases:
        return []
    return sorted(
        {one.id for one in cases if (now := here.dataset.find(one.id)) and now.fingerprint != one.fingerprint}
    )
