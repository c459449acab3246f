"""The Cases pane."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual.binding import BindingType

from casewright.base.errors import CasewrightError, UsageError
from casewright.base.text import counted, percent
from casewright.dataset.case import CaseStatus
from casewright.dataset.samples.filters import parse_query, select
from casewright.dataset.store.index import Entry
from casewright.files.formats.documents import pretty
from casewright.operations.dataset import edits
from casewright.tui.dialogs.picker import Picker
from casewright.tui.display import MUTED, WARN, Block, dotted, safe
from casewright.tui.forms.case import ExternalEditor, add_in_form, edit_in_form
from casewright.tui.forms.document import choose_document
from casewright.tui.forms.drafts import review_drafts
from casewright.tui.forms.guide import open_guide
from casewright.tui.keys import key
from casewright.tui.operations import WorkbenchContext, ask
from casewright.tui.panes.cases import forms
from casewright.tui.panes.cases.detail import Description, describe
from casewright.tui.panes.cases.import_form import begin_import
from casewright.tui.panes.cases.sources import ParsedSources
from casewright.tui.panes.list_pane import ListPane
from casewright.tui.session import Session, ShowFilter
from casewright.tui.snapshot import Snapshot
from casewright.tui.viewer import open_media
from casewright.tui.widgets.case_list import CaseList

if TYPE_CHECKING:
    from casewright.results.figures.health import HealthFinding
    from casewright.results.suspects.ranking import Suspect

FEWEST_PREVIEWED = 2_000
"""A smaller dataset is listed whole almost as soon."""


class CasesPane(ListPane[Entry]):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    CasesPane Panel.home, CasesPane Panel.detail { height: 1fr; }
    .-wide CasesPane Panel.home { width: 3fr; }
    .-wide CasesPane Panel.detail { width: 2fr; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("cases.correct", "a", "Accept the likely answer of a case whose expected one is suspect", "accept answer"),
        key("cases.dismiss", "X", "Keep a suspect expected answer, and stop listing it", "dismiss"),
        key("cases.add", "n", "Add a case", "add case"),
        key("cases.import", "i", "Import a file, with a preview", "import"),
        key("cases.drafts", "I", "Review the drafts that wait, or have a model write some"),
        key("cases.document", "v", "Open the document, with its cases in the margin", "document"),
        key("cases.guide", "W", "Walk through a first run"),
        key("cases.health", "h", "What a curator should fix; each finding opens its cases", "find faults"),
        key("cases.editor", "E", "Edit the whole case in $EDITOR"),
        key("cases.tag", "number_sign", "Add or remove tags", "tag", action="form('tag')"),
        key("cases.note", "c", "Leave a note", "note", action="form('note')"),
        key("cases.retire", "x", "Retire", "retire", action="set_status('retired')"),
        key("cases.restore", "U", "Restore a retired case", action="set_status('active')"),
        key(
            "cases.override",
            "o",
            "Keep fields from being replaced by the source, or release them",
            action="form('override')",
        ),
        key("cases.mark-all", "asterisk", "Mark every listed case, or none"),
        key("cases.media", "m", "Open a media part in the system's viewer"),
        key("cases.sample", "d", "Sample the cases that this filter finds"),
    ]

    def __init__(self, session: Session) -> None:
        self._cases = CaseList()
        super().__init__(session, self._cases)
        self._first: list[Entry] = []
        self._sources = ParsedSources(session.dataset)
        self._editor = ExternalEditor(session)
        self._findings: list[HealthFinding] = []
        self._finding: HealthFinding | None = None
        """The one whose cases are listed."""
        self._left = self.list.place

    def on_mount(self) -> None:
        """As the workbench opens, a screenful is read from the files, to be shown until all of them are checked."""
        if not (self.session.snapshot.loaded or self.session.work.jobs):
            with suppress(CasewrightError, OSError):  # Reading the whole dataset reports it.
                if len(ids := self.dataset.ids()) >= FEWEST_PREVIEWED:
                    first = self.dataset.entries_of(ids[: self.app.size.height])
                    self._first = [entry for entry in first if entry.status == "active"]

    def project_changed(self, before: Snapshot) -> None:
        self.detail.display = bool(self.snapshot.entries) or not self.snapshot.loaded
        self.refill()
        if self.snapshot.drift:
            self._examine()

    def _examine(self) -> None:
        snapshot = self.snapshot

        def look() -> "list[HealthFinding]":
            from casewright.results.figures.health import (
                examine,  # Here, so that the first screen need not wait for it.
            )

            return examine(self.dataset, [one for one in snapshot.entries if one.status == "active"], snapshot.drift)

        def found(findings: "list[HealthFinding]") -> None:
            self._findings = findings
            if shown := self._finding:
                self._open(next((one for one in findings if one.name == shown.name), None))
            self._entitle()

        self.read("health", look, found, self.undescribed)

    def _open(self, finding: "HealthFinding | None") -> None:
        if finding and finding.name == "uncovered":
            self.go_to("drift", ShowFilter("uncovered"))
        else:
            if not self._finding:
                self._left = self.list.place
            elif not finding:
                self.list.return_to(self._left)
            self._finding = finding
            self.refresh_bindings()
            self.refill()

    def refill(self, *, keep_place: bool = True) -> None:
        entries, query, finding = self.snapshot.entries, self.filter_box.value, self._finding

        def look() -> list[Entry]:
            dataset, filters = self.dataset, parse_query(query)
            found = dataset.read(lambda: select(dataset, filters, entries)).entries if entries else []
            by_id = {entry.id: entry for entry in found if entry.id in finding.details} if finding else {}
            return [by_id[name] for name in finding.details if name in by_id] if finding else found

        def show(found: list[Entry]) -> None:
            self.list.show(found, self._when_empty(), keep_place=keep_place)

        if self.snapshot.loaded:
            self.read("list", look, show, self.refused)
        else:
            show([])
            self._cases.preview([] if query else self._first)

    def _when_empty(self) -> list[Block]:
        if self.snapshot.entries:
            hint = "No case matches. Retired cases are listed by status:retired.\n"
            return [safe(hint), self.offer("pane.filter", "change the filter"), self.offer("pane.clear", "clear it")]
        if self.snapshot.loaded and not self.snapshot.problem:
            return [
                safe("There are no cases yet.\n"),
                self.offer("cases.guide", "walk through a first run, from your file to its grades"),
                self.offer("cases.import", "import a table or a Markdown specification"),
                self.offer("cases.add", "write one"),
                self.offer("cases.document", "write them beside a specification"),
            ]
        return self.without_cases() or []

    def _entitle(self) -> None:
        hint = f"{counted(len(self._findings), 'finding')} ({self.session.key('cases.health')})"
        about = self._finding.summary if self._finding else hint if self._findings else None
        self.list.entitle(dotted("Cases", about), self.position() if self.snapshot.loaded else "reading…")

    def on_cursor_moved(self) -> None:
        self._entitle()
        entry = self.list.current

        def look() -> tuple[Description | None, bool]:
            sources = entry and self._sources.at_once(entry)
            return entry and describe(self.dataset, sources, entry.id), sources is None

        def show(found: tuple[Description | None, bool]) -> None:
            description, lacks_source = found
            self._show(description)
            if lacks_source and entry and entry.file:
                parse = partial(self._sources.parse, entry.file, entry.anchor)
                self.read("source", parse, lambda _: self.on_cursor_moved(), self.undescribed)

        self.read("detail", look, show, self.undescribed)

    def _show(self, found: Description | None) -> None:
        if found is None:
            self.detail.entitle("")
            self.detail.show([])
            return
        self.detail.entitle(found.title, dotted(f"rev {found.case.rev}", found.case.status))
        why = self._finding and self._finding.details.get(found.case.id)
        above: list[Block] = [safe(f"● {why}", WARN)] if why else []
        if suspect := self._suspects.get(found.case.id):
            votes = [f"  {one.arm} ({percent(one.accuracy)} right): {one.answer}" for one in suspect.votes]
            accept = self.offer("cases.correct", f"accept “{suspect.answer}”")
            above += [accept, self.offer("cases.dismiss", f"keep “{suspect.expected}” for good"), safe("")]
            self.detail.show([*above, *found.blocks, safe("\n".join(["", *votes]), MUTED)], found.case.id)
        else:
            self.detail.show([*above, *found.blocks], found.case.id)

    @property
    def _suspects(self) -> "dict[str, Suspect]":
        return self._finding.suspects if self._finding else {}

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return bool(self._suspects) if action in ("correct", "dismiss") else super().check_action(action, parameters)

    def action_correct(self) -> None:
        """It accepts the answer that is shown, and only for the case as it is shown."""
        from casewright.operations.dataset.suspects import correct

        if one := self._suspects.get(self.require_current().id):
            here, why = WorkbenchContext(self.session), f"Correct the expected answer: {one.evidence}"
            self.session.revise(lambda: correct(here, one.case, answer=one.answer, if_rev=one.rev, why=why).value)

    def action_dismiss(self) -> None:
        from casewright.operations.dataset.suspects import dismiss

        case_id = self.require_current().id
        change = partial(dismiss, WorkbenchContext(self.session), case_id)
        self.session.work.write(
            change, lambda _: self.session.changed(f"Dismissed {case_id}", partial(change, undo=True))
        )

    def action_drafts(self) -> None:
        review_drafts(self.session)

    def action_health(self) -> None:
        from casewright.operations.dataset.status import health

        options = [(f"{one.name:18}{one.summary}", partial(self._open, one)) for one in self._findings]
        measure = partial(ask, self.session, health, "Sensitivity", ["change"], finding="sensitivity")
        options.append((f"{'sensitivity':18}how small a change the cases can detect", measure))
        heading = "What to look at" if self._findings else "Nothing has been found to fix"
        self.session.ask(Picker(self.session, heading, options, lambda chosen: chosen()))

    def action_clear(self) -> None:
        if self._finding and not (self.list.marks or self.filter_box.value):
            self._open(None)
        else:
            super().action_clear()

    def action_media(self) -> None:
        open_media(self.session, self.dataset.case(self.require_current().id))

    def action_add(self) -> None:
        add_in_form(self.session)

    def action_document(self) -> None:
        entry = self.list.current
        choose_document(self.session, entry.file if entry else None, case_id=entry.id if entry else None)

    def action_guide(self) -> None:
        open_guide(self.session)

    def action_import(self) -> None:
        begin_import(self.session)

    def action_edit(self) -> None:
        edit_in_form(self.session, self.require_current().id)

    def action_editor(self) -> None:
        self._editor.edit(self.dataset.case(self.require_current().id))

    def action_form(self, name: str) -> None:
        {"tag": forms.tag, "note": forms.note, "override": forms.override}[name](self.session, self._chosen())

    def _chosen(self) -> list[Entry]:
        self.require_current()
        return self.list.chosen

    def action_set_status(self, status: CaseStatus) -> None:
        if not (ids := [entry.id for entry in self.take_chosen() if entry.status != status]):
            raise UsageError(f"Already {status}.", remedy="The filter status:all lists retired and active cases.")
        change, done = (edits.retire, "Retired") if status == "retired" else (edits.restore, "Restored")
        self.session.revise(lambda: change(WorkbenchContext(self.session), *ids, why=f"{done} in the workbench").value)

    def action_copy(self) -> None:
        if self.list.marks:
            ids = [entry.id for entry in self._chosen()]
            self.copy("\n".join(ids), counted(len(ids), "id"))
        else:
            self.copy(pretty(self.dataset.case(self.require_current().id).to_json()).decode(), "the case as JSON")

    def action_sample(self) -> None:
        self.go_to("sample", ShowFilter(self.filter_box.value))
