"""The small forms that act on one case or on all that are marked."""

from collections.abc import Sequence
from typing import get_args

from casewright.base.text import counted
from casewright.dataset.case import CONTENT_FIELDS
from casewright.dataset.revisions.edits import Edit, set_overrides, update_cases
from casewright.dataset.revisions.revision import RevisionReport
from casewright.dataset.store.history import NoteKind
from casewright.dataset.store.index import Entry
from casewright.dataset.store.notes import Remark, note_cases
from casewright.tui.dialogs.form import Answers, Form, Question, listed
from casewright.tui.session import Session

TAGGED, OVERRIDDEN = "Tagged in the workbench", "Overrides set in the workbench"


def _named(entries: Sequence[Entry]) -> str:
    return entries[0].id if len(entries) == 1 else counted(len(entries), "case")


def _present(groups: Sequence[Sequence[str]]) -> str:
    return ", ".join(sorted({name for group in groups for name in group})) or "none yet"


def tag(session: Session, entries: Sequence[Entry]) -> None:
    def submit(answers: Answers) -> RevisionReport:
        edit = Edit(tag_add=listed(answers["add"]), tag_drop=listed(answers["remove"]))
        return update_cases(session.dataset, [one.id for one in entries], edit, why=answers["why"].strip() or TAGGED)

    known = sorted({tag for entry in session.snapshot.entries for tag in entry.tags})
    questions = [
        Question("add", hint="tags, separated by commas", suggestions=known),
        Question("remove", hint=_present([entry.tags for entry in entries]), suggestions=known),
        Question("why", hint=TAGGED),
    ]
    session.ask(Form(session, f"Tag {_named(entries)}", questions, submit, session.revised))


def override(session: Session, entries: Sequence[Entry]) -> None:
    def submit(answers: Answers) -> RevisionReport:
        keep, release, why = listed(answers["keep"]), listed(answers["release"]), answers["why"].strip() or OVERRIDDEN
        return set_overrides(session.dataset, [one.id for one in entries], keep=keep, release=release, why=why)

    questions = [
        Question("keep", hint="fields that the source may not replace: rubric, expected…", suggestions=CONTENT_FIELDS),
        Question("release", hint=_present([entry.overrides for entry in entries]), suggestions=CONTENT_FIELDS),
        Question("why", hint=OVERRIDDEN),
    ]
    session.ask(Form(session, f"Overrides of {_named(entries)}", questions, submit, session.revised))


def note(session: Session, entries: Sequence[Entry]) -> None:
    kinds: dict[str, NoteKind] = {kind: kind for kind in get_args(NoteKind) if kind != "graded"}

    def submit(answers: Answers) -> object:
        remark = Remark(text=answers["note"], kind=kinds[answers["kind"]])
        return note_cases(session.dataset, [entry.id for entry in entries], remark)

    def done(_: object) -> None:
        session.changed(f"Noted on {_named(entries)}", None)

    questions = [Question("note"), Question("kind", "observation", options=list(kinds))]
    session.ask(Form(session, f"Note on {_named(entries)}", questions, submit, done))
