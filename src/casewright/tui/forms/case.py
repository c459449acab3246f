"""Writing a case, in a form or in the user's editor."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, get_args

from casewright.base.errors import UsageError, explain
from casewright.dataset.case import CONTENT_FIELDS, Case, Complexity
from casewright.dataset.content import content_of
from casewright.dataset.exchange.rows import derive_id
from casewright.dataset.revisions.edits import CaseEdit
from casewright.dataset.revisions.revision import RevisionReport
from casewright.files.formats.documents import as_text, parse_yaml
from casewright.files.formats.yaml import dump
from casewright.operations.dataset import edits, imports
from casewright.operations.dataset.drift import Address, reanchor
from casewright.sources.anchors import SEPARATOR, Anchor
from casewright.sources.markdown import words_and_id
from casewright.sources.source import Section
from casewright.tui.dialogs.editor import edit_text
from casewright.tui.dialogs.form import Answers, Form, Question, listed
from casewright.tui.operations import WorkbenchContext
from casewright.tui.session import Session
from casewright.tui.work import Failure

ADDED, EDITED = "Added in the workbench", "Edited in the workbench"
KEEP = "keep my changes, whatever the source says later"
SOURCE = "FILE, FILE: HEADING or FILE: /POINTER"
Place = tuple[str, Anchor | None]
_NUMBERED = re.compile(r"(?:(r\d+): )?(.*)", re.DOTALL)


def add_in_form(session: Session, section: Section | None = None) -> None:
    known = (section.file, section.anchor) if section else None
    source = _source_question(session, known)

    def submit(answers: Answers) -> RevisionReport:
        fields = {name: _parsed(name, answers[name]) for name in CONTENT_FIELDS if name in answers}
        if not answers["input"].strip():
            raise UsageError("A case needs an input.")
        if place := known if answers["source"] == source.value else _place(answers["source"]):
            fields["source"] = {"file": place[0], "anchor": place[1] and place[1].to_json()}
        case_id = answers["id"].strip() or derive_id(fields)
        why = answers["why"].strip() or ADDED
        return imports.apply_new(WorkbenchContext(session), fields | {"id": case_id}, why=why).value

    questions = [*_questions(session, {}), source, Question("id", hint="made from the input")]
    questions.append(Question("why", hint=ADDED))
    title = f"Add a case to {words_and_id(section.heading.title)[0]}" if section and section.heading else "Add a case"
    session.ask(Form(session, title, questions, submit, session.revised, precious=True))


def edit_in_form(session: Session, case_id: str, done: Callable[[RevisionReport], object] | None = None) -> None:
    case = session.dataset.case(case_id)
    questions = _questions(session, content_of(case))
    source = _source_question(session, (case.source.file, case.source.anchor) if case.source else None)

    def submit(answers: Answers) -> RevisionReport:
        changed = {
            one.name: _parsed(one.name, answers[one.name]) for one in questions if answers[one.name] != one.value
        }
        edit = CaseEdit(set=changed, override=bool(answers.get("override")))
        why = answers["why"].strip() or EDITED
        here = WorkbenchContext(session)
        if answers["source"] == source.value:
            return edits.update_fields(here, [case.id], edit, why=why, seen=[case]).value
        if not (place := _place(answers["source"])):
            raise UsageError("A case that has a source keeps one.", remedy=f"Write it as {SOURCE}.")
        address = Address(**dict(place[1] or ()))
        move = partial(reanchor, here, case.id, file=place[0], address=address, why=why)
        move(dry_run=True)  # A source that is not found must leave the other fields unsaved too.
        if changed:
            session.soon(session.revised, edits.update_fields(here, [case.id], edit, why=why, seen=[case]).value)
        return move().value

    override = Question("override", KEEP, "no: tell me if the source changes them too", options=[KEEP, ""])
    asked = [*questions, source, *([override] if case.source else []), Question("why", hint=EDITED)]
    session.ask(Form(session, f"Edit {case.id}", asked, submit, done or session.revised, precious=True))


def _source_question(session: Session, place: Place | None) -> Question:
    file, anchor = place or ("", None)
    if anchor and anchor.heading:
        written = f"{file}: {SEPARATOR.join(words_and_id(title)[0] for title in anchor.heading)}"
    else:
        written = f"{file}: {anchor}" if anchor else file
    return Question("source", written, SOURCE, suggestions=sorted(session.snapshot.watched), is_path=True)


def _place(answer: str) -> Place | None:
    file, _, address = (part.strip() for part in answer.partition(": "))
    if not file:
        return None
    return file, (Address(pointer=address) if address.startswith("/") else Address(heading=address or None)).anchor()


def _questions(session: Session, content: dict[str, Any]) -> list[Question]:
    """An input made of messages or parts has no place in the form; the editor takes those."""
    rubric = (f"{one['id']}: {one['text']}".replace("\n", "\n  ") for one in content.get("rubric", ()))
    classes = sorted({entry.class_ for entry in session.snapshot.entries if entry.class_})
    text = content.get("input", "")
    return [
        *([Question("input", text, "what the target is asked", rows=3)] if isinstance(text, str) else []),
        Question("rubric", "\n".join(rubric), "one thing that a good output does, on each line; or rag:all", rows=4),
        Question("expected", content.get("expected", ""), "a good answer", rows=2),
        Question("checks", "\n".join(map(as_text, content.get("checks", ()))), "{type: max_words, value: 80}", rows=2),
        Question("class", content.get("class", ""), suggestions=classes),
        Question("complexity", content.get("complexity", ""), "unrated", options=["", *get_args(Complexity)]),
        Question("tags", ", ".join(content.get("tags", ())), "separated by commas"),
        Question("notes", content.get("notes", "")),
    ]


def _parsed(name: str, answer: str) -> Any:
    if name == "rubric":
        # An indented row continues the line above it.
        rows = (row.replace("\n  ", "\n") for row in re.split(r"\n(?!  )", answer) if row.strip())
        return [{"id": found[1], "text": found[2]} for row in rows if (found := _NUMBERED.fullmatch(row))]
    if name == "checks":
        return [parse_yaml(row, "checks") for row in answer.split("\n") if row.strip()]
    return listed(answer) if name == "tags" else answer


class ExternalEditor:
    """A draft that is refused is kept, and opens again the next time that its case is edited."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._drafts: dict[tuple[str, int], str] = {}

    def edit(self, case: Case) -> None:
        content = content_of(case)
        document = {"why": EDITED, "override": bool(case.source)} | {name: content.get(name) for name in CONTENT_FIELDS}
        version = case.id, case.rev
        text = self._drafts[version] = edit_text(
            self._session.app, self._drafts.get(version) or dump(document), f"{case.id}.yaml"
        )

        def save() -> RevisionReport:
            edited = parse_yaml(text, f"{case.id}.yaml")
            if not isinstance(edited, dict):
                del self._drafts[version]
                raise UsageError("The file held no fields, so the case is unchanged.")
            why, override = as_text(edited.pop("why", None) or EDITED), edited.pop("override", False) is True
            changed = {name: edited.get(name) for name in {*edited, *content} if edited.get(name) != content.get(name)}
            edit = CaseEdit(set=changed, override=override)
            return edits.update_fields(WorkbenchContext(self._session), [case.id], edit, why=why, seen=[case]).value

        def refused(error: Failure) -> None:
            again = f"\n{self._session.key('cases.editor')} opens your draft again." if version in self._drafts else ""
            self._session.app.notify(explain(error) + again, severity="error", timeout=15)

        self._session.work.write(save, self._session.revised, refused)
