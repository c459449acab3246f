"""Writing cases beside the document that they come from."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.binding import BindingType
from textual.widget import Widget

from casewright.base.errors import UsageError
from casewright.base.text import counted, one_line
from casewright.dataset.store.index import Entry
from casewright.dataset.store.sources import sources_of
from casewright.files.storage.files import stamp
from casewright.sources.anchors import SEPARATOR
from casewright.sources.source import MARKDOWN_SUFFIXES, Section, Source
from casewright.tui.dialogs.dialog import Dialog
from casewright.tui.dialogs.picker import Picker
from casewright.tui.display import dotted
from casewright.tui.forms.case import add_in_form, edit_in_form
from casewright.tui.forms.drafts import draft_cases
from casewright.tui.keys import key
from casewright.tui.session import Session
from casewright.tui.widgets.margin import MarginView, SectionCases

SECONDS_BETWEEN_LOOKS = 0.2
SCROLL_STEP = 3


def _annotate(source: Source, entries: Iterable[Entry]) -> list[SectionCases]:
    """A case of the whole file, or one whose section is gone, stands beside the opening."""
    source.require_text()
    outline = source.outline
    cases: dict[Section, list[Entry]] = {
        one: [] for one in (source.whole, *map(source.section_under, outline.headings))
    }
    outdated = set()
    for entry in entries:
        if entry.file == source.file and entry.status == "active":
            found = source.locate(entry.anchor)
            cases[found if isinstance(found, Section) and found in cases else source.whole].append(entry)
            if not (isinstance(found, Section) and source.has_hash(found, entry.sha256)):
                outdated.add(entry.id)
    opening = outline.text(0, outline.headings[0].start if outline.headings else len(outline.lines)).strip()
    drifting = frozenset(outdated)
    parts = (
        SectionCases(one, outline.own_text(one.heading) if one.heading else opening, own, drifting)
        for one, own in cases.items()
    )
    return [part for part in parts if part.section.heading or part.text or part.cases or not outline.headings]


def draft_for(session: Session, section: Section) -> None:
    headings = [SEPARATOR.join(section.heading.path)] if section.heading else []
    draft_cases(session, Path(section.file), heading=headings)


class DocumentDialog(Dialog):
    DEFAULT_CSS = """
    DocumentDialog { align: left top; background: $background; }
    DocumentDialog > #box { width: 100%; height: 1fr; padding: 0; border-subtitle-color: $foreground 62%; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("document.add", "n", "Add a case to this section", "new case"),
        key("document.draft", "I", "Have a model draft cases for this section", "draft cases"),
        key("document.edit", "e", "Edit one of this section's cases", "edit"),
        key("document.find", "slash", "Go to a section by its name", "find section"),
        key("document.undo", "u", "Undo, by a new revision", "undo"),
        key("document.down", "J", "Scroll down", action=f"scroll_rows({SCROLL_STEP})"),
        key("document.up", "K", "Scroll up", action=f"scroll_rows(-{SCROLL_STEP})"),
    ]

    def __init__(self, session: Session, file: str, parts: list[SectionCases], at: Section | None) -> None:
        super().__init__(file)
        self._session, self._file, self._first = session, file, (parts, at)
        self._view = MarginView()
        self._basis = self._stamps()

    def contents(self) -> Iterable[Widget]:
        yield self._view

    def on_mount(self) -> None:
        self._view.show(*self._first)
        self.set_interval(SECONDS_BETWEEN_LOOKS, self._catch_up)

    def _stamps(self) -> object:
        return self._session.snapshot, stamp(self._session.project.root / self._file)

    def _catch_up(self) -> None:
        if (basis := self._stamps()) != self._basis:
            self._basis = basis
            self._session.work.read(self, "document", partial(_read, self._session, self._file), self._view.show)

    def on_screen_resume(self) -> None:
        """Behind the writes so far, so that the next key meets the case that was just added."""
        self._session.work.write(partial(_read, self._session, self._file), self._view.show)

    def on_cursor_moved(self) -> None:
        parts, box = self._view.parts, self.query_one("#box")
        cases, bare = sum(len(one.cases) for one in parts), sum(bool(one.text and not one.cases) for one in parts)
        summary = dotted(counted(cases, "case"), f"{counted(bare, 'section')} without" if bare else None)
        box.border_subtitle = f"{summary} · section {self._view.cursor + 1:,} of {len(parts):,}"

    @property
    def _current(self) -> SectionCases:
        return self._view.parts[self._view.cursor]

    def action_add(self) -> None:
        add_in_form(self._session, self._current.section)

    def action_draft(self) -> None:
        draft_for(self._session, self._current.section)

    def action_edit(self) -> None:
        edit = partial(edit_in_form, self._session)
        if not (cases := self._current.cases):
            raise UsageError("This section has no case.", remedy=f"{self._session.key('document.add')} adds one.")
        if cases[1:]:
            options = [(one_line(case.asked), case.id) for case in cases]
            self._session.ask(Picker(self._session, "Edit which case?", options, edit))
        else:
            edit(cases[0].id)

    def action_find(self) -> None:
        options = [
            (dotted(one.title, counted(len(one.cases), "case") if one.cases else None), one.section)
            for one in self._view.parts
        ]
        self._session.ask(
            Picker(self._session, "Go to a section", options, lambda at: self._view.show(self._view.parts, at))
        )

    def action_scroll_rows(self, rows: int) -> None:
        self._view.scroll_rows(rows)

    async def action_undo(self) -> None:
        await self._session.undo()
        self.on_screen_resume()


def _read(session: Session, file: str) -> list[SectionCases]:
    dataset = session.dataset
    return _annotate(sources_of(dataset).require(file), dataset.read(dataset.entries) if dataset.exists else [])


def open_document(session: Session, file: str, at: Section | None = None, case_id: str | None = None) -> None:
    """With the cursor on a section, or on that of a case."""

    def show(parts: list[SectionCases]) -> None:
        own = (part.section for part in parts if any(case.id == case_id for case in part.cases))
        session.ask(DocumentDialog(session, file, parts, at or next(own, None)))

    session.work.write(partial(_read, session, file), show)  # In turn, so that it has the case that was just added.


def choose_document(session: Session, file: str | None, at: Section | None = None, case_id: str | None = None) -> None:
    """This file if it is a document, or else one of the project's."""
    from casewright.operations.guide.files import likely_specifications  # The workbench starts without the importer.

    if file and file.lower().endswith(MARKDOWN_SUFFIXES):
        return open_document(session, file, at, case_id)
    tracked = sorted(one for one in session.snapshot.watched if one.lower().endswith(MARKDOWN_SUFFIXES))
    files = list(dict.fromkeys([*tracked, *map(session.project.relative, likely_specifications(session.project))]))
    if not files:
        raise UsageError("This project has no Markdown document to write cases beside.")
    if not files[1:]:
        return open_document(session, files[0])
    options = [(one, one) for one in files]
    return session.ask(Picker(session, "Open which document?", options, partial(open_document, session)))
