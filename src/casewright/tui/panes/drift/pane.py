"""The Drift pane."""

from collections.abc import Iterator
from operator import attrgetter
from typing import ClassVar

from textual.binding import BindingType

from casewright.base.diffs import diff_text
from casewright.base.errors import UsageError
from casewright.base.text import counted
from casewright.dataset.accepting import Acceptance, accept_drift, cover_sections, foresee
from casewright.dataset.anchoring import ignore_sections, reanchor
from casewright.dataset.drift import Drift
from casewright.dataset.editing import set_status
from casewright.dataset.revising import Report
from casewright.dataset.tracing import Trace
from casewright.sources.source import Section, readable
from casewright.tui.dialogs.case_form import edit_in_form
from casewright.tui.dialogs.picker import Picker
from casewright.tui.diff_view import diff_blocks
from casewright.tui.display import BAD, BLANK, GOOD, MUTED, WARN, Block, Hanging, dotted, line, safe
from casewright.tui.keys import key
from casewright.tui.panes.drift.items import Item, item_row, items_of, matching
from casewright.tui.panes.list_pane import ListPane
from casewright.tui.session import Session
from casewright.tui.snapshot import Snapshot
from casewright.tui.widgets.row_list import RowList

ACCEPTED = "Drift accepted in the workbench"


class DriftPane(ListPane[Item]):
    SCOPED_CSS = False
    DEFAULT_CSS = ".-wide DriftPane Lines.home { width: 2fr; } .-wide DriftPane Lines.detail { width: 3fr; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("drift.accept", "a", "Accept: read the case again from its section", "accept"),
        key("drift.reanchor", "r", "Re-anchor a gone case to the suggested section", "re-anchor"),
        key("drift.retire", "x", "Retire the case", "retire"),
        key("drift.ignore", "i", "Ignore the uncovered section", "ignore"),
        key("drift.cover", "c", "Make a case of the uncovered section", "make case"),
        key("drift.split", "s", "Show the diff unified or side by side", "split"),
        key("drift.accept-all", "A", "Accept all that needs no judgement", "accept all"),
        key("drift.mark-all", "asterisk", "Mark every listed row, or none"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session, RowList(item_row, attrgetter("identity")))
        self._side_by_side = False

    def project_changed(self, before: Snapshot) -> None:
        if self.snapshot.drift is None or self.snapshot.drift is not before.drift:
            self.refill()

    def refill(self, *, keep_place: bool = True) -> None:
        drift, entries, query = self.snapshot.drift, self.snapshot.entries, self.filter_box.value

        def show(items: list[Item]) -> None:
            self.list.show(items, self.without_cases() or self._when_empty(), keep_place=keep_place)

        self.read("list", lambda: matching(items_of(drift), query, entries) if drift else [], show, self.refused)

    def _when_empty(self) -> list[Block]:
        if (drift := self.snapshot.drift) is None:
            return [safe("Comparing the cases with their sources…", MUTED)]
        if self.filter_box.value:
            return [safe("Nothing matches.\n"), self.offer("pane.clear", "clear the filter")]
        return [
            safe(f"✓ No drift in {counted(drift.unchanged, 'case')} with a source.", GOOD),
            safe("Edit a source, and what it affects appears here.\n", MUTED),
            self.offer("app.sample", "draw a sample and run it"),
        ]

    def on_cursor_moved(self) -> None:
        self.list.entitle("Drift", self.position())
        item, drift = self.list.current, self.snapshot.drift

        title = dotted(item.name, item.state) if item else ""
        self.show_detail(title, lambda: self._describe(item, drift) if item and drift else [])

    def _describe(self, item: Item, drift: Drift) -> Iterator[Block]:
        yield safe(item.place, MUTED)
        if item.trace:
            yield from self._describe_case(item.trace, drift)
        elif item.section:
            yield from [safe("No case comes from this section."), BLANK, safe(readable(item.section.text, item.anchor))]
        elif item.ignored:
            yield safe(f"This section was ignored ({item.ignored.why}), and has since changed or gone.\n")
            yield self.offer("drift.ignore", "go on ignoring it, or forget it if it is gone")
        else:
            yield safe("Every case matches this file. Its hash is recorded when one of its cases is next read from it.")

    def _describe_case(self, trace: Trace, drift: Drift) -> Iterator[Block]:
        if trace.why == "unreadable":
            yield safe(f"✗ {drift.unreadable[trace.entry.file or '']}", BAD)
            return
        for suggestion in trace.suggestions if trace.state == "gone" else ():
            reason = dotted(suggestion.reason, None if suggestion.sure else "not certain")
            yield Hanging(safe("→ ", GOOD), line(str(suggestion.section), (f"  {reason}", MUTED)))
        yield from (safe(f"▣ {path} has changed or is missing.", WARN) for path in trace.media)
        yield safe(foresee(self.dataset, drift, trace, 1 if trace.suggestions else None), "bold")
        yield BLANK
        old, new = trace.texts()
        if old is not None:
            yield from diff_blocks(old, new, side_by_side=self._side_by_side)
        elif new:
            yield from [safe("The earlier text is not known. It now reads:", MUTED), safe(new)]

    def _require_trace(self) -> Trace:
        if trace := self.require_current().trace:
            return trace
        raise self._not_a_case()

    def _not_a_case(self) -> UsageError:
        keys = self.session.key
        remedy = f"{keys('drift.cover')} makes a case of an uncovered section, and {keys('drift.ignore')} ignores it."
        return UsageError("This row is not a case.", remedy=remedy)

    def _take_case_ids(self) -> list[str]:
        if ids := [item.name for item in self.take_chosen() if item.trace]:
            return ids
        raise self._not_a_case()

    def action_accept(self) -> None:
        self._accept(self._take_case_ids())

    def action_accept_all(self) -> None:
        self.require_current()
        self._accept(None)

    def _accept(self, ids: list[str] | None, take: int | None = None) -> None:
        def done(outcome: tuple[Report, Acceptance]) -> None:
            report, left = outcome[0], outcome[1].left
            self.session.revised(report)
            if left:
                keys = self.session.key
                remedy = f"{keys('drift.reanchor')} re-anchors a case, and {keys('drift.retire')} retires it."
                cause = next(iter(left.values())).partition(";")[0] if len(left) == 1 else "each needs your judgement"
                raise UsageError(f"{counted(len(left), 'case')} left: {cause}.", remedy=remedy)

        self.session.work.write(lambda: accept_drift(self.dataset, ids, why=ACCEPTED, take=take), done)

    def action_reanchor(self) -> None:
        trace = self._require_trace()
        if trace.state != "gone":
            raise UsageError(f"Its section is still in place. {self.session.key('drift.accept')} accepts the change.")
        if len(trace.suggestions) == 1 or trace.destination:
            self._accept([trace.entry.id], None if trace.destination else 1)
        elif trace.suggestions:
            options = [(f"{one.section}  ({one.reason})", take) for take, one in enumerate(trace.suggestions, 1)]
            title = f"Re-anchor {trace.entry.id}"
            self.session.ask(Picker(self.session, title, options, lambda take: self._accept([trace.entry.id], take)))
        else:
            self._reanchor_by_hand(trace)

    def _reanchor_by_hand(self, trace: Trace) -> None:
        def move(to: Section) -> None:
            why = "Re-anchored in the workbench"
            self.session.revise(lambda: reanchor(self.dataset, trace.entry.id, to.anchor, file=to.file, why=why))

        if not (free := self.snapshot.drift.uncovered if self.snapshot.drift else []):
            raise UsageError(f"No section is free to take it. {self.session.key('drift.retire')} retires it.")
        title = f"Re-anchor {trace.entry.id}, keeping its question"
        self.session.ask(Picker(self.session, title, [(str(one), one) for one in free], move))

    def action_retire(self) -> None:
        ids = self._take_case_ids()
        self.session.revise(lambda: set_status(self.dataset, ids, "retired", why="Retired after its source drifted"))

    def action_cover(self) -> None:
        if not (places := [(item.file, item.anchor) for item in self.take_chosen() if item.section]):
            raise UsageError("Only an uncovered section can become a case.")
        self.session.revise(lambda: cover_sections(self.dataset, places, why="Covered in the workbench"))

    def action_ignore(self) -> None:
        items = [item for item in self.take_chosen() if item.section or item.ignored]
        if not items or not self.snapshot.drift:
            raise UsageError("Only a section that has no case can be ignored.")
        gone = [(one.file, one.anchor) for one, state in self.snapshot.drift.stale_ignores if state == "gone"]
        places = [(item.file, item.anchor) for item in items]
        fresh = [(item.file, item.anchor) for item in items if item.section]

        def ignore() -> None:
            for drop in (False, True):
                if some := [place for place in places if (place in gone) == drop]:
                    ignore_sections(self.dataset, some, why="Ignored in the workbench", drop=drop)

        def undo() -> object:
            return ignore_sections(self.dataset, fresh, why=None, drop=True)

        what = f"Ignored {counted(len(places), 'section')}"
        self.session.work.write(ignore, lambda _: self.session.changed(what, undo if fresh else None))

    def action_split(self) -> None:
        self._side_by_side = not self._side_by_side
        self.on_cursor_moved()

    def action_edit(self) -> None:
        edit_in_form(self.session, self._require_trace().entry.id)

    def action_copy(self) -> None:
        item = self.require_current()
        if item.trace:
            old, new = item.trace.texts()
            self.copy(diff_text(old or "", new), "the diff")
        else:
            self.copy(item.place, "its place")
