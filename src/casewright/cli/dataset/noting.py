"""`dataset note`."""

from typing import Any, get_args

import click

from casewright.base.errors import UsageError
from casewright.base.text import counted
from casewright.cli.console import say
from casewright.cli.invocation import Command, Invocation, dry_run_option, pass_invocation
from casewright.cli.marks import grade_options, parse_marks
from casewright.dataset.store.history import NoteKind
from casewright.dataset.store.notes import Remark, note_cases


@click.command(cls=Command)
@click.argument("ids", metavar="ID[@REV]...", nargs=-1, required=True)
@click.option("--kind", type=click.Choice(get_args(NoteKind)), help="[default: observation; graded with a verdict]")
@click.option("--run", metavar="RUN", help="The run that it is about.")
@grade_options
@dry_run_option
@pass_invocation
def note(
    here: Invocation, /, ids: tuple[str, ...], message: str, rubric: tuple[str, ...], dry_run: bool, **flags: Any
) -> None:
    """Leave a note or a verdict on cases.

    It is about the case as it is now, or as it was at @REV, or as the named run saw it.
    """
    remark = Remark(text=message, marks=parse_marks(rubric), **flags)
    if remark.run:
        from casewright.runs.review.grades import note_in_run

        notes = note_in_run(here.dataset, ids, remark, dry_run=dry_run)
    elif remark.trial:
        raise UsageError("--trial names a trial of a run", remedy="Add --run RUN.")
    else:
        notes = note_cases(here.dataset, ids, remark, dry_run=dry_run)
    noted, kind = list(dict.fromkeys(reference.partition("@")[0] for reference in ids)), notes[0].kind
    done = f"{'Would note' if dry_run else 'Noted'} {counted(len(noted), 'case')} ({kind})."
    here.answer({"noted": noted, "kind": kind}, lambda: say(done))
