"""Changing cases by hand, and leaving notes on them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, get_args

from casewright.base.errors import UsageError, choices
from casewright.base.flags import Flag
from casewright.base.text import counted
from casewright.dataset.case import Case, Complexity
from casewright.dataset.revisions.edits import SETTABLE, CaseEdit, set_status, undo_revision, update_cases
from casewright.dataset.revisions.revision import RevisionReport
from casewright.dataset.store.history import NoteKind
from casewright.files.formats.documents import parse_json
from casewright.operations.answers import Answer
from casewright.operations.arguments import CaseId, DryRun, RunName, Why
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.dataset.cases import CaseReference
from casewright.operations.dataset.revisions import revised
from casewright.operations.marks import LineMarks, Message, Modes, OverallVerdict, TrialNumber, parse_marks
from casewright.operations.selection import SampleName, named


@operation("dataset update")
def update(
    here: Context,
    *ids: CaseId,
    edit: CaseEdit,
    sample: SampleName = None,
    if_rev: Annotated[int | None, Flag("Refuse if the case is no longer at this revision.", "REV")] = None,
    why: Why = None,
    dry_run: DryRun = False,
) -> Answer[RevisionReport]:
    """Change the fields, rubric lines, checks or tags of cases."""
    chosen = named(here, ids, sample)
    for name in (name for name in edit.set if name not in SETTABLE):
        raise UsageError(f"--set does not take {name!r}", remedy=choices(name, SETTABLE))
    if (level := edit.set.get("complexity")) and level not in get_args(Complexity):
        raise UsageError(f"there is no complexity {level!r}", remedy=choices(str(level), get_args(Complexity)))
    if not any(value for name, value in vars(edit).items() if name != "override"):
        raise UsageError("nothing to change", remedy="`casewright dataset update --help` lists what can be.")
    edit = replace(edit, check_add=[written_check(one) if isinstance(one, str) else one for one in edit.check_add])
    seen = [] if if_rev is None else [here.dataset.case(case_id).replace(rev=if_rev) for case_id in chosen]
    return update_fields(here, chosen, edit, why=why, seen=seen, dry_run=dry_run)


def update_fields(
    here: Context, ids: Sequence[str], edit: CaseEdit, *, why: str | None, seen: Sequence[Case], dry_run: bool = False
) -> Answer[RevisionReport]:
    """`dataset update`, for an editor or a program, which can set any field whole."""
    return revised(update_cases(here.dataset, ids, edit, why=why, dry_run=dry_run, seen=seen))


def written_check(text: str, place: str = "--check-add") -> Any:
    if text.lstrip().startswith("{"):
        return parse_json(text, place)
    kind, has_value, value = text.partition("=")
    if len(kind.split()) > 1:  # As a check is printed.
        if has_value:
            remedy = 'Write it as TYPE=VALUE, or with settings as JSON, such as {"type": "contains", "value": "a"}.'
            raise UsageError("it is unclear where the check's value ends", place=place, remedy=remedy)
        kind, value = text.split(maxsplit=1)
        return {"type": kind, "value": value}
    return {"type": kind.strip()} | ({"value": value} if has_value else {})


@operation("dataset retire")
def retire(
    here: Context, *ids: CaseId, sample: SampleName = None, why: Why = None, dry_run: DryRun = False
) -> Answer[RevisionReport]:
    """Take cases out of every sample. They stay readable."""
    return revised(set_status(here.dataset, named(here, ids, sample), "retired", why=why, dry_run=dry_run))


@operation("dataset restore")
def restore(
    here: Context, *ids: CaseId, sample: SampleName = None, why: Why = None, dry_run: DryRun = False
) -> Answer[RevisionReport]:
    """Make retired cases active again."""
    return revised(set_status(here.dataset, named(here, ids, sample), "active", why=why, dry_run=dry_run))


@operation("dataset undo")
def undo(
    here: Context, revision: Annotated[int, Flag(metavar="REV")], *, why: Why = None, dry_run: DryRun = False
) -> Answer[RevisionReport]:
    """Put a revision's cases back as they were, in a new revision."""
    return revised(undo_revision(here.dataset, revision, why=why, dry_run=dry_run))


@operation("dataset note")
def note(
    here: Context,
    *ids: CaseReference,
    sample: SampleName = None,
    kind: Annotated[NoteKind | None, Flag("[default: observation; graded with a verdict]")] = None,
    run: Annotated[RunName | None, Flag("The run that it is about.")] = None,
    message: Message = "",
    verdict: OverallVerdict = None,
    rubric: LineMarks = (),
    mode: Modes = (),
    trial: TrialNumber = None,
    dry_run: DryRun = False,
) -> Answer[None]:
    """Leave a note or a verdict on cases.

    For example: casewright dataset note late-order --verdict wrong -m "No refund is offered."

    It is about the case as it is now, or as it was at @REV, or as the named run saw it.
    """
    from casewright.review.grades import Grade, note_cases  # The workbench lists cases without the runs' code.

    chosen, grade = named(here, ids, sample), Grade(parse_marks(rubric), verdict, message, mode)
    if trial and not run:
        raise UsageError("--trial names a trial of a run", remedy="Add --run RUN.")
    first, *_ = note_cases(here.dataset, chosen, grade, kind=kind, run=run or None, trial=trial, dry_run=dry_run)
    noted = list(dict.fromkeys(reference.partition("@")[0] for reference in chosen))
    told = f"{'Would note' if dry_run else 'Noted'} {counted(len(noted), 'case')} ({first.kind})."
    return Answer(None, {"noted": noted, "kind": first.kind}, [told])
