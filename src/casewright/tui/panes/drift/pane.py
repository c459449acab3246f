"""The Drift pane."""

from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container

from casewright.base.errors import UsageError
from casewright.base.text import counted
from casewright.dataset.case import Case
from casewright.dataset.drift.relocation import MoveCandidate, Relocation
from casewright.dataset.drift.report import Drift
from casewright.dataset.exchange.sections import is_written_as_case
from casewright.dataset.revisions.resolve_drift import Acceptance, foresee
from casewright.dataset.revisions.revision import RevisionReport
from casewright.dataset.store.sources import sources_of
from casewright.files.formats.diffs import diff_text
from casewright.operations.dataset.drift import Address, accept, cover_places, ignore_places, reanchor
from casewright.operations.dataset.edits import retire
from casewright.sources.source import Section, readable
from casewright.sources.typography import fold_typography, reflowed, unwrapped
from casewright.tui.dialogs.picker import Picker
from casewright.tui.display import BAD, BLANK, GOOD, MUTED, WARN, Block, HangingIndent, dotted, line, safe
from casewright.tui.forms.case import add_in_form, edit_in_form
from casewright.tui.forms.document import choose_document, draft_for
from casewright.tui.keys import key
from casewright.tui.operations import WorkbenchContext
from casewright.tui.panes.drift.hunks import Changes, HunkView
from casewright.tui.panes.drift.items import DriftItem, item_row, items_of, matching, needless_keys, title_of
from casewright.tui.panes.list_pane import ListPane
from casewright.tui.session import Session
from casewright.tui.snapshot import Snapshot
from casewright.tui.views.case import input_blocks
from casewright.tui.widgets.row_list import RowList
from casewright.tui.widgets.text_view import TextView

ACCEPTED = "Drift accepted in the workbench"
WIDE = 110


class DriftPane(ListPane[DriftItem]):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    DriftPane > Container#regions { layout: grid; grid-size: 2 2; grid-columns: 4fr 3fr; grid-rows: 8 1fr; }
    DriftPane #regions Panel { width: 1fr; height: 1fr; }
    DriftPane #regions .detail { column-span: 2; }
    DriftPane.-no-case #regions .home { column-span: 2; }
    DriftPane.-no-case #case, DriftPane.-empty #regions .detail { display: none; }
    .-wide DriftPane > Container#regions { grid-columns: 2fr 3fr; grid-rows: 3fr 2fr; }
    .-wide DriftPane #regions .detail { column-span: 1; row-span: 2; }
    .-wide DriftPane.-no-case #regions .home { column-span: 1; row-span: 2; }
    DriftPane.-empty #regions .home, .-wide DriftPane.-no-case.-empty #regions .home { column-span: 2; row-span: 2; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("drift.accept", "a", "Accept: read the case again from its section", "accept"),
        key(
            "drift.next-hunk", "right_square_bracket", "The next change in the section", "next change", action="hunk(1)"
        ),
        key("drift.previous-hunk", "left_square_bracket", "The previous change in the section", action="hunk(-1)"),
        key("drift.reanchor", "l", "Re-anchor: choose the case's section, without accepting its text", "re-anchor"),
        key("drift.retire", "x", "Retire the case", "retire"),
        key("drift.ignore", "minus", "Ignore the uncovered section", "ignore"),
        key("drift.cover", "n", "Write a case for the uncovered section", "new case"),
        key("drift.draft", "I", "Have a model draft cases for the uncovered section", "draft"),
        key("drift.document", "v", "Open the document, with its cases in the margin", "document"),
        key("drift.unfold", "z", "Unfold or fold typography, and older uncovered sections"),
        key("drift.split", "s", "Show the diff unified or side by side", "split"),
        key("drift.accept-all", "A", "Accept all that needs no judgement", "accept all"),
        key("drift.mark-all", "asterisk", "Mark every listed row, or none"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session, RowList(item_row, attrgetter("identity")))
        self._side_by_side = False
        self._unfolded = False
        self.detail = self._diff = HunkView()
        self._case = TextView(id="case")

    def compose(self) -> ComposeResult:
        yield Container(self.list, self.detail, self._case, id="regions")
        yield self.filter_box

    def project_changed(self, before: Snapshot) -> None:
        if self.snapshot.drift is None or self.snapshot.drift is not before.drift:
            self.refill()

    def refill(self, *, keep_place: bool = True) -> None:
        drift, entries, query = self.snapshot.drift, self.snapshot.entries, self.filter_box.value

        def show(items: list[DriftItem]) -> None:
            self.list.show(items, self.without_cases() or self._when_empty(), keep_place=keep_place)

        def listed() -> list[DriftItem]:
            items = items_of(drift, unfolded=self._unfolded or bool(query)) if drift else []
            return matching(items, query, entries, self.session.project) if drift else []

        self.read("list", listed, show, self.refused)

    def _when_empty(self) -> list[Block]:
        if (drift := self.snapshot.drift) is None:
            return [safe("Comparing the cases with their sources…", MUTED)]
        if self.filter_box.value:
            return [safe("Nothing matches.\n"), self.offer("pane.clear", "clear the filter")]
        return [
            safe(f"✓ No drift in {counted(drift.unchanged, 'case')} with a source.", GOOD),
            safe("Edit a source, and what it affects appears here.\n", MUTED),
            self.offer("drift.document", "write cases beside a document"),
            self.offer("app.sample", "draw a sample and run it"),
        ]

    def on_resize(self) -> None:
        """The case is beside the list in a narrow terminal, and below it in a wide one."""
        regions = self.query_one("#regions")
        if self.size.width >= WIDE:
            regions.move_child(self._case, after=self.detail)
        else:
            regions.move_child(self._case, before=self.detail)

    def on_cursor_moved(self) -> None:
        item, drift = self.list.current, self.snapshot.drift
        news = drift and drift.needing_attention
        self.list.entitle(f"Drift · {counted(news, 'change')} to review" if news else "Drift", self.position())
        title, subject = dotted(item.name, item.state) if item else "", (item and item.identity, self._side_by_side)
        self.read(
            "detail",
            lambda: self._changes(item, drift) if item and drift else Changes(),
            lambda changes: self._diff.show_changes(title, changes, subject),
            self.undescribed,
        )
        relocation = item.relocation if item else None
        self.set_class(not relocation, "-no-case")
        self.set_class(not item, "-empty")
        self.leave_out(*needless_keys(item))

        def look() -> list[Block]:
            if not (relocation and drift):
                return []
            effect = [] if relocation.why == "unreadable" else [safe(foresee(self.dataset, drift, relocation), "bold")]
            return [*effect, *_case_blocks(self.dataset.case(relocation.entry.id))]

        def show(blocks: list[Block]) -> None:
            self._case.entitle("The case")
            self._case.show(blocks, title)

        self.read("case", look, show, self.undescribed)

    def _changes(self, item: DriftItem, drift: Drift) -> Changes:
        changes = Changes([safe(item.plain_place, MUTED)], opens_at_top=item.state == "gone")
        if item.relocation:
            self._describe_case(item.relocation, drift, changes)
        else:
            changes.blocks += self._describe(item, drift)
        for relocation in {one.entry.sha256: one for one in item.restyled}.values():
            changes.blocks.append(BLANK)
            changes.add_diff(relocation.old_text or "", relocation.texts()[1], side_by_side=self._side_by_side)
        changes.opens_at_top |= bool(item.restyled)
        return changes

    def _describe(self, item: DriftItem, drift: Drift) -> Iterator[Block]:
        if item.section:
            yield safe("This section is new, and has no case." if item.state == "new" else "No case comes from it.")
            for case_id in drift.gone_cases_like(item.section):
                yield safe(f"It may be the section of {case_id}, rewritten. Moving that case here settles both.", WARN)
            yield self.offer("drift.cover", "add a case")
            yield from [self.offer("drift.draft", "have cases drafted")] if item.section.heading else []
            yield from [BLANK, safe(reflowed(item.file, readable(item.section.text, item.anchor)))]
        elif item.restyled:
            yield safe("Only quotation marks, dashes, spaces or line breaks changed: no word, number or sign.")
            yield from [self.offer("drift.accept", "accept them all"), self.offer("drift.unfold", "list them")]
        elif item.folded:
            yield safe("No case comes from these sections, and none is known to be new.")
            yield from [self.offer("drift.unfold", "list them"), self.offer("drift.ignore", "ignore them all"), BLANK]
            yield from (safe(title_of(section.anchor)) for section in item.folded)
        elif item.ignored:
            yield safe(f"This section was ignored ({item.ignored.why}), and has since changed or gone.\n")
            yield self.offer("drift.ignore", "go on ignoring it, or forget it if it is gone")
        else:
            yield safe("Every case matches this file. Its hash is recorded when one of its cases is next read from it.")

    def _describe_case(self, relocation: Relocation, drift: Drift, changes: Changes) -> None:
        blocks = changes.blocks
        if relocation.why == "unreadable":
            blocks.append(safe(f"✗ {drift.unreadable[relocation.entry.file or '']}", BAD))
            return
        for suggestion in relocation.candidates:
            to = suggestion.section
            place = title_of(to.anchor) if to.file == relocation.entry.file else f"{to.file}: {title_of(to.anchor)}"
            blocks.append(HangingIndent(safe("→ ", GOOD), line(place, (f"  {_evidence(suggestion)}", MUTED))))
        blocks += [safe(f"▣ {path} has changed or is missing.", WARN) for path in relocation.media]
        changes.opens_at_top |= bool(relocation.media)
        old, new = relocation.texts()
        if old is None:
            blocks += [safe("The earlier text is not known. It now reads:", MUTED), safe(new)] if new else []
        elif old == new:
            blocks.append(safe("The text is the same.", MUTED))
        else:
            if relocation.is_prose and not (self._unfolded or relocation.is_typography):
                old, changes.folded = fold_typography(old, new)
                old, new = unwrapped(old), unwrapped(new)
            changes.surround(relocation.section, drift.sources)
            changes.add_diff(old, new, side_by_side=self._side_by_side)

    def action_hunk(self, step: int) -> None:
        self.require_current()
        self._diff.step(step)

    def action_document(self) -> None:
        if item := self.list.current:
            choose_document(self.session, item.file, item.section, next(iter(item.case_ids), None))
        else:
            choose_document(self.session, None)

    def _require_relocation(self) -> Relocation:
        if relocation := self.require_current().relocation:
            return relocation
        raise self._not_a_case()

    def _not_a_case(self) -> UsageError:
        keys = self.session.key
        remedy = f"{keys('drift.cover')} makes a case of an uncovered section, and {keys('drift.ignore')} ignores it."
        return UsageError("This row is not a case.", remedy=remedy)

    def _take_case_ids(self) -> list[str]:
        if ids := [case_id for item in self.take_chosen() for case_id in item.case_ids]:
            return ids
        raise self._not_a_case()

    def action_accept(self) -> None:
        self._accept(self._take_case_ids())

    def action_accept_all(self) -> None:
        self.require_current()
        self._accept([])

    def _accept(self, ids: list[str]) -> None:
        def done(outcome: tuple[RevisionReport, Acceptance]) -> None:
            report, left = outcome[0], outcome[1].left
            are_all_kept = len(outcome[1].kept) == len(report.changes)
            said = f"accepted {counted(len(report.changes), 'case')}, unchanged" if are_all_kept else ""
            self.session.revised(report, said)
            if left:
                keys = self.session.key
                remedy = f"{keys('drift.reanchor')} re-anchors a case, and {keys('drift.retire')} retires it."
                cause = next(iter(left.values())).partition(";")[0] if len(left) == 1 else "each needs your judgement"
                raise UsageError(f"{counted(len(left), 'case')} left: {cause}.", remedy=remedy)

        here = WorkbenchContext.quiet(self.session)
        self.session.work.write(lambda: accept(here, *ids, all_=not ids, why=ACCEPTED).value, done)

    def action_reanchor(self) -> None:
        relocation, drift = self._require_relocation(), self.snapshot.drift
        if not (sections := drift.destinations(relocation) if drift else []):
            raise UsageError(f"No other section could take it. {self.session.key('drift.retire')} retires it.")
        reasons = {one.section: _evidence(one) for one in relocation.suggestions}
        options = [(dotted(title_of(one.anchor), reasons.get(one), str(one)), one) for one in sections]
        self.session.ask(
            Picker(self.session, f"Re-anchor {relocation.entry.id}", options, partial(self._move, relocation))
        )

    def _move(self, relocation: Relocation, to: Section) -> None:
        def moved(report: RevisionReport) -> None:
            self.session.revised(report)
            if here.warnings:
                self.app.notify(f"That section reads differently. {self.session.key('drift.accept')} accepts it.")

        here, why = WorkbenchContext.quiet(self.session), "Re-anchored in the workbench"
        address = Address(**dict(to.anchor or ()))
        self.session.work.write(
            lambda: reanchor(here, relocation.entry.id, file=to.file, address=address, why=why).value, moved
        )

    def action_retire(self) -> None:
        if any(item.restyled for item in self.list.chosen):
            raise UsageError("This row holds several cases.", remedy=f"{self.session.key('drift.unfold')} lists them.")
        ids = self._take_case_ids()
        here = WorkbenchContext(self.session)
        self.session.revise(lambda: retire(here, *ids, why="Retired after its source drifted").value)

    def action_cover(self) -> None:
        """A row, or a section that was written as a query, is a case as it stands. Any other needs one written."""
        self.require_current()
        if not (sections := [item.section for item in self.list.chosen if item.section]):
            raise UsageError("Only the row of one uncovered section can become a case.")
        imports, source = self.dataset.manifest().imports, sources_of(self.dataset).require
        if prose := [one for one in sections if not is_written_as_case(source(one.file), one, imports.get(one.file))]:
            if sections[1:]:
                raise UsageError("A case is written for one section at a time.", remedy="Clear the marks first.")
            add_in_form(self.session, prose[0])
            return
        self.list.clear_marks()
        here, places = WorkbenchContext(self.session), [(one.file, one.anchor) for one in sections]
        self.session.revise(lambda: cover_places(here, places, why="Covered in the workbench").value)

    def action_draft(self) -> None:
        if not ((section := self.require_current().section) and section.heading):
            raise UsageError("Cases are drafted for the row of one uncovered heading.")
        draft_for(self.session, section)

    def action_ignore(self) -> None:
        items = [item for item in self.take_chosen() if item.section or item.folded or item.ignored]
        if not items or not self.snapshot.drift:
            raise UsageError("Only a section that has no case can be ignored.")
        gone = [(one.file, one.anchor) for one, state in self.snapshot.drift.stale_ignores if state == "gone"]
        fresh = [(one.file, one.anchor) for item in items for one in (item.section, *item.folded) if one]
        places = fresh + [(item.file, item.anchor) for item in items if item.ignored]

        def ignore() -> None:
            for drop in (False, True):
                if some := [place for place in places if (place in gone) == drop]:
                    ignore_places(WorkbenchContext(self.session), some, why="Ignored in the workbench", drop=drop)

        def undo() -> object:
            return ignore_places(WorkbenchContext(self.session), fresh, why=None, drop=True)

        what = f"Ignored {counted(len(places), 'section')}"
        self.session.work.write(ignore, lambda _: self.session.changed(what, undo if fresh else None))

    def action_unfold(self) -> None:
        self._unfolded = not self._unfolded
        self.refill()

    def action_split(self) -> None:
        self._side_by_side = not self._side_by_side
        self.on_cursor_moved()

    def action_edit(self) -> None:
        edit_in_form(self.session, self._require_relocation().entry.id)

    def action_copy(self) -> None:
        item = self.require_current()
        if item.relocation:
            old, new = item.relocation.texts()
            self.copy(diff_text(old or "", new), "the diff")
        else:
            self.copy(item.place, "its place")


def _evidence(suggestion: MoveCandidate) -> str:
    return dotted(suggestion.reason, None if suggestion.sure else "not certain")


def _case_blocks(case: Case) -> list[Block]:
    lines = case.lines | ({"expected": case.expected} if case.expected else {})
    return [*input_blocks(case), *(HangingIndent(safe(f"{name} ", MUTED), safe(text)) for name, text in lines.items())]
