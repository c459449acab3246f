"""The Cases pane."""

from operator import attrgetter
from typing import ClassVar

from textual.binding import BindingType

from casewright.base.documents import pretty
from casewright.base.errors import UsageError
from casewright.base.text import counted
from casewright.dataset.case import Case, Status
from casewright.dataset.editing import set_status
from casewright.dataset.filters import select
from casewright.dataset.index import Entry
from casewright.dataset.query import parse_query
from casewright.sources.source import Sources
from casewright.tui.case_view import case_title, entry_row
from casewright.tui.dialogs.case_form import ExternalEditor, add_in_form, edit_in_form
from casewright.tui.display import Block, dotted, safe
from casewright.tui.keys import key
from casewright.tui.panes.cases import forms
from casewright.tui.panes.cases.detail import describe
from casewright.tui.panes.list_pane import ListPane
from casewright.tui.session import Session, ShowFilter
from casewright.tui.watching import Snapshot
from casewright.tui.widgets.row_list import RowList


class CasesPane(ListPane[Entry]):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("cases.add", "a", "Add a case", "add"),
        key("cases.import", "i", "Import a file, with a preview", "import"),
        key("cases.editor", "E", "Edit the whole case in $EDITOR"),
        key("cases.tag", "t", "Add or remove tags", "tag"),
        key("cases.note", "n", "Leave a note", "note"),
        key("cases.retire", "x", "Retire", "retire", action="set_status('retired')"),
        key("cases.restore", "r", "Restore a retired case", action="set_status('active')"),
        key("cases.override", "o", "Keep fields from being replaced by the source, or release them"),
        key("cases.mark-all", "asterisk", "Mark every listed case, or none"),
        key("cases.sample", "s", "Sample the cases that this filter finds"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session, RowList(entry_row, attrgetter("id")))
        self._sources = Sources(session.project)
        self._editor = ExternalEditor(session)

    def project_changed(self, before: Snapshot) -> None:
        if self.snapshot.drift is not before.drift:
            self._sources = Sources(self.session.project)
        self.refill()

    def refill(self, *, keep_place: bool = True) -> None:
        dataset, entries, query = self.dataset, self.snapshot.entries, self.filter_box.value

        def look() -> list[Entry]:
            filters = parse_query(query)
            return dataset.read(lambda: select(dataset, filters, entries)).entries if entries else []

        def show(found: list[Entry]) -> None:
            self.list.show(found, self._when_empty(), keep_place=keep_place)

        self.read("list", look, show, self.refused)

    def _when_empty(self) -> list[Block]:
        if self.snapshot.entries:
            hint = "No case matches. Retired cases are listed by status:retired.\n"
            return [safe(hint), self.offer("pane.filter", "change the filter"), self.offer("pane.clear", "clear it")]
        if self.snapshot.loaded and not self.snapshot.problem:
            return [
                safe("There are no cases yet.\n"),
                self.offer("cases.import", "import a table or a Markdown specification"),
                self.offer("cases.add", "write one"),
            ]
        return self.without_cases() or []

    def on_cursor_moved(self) -> None:
        self.list.entitle("Cases", self.position())
        entry, sources = self.list.current, self._sources
        self.read("detail", lambda: entry and describe(self.dataset, sources, entry.id), self._show, self.undescribed)

    def _show(self, described: tuple[Case, list[Block]] | None) -> None:
        if described is None:
            self.detail.entitle("")
            self.detail.show([])
            return
        case, blocks = described
        self.detail.entitle(case_title(case), dotted(f"rev {case.rev}", case.status))
        self.detail.show(blocks, case.id)

    def action_add(self) -> None:
        add_in_form(self.session)

    def action_import(self) -> None:
        from casewright.tui.panes.cases.importing import begin_import

        begin_import(self.session)

    def action_edit(self) -> None:
        edit_in_form(self.session, self.require_current().id)

    def action_editor(self) -> None:
        self._editor.edit(self.dataset.case(self.require_current().id))

    def action_tag(self) -> None:
        forms.tag(self.session, self._chosen())

    def action_note(self) -> None:
        forms.note(self.session, self._chosen())

    def action_override(self) -> None:
        forms.override(self.session, self._chosen())

    def _chosen(self) -> list[Entry]:
        self.require_current()
        return self.list.chosen

    def action_set_status(self, status: Status) -> None:
        if not (ids := [entry.id for entry in self.take_chosen() if entry.status != status]):
            raise UsageError(f"Already {status}.", remedy="The filter status:all lists retired and active cases.")
        why = f"{'Retired' if status == 'retired' else 'Restored'} in the workbench"
        self.session.revise(lambda: set_status(self.dataset, ids, status, why=why))

    def action_copy(self) -> None:
        if self.list.marks:
            ids = [entry.id for entry in self._chosen()]
            self.copy("\n".join(ids), counted(len(ids), "id"))
        else:
            self.copy(pretty(self.dataset.case(self.require_current().id).to_json()).decode(), "the case as JSON")

    def action_sample(self) -> None:
        self.go_to("sample", ShowFilter(self.filter_box.value))
