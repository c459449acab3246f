"""The small forms that act on one case or on all that are marked."""

from collections.abc import Iterable, Sequence
from typing import Any, get_args

from casewright.base.text import counted
from casewright.dataset.case import CONTENT_FIELDS
from casewright.dataset.revisions.edits import CaseEdit
from casewright.dataset.revisions.revision import RevisionReport
from casewright.dataset.store.history import NoteKind
from casewright.dataset.store.index import Entry
from casewright.operations.dataset import edits
from casewright.tui.dialogs.form import Answers, Form, Question, listed
from casewright.tui.operations import WorkbenchContext
from casewright.tui.session import Session


def _named(entries: Sequence[Entry]) -> str:
    return entries[0].id if len(entries) == 1 else counted(len(entries), "case")


def _present(groups: Iterable[Sequence[str]]) -> str:
    return ", ".join(sorted({name for group in groups for name in group})) or "none yet"


def _update(session: Session, entries: Sequence[Entry], title: str, why: str, asked: dict[str, Question]) -> None:
    """`asked` has a question for each list of the edit that the form fills."""

    def submit(answers: Answers) -> RevisionReport:
        lists: dict[str, Any] = {name: listed(answers[question.name]) for name, question in asked.items()}
        ids, reason = [one.id for one in entries], answers["why"].strip() or why
        return edits.update(WorkbenchContext(session), *ids, edit=CaseEdit(**lists), why=reason).value

    questions = [*asked.values(), Question("why", hint=why)]
    session.ask(Form(session, f"{title} {_named(entries)}", questions, submit, session.revised))


def tag(session: Session, entries: Sequence[Entry]) -> None:
    known = sorted({tag for entry in session.snapshot.entries for tag in entry.tags})
    add = Question("add", hint="tags, separated by commas", suggestions=known)
    drop = Question("remove", hint=_present(entry.tags for entry in entries), suggestions=known)
    _update(session, entries, "Tag", "Tagged in the workbench", {"tag_add": add, "tag_drop": drop})


def override(session: Session, entries: Sequence[Entry]) -> None:
    add = Question("keep", hint="fields that the source may not replace: rubric, expected…", suggestions=CONTENT_FIELDS)
    drop = Question("release", hint=_present(entry.overrides for entry in entries), suggestions=CONTENT_FIELDS)
    asked = {"override_add": add, "override_drop": drop}
    _update(session, entries, "Overrides of", "Overrides set in the workbench", asked)


def note(session: Session, entries: Sequence[Entry]) -> None:
    kinds: dict[str, NoteKind] = {kind: kind for kind in get_args(NoteKind) if kind != "graded"}

    def submit(answers: Answers) -> object:
        ids = [entry.id for entry in entries]
        return edits.note(WorkbenchContext(session), *ids, kind=kinds[answers["kind"]], message=answers["note"])

    def done(_: object) -> None:
        session.changed(f"Noted on {_named(entries)}", None)

    questions = [Question("note"), Question("kind", "observation", options=list(kinds))]
    session.ask(Form(session, f"Note on {_named(entries)}", questions, submit, done))
