"""A run's trials, or several arms', which take the Runs pane's place while they are open."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.message import Message

from casewright.base.errors import UsageError, explain
from casewright.base.queries import Vocabulary
from casewright.base.text import counted, one_line
from casewright.results.table.groups import Group
from casewright.results.table.narrowing import FILTERS, Narrowing
from casewright.results.table.rows import Cell, Row
from casewright.results.table.table import TrialTable
from casewright.tui.display import Block, Columns, dotted, safe
from casewright.tui.keys import key
from casewright.tui.pane import Pane
from casewright.tui.panes.list_pane import SECONDS_BETWEEN_LOOKS
from casewright.tui.panes.runs.tables import KeptRuns, is_current
from casewright.tui.panes.runs.trial_list import Entry, TrialList
from casewright.tui.panes.runs.trial_views import (
    Choice,
    abridged,
    choice_row,
    choices_of,
    group_blocks,
    history_blocks,
    row_blocks,
    views_of,
)
from casewright.tui.session import Session, ShowTrials
from casewright.tui.views.case import line_blocks
from casewright.tui.widgets.field import FilterBox
from casewright.tui.widgets.row_list import Place, RowList
from casewright.tui.widgets.text_view import TextView
from casewright.tui.work import Failure, spawn

WIDE, NARROWEST_CHOICES, CHOICE_MARGINS, NARROWEST_COLUMN = 110, 32, 21, 56


@dataclass(frozen=True)
class Listing:
    """What one narrowing of a table shows. It is worked out off the screen's thread."""

    table: TrialTable
    narrowing: Narrowing
    groups: Sequence[Group]
    choices: list[Choice]

    @classmethod
    def first(cls, table: TrialTable) -> "Listing":
        """The failures, or every trial if none failed."""
        show = Narrowing("failures" if any(row.worst.outcome != "passed" for row in table.rows) else "all")
        return cls(table, show, table.narrowed(show).groups, choices_of(table, show.show))

    def narrowed(self, narrowing: Narrowing) -> "Listing":
        choices = self.choices if narrowing.show == self.narrowing.show else choices_of(self.table, narrowing.show)
        return Listing(self.table, narrowing, self.table.narrowed(narrowing).groups, choices)

    def reread(self, kept: KeptRuns) -> "Listing":
        """After a new grade the rows keep their places, so that one does not vanish from under the cursor."""
        table = kept.table([column.run for column in self.table.columns])
        fresh = replace(self, table=table, choices=choices_of(table, self.narrowing.show))
        if _attempts(table) != _attempts(self.table):
            return fresh.narrowed(self.narrowing)
        rows = {row.key: row for row in table.rows}
        return replace(fresh, groups=[Group(one.title, [rows[row.key] for row in one.rows]) for one in self.groups])


def _attempts(table: TrialTable) -> set[str]:
    return {cell.result.attempt for row in table.rows for cell in row.made}


class TrialsView(Pane):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    #trials > .home { height: 2fr; }
    #trials > Horizontal { height: 1fr; min-height: 8; }
    #trials .detail { width: 1fr; height: 1fr; }
    #trials .choices { width: 0; border: none; }
    #trials .choices:focus { width: 100%; border: round $primary; }
    .-narrow #trials > Horizontal:focus-within { height: 3fr; }
    .-wide #trials .choices { width: 45%; border: round $foreground 25%; }
    .-wide #trials .choices:focus { border: round $primary; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("trials.open", "enter", "Open the trial to read or grade, or narrow to this", "open", typing=True),
        key("trials.back", "escape", "Show the whole table again, then go back to the runs", "back", typing=True),
        key("trials.narrow", "Q", "Choose which trials: a class, confusion pair, check or failure mode", "narrow"),
        key("trials.view", "v", "Switch between the failures, the differences and all trials", "switch view"),
        key("trials.fold", "z", "Fold or unfold the groups", "fold"),
        key("grid.next-arm", "l,right", "Move to the next arm's column", "next arm", action="turn(1)"),
        key("grid.previous-arm", "h,left", "Move to the previous arm's column", action="turn(-1)"),
    ]

    def __init__(self, session: Session, kept: KeptRuns, closed: Callable[[], None]) -> None:
        super().__init__(session)
        self.id, self._kept = "trials", kept
        self.display, self._when_closed = False, closed
        self.list, self.detail = TrialList(classes="home"), TextView(classes="detail")
        self._choices = RowList[Choice](self._choice_row, lambda one: (one.kind, one.name), classes="choices")
        self._filter_box = FilterBox("words of an input, an answer or a reply, class:NAME, tag:NAME, check:NAME")
        self._filter_box.complete_from(self._vocabulary)
        self._listing: Listing | None = None
        self._group: str | None = None
        """The title of the group that is shown alone."""
        self._left: dict[str, Place[Entry]] = {}
        """Where the table was left, for a group and for a narrowing."""
        self._whole: set[str] = set()
        self._is_rereading = False

    def compose(self) -> ComposeResult:
        yield self.list
        yield Horizontal(self._choices, self.detail)
        yield self._filter_box

    def on_mount(self) -> None:
        self.set_interval(SECONDS_BETWEEN_LOOKS, self.catch_up)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "turn":
            return bool(self._listing and self._listing.table.arms[1:])
        return action not in ("edit", "mark", "undo")

    def open(self, listing: Listing) -> None:
        self.list.arm, self.list.is_folded, self._whole, self.display = None, False, set(), True
        self._left.clear()
        self._show(listing)
        self.screen.set_focus(self.list)

    def close(self) -> None:
        self._listing, self.display = None, False
        self._filter_box.clear()
        self._when_closed()

    def catch_up(self) -> None:
        if self._listing and self.parent and self.parent.display and not self._is_rereading:
            self._is_rereading = True
            spawn(self, self._reread)

    async def _reread(self) -> None:
        def done(old: Listing, fresh: Listing | None) -> None:
            self._is_rereading = False
            if fresh and self._listing is old:
                self._show(fresh, self._group, from_top=False)

        def gone(error: Failure) -> None:
            self._is_rereading = False
            self.session.work.complain(error)
            self.close()

        await self.session.work.written()
        if old := self._listing:
            self.read(
                "again", lambda: None if is_current(old.table) else old.reread(self._kept), partial(done, old), gone
            )
        else:
            self._is_rereading = False

    def _show(self, listing: Listing, group: str | None = None, *, from_top: bool = True) -> None:
        self._listing, self._group = listing, group
        groups = [one for one in listing.groups if group in (None, one.title)]
        table, count = listing.table, sum(len(one.rows) for one in groups)
        nothing = "No trial matches." if table.total else "No trial has been made yet."
        self.list.show_groups(groups, table.arms, [safe(nothing)], from_top=from_top)
        title = dotted(" → ".join(table.arms) if len(table.arms) < 3 else counted(len(table.arms), "arm"))
        self.list.entitle(dotted(title, str(listing.narrowing), group), f"{count:,} of {counted(table.total, 'row')}")
        self.list.fit()
        self._list_choices()

    def _list_choices(self) -> None:
        self._choices.entitle("Narrow to")
        self._choices.show(list(abridged(self._shown.choices, self._whole)))
        self.on_resize()

    def on_resize(self) -> None:
        """Beside the detail, the choices take no more room than their names need."""
        need = max((cell_len(one.name) for one in self._choices.rows), default=0) + CHOICE_MARGINS
        self._choices.styles.max_width = max(need, NARROWEST_CHOICES) if self.size.width >= WIDE else None

    def _choice_row(self, choice: Choice, width: int) -> Content:
        active = self._listing and replace(self._listing.narrowing, words="")
        return choice_row(choice, width, is_active=bool(active and choice.narrowing == active))

    @property
    def _shown(self) -> Listing:
        if self._listing is None:
            raise UsageError("No run is open.")
        return self._listing

    async def _narrow(self, narrowing: Narrowing, *, from_top: bool = True) -> None:
        """Awaited, so that the next key meets the new rows."""
        listing = await asyncio.to_thread(self._shown.narrowed, replace(narrowing, words=self._filter_box.value))
        self._show(listing, from_top=from_top)

    def on_input_changed(self, message: Message) -> None:
        message.stop()
        if (listing := self._listing) and listing.narrowing.words != self._filter_box.value:
            narrowing = replace(listing.narrowing, words=self._filter_box.value)
            self.read("words", lambda: listing.narrowed(narrowing), self._show_found, self._refused)
        elif listing:  # The filter in between may have been refused.
            self.read("words", lambda: listing, self._show_found)

    def _refused(self, error: Failure) -> None:
        if self._listing:
            self.list.show_groups([], self._listing.table.arms, [safe(explain(error))])
            self.list.entitle("Trials")
            self.list.styles.max_height = None

    def _vocabulary(self) -> Vocabulary:
        def values(name: str) -> Iterator[str]:
            return (one for row in (self._listing.table.rows if self._listing else ()) for one in FILTERS[name](row))

        return {name: partial(values, name) for name in FILTERS} | {"sample": self.vocabulary()["sample"]}

    def _show_found(self, found: Listing) -> None:
        if self._listing and found.narrowing == replace(self._listing.narrowing, words=self._filter_box.value):
            self._show(found, from_top=bool(found.narrowing.words or not self.list.rows))

    def on_cursor_moved(self, message: Message) -> None:
        message.stop()
        entry, first, arms = self.list.current, self.list.arm or 0, self._listing.table.arms if self._listing else []
        row = entry and entry.row
        title = dotted(row.case.id, row.case.class_) if row else "Group" if entry else ""

        def look() -> list[Block]:
            return list(row_blocks(row, arms, first) if row else group_blocks(entry.group)) if entry and arms else []

        def draw(trial: list[Block], history: Sequence[Block] = ()) -> None:
            if self.list.current is entry:
                case = [*line_blocks(row.case), *history] if row else []
                self.detail.entitle(one_line(title))
                both = [*trial, *case] if arms[1:] else [Columns(trial, case, NARROWEST_COLUMN)]
                self.detail.show(both, row and row.key)

        def show(trial: list[Block]) -> None:
            draw(trial)
            if row:  # It reads every run, so no key waits for it.
                self.read("preview", partial(history_blocks, row), partial(draw, trial))

        self.read("detail", look, show)

    async def on_row_chosen(self, message: Message) -> None:
        message.stop()
        with self.session.work.guarded():
            await self.action_open()

    async def action_open(self) -> None:
        if self.screen.focused is self._choices and (choice := self._choices.current):
            await self._choose(choice)
        elif (entry := self.list.current) and entry.row:
            cell = self._cell(entry.row)
            at = entry.row.cells.index(cell)
            listed = [one.result.attempt for group in self.list.groups for row in group.rows if (one := row.cells[at])]
            self.go_to("grade", ShowTrials(cell.column.run.name, listed, cell.result.attempt))
        elif entry:
            if not self._group:
                self._left["group"] = self.list.place
            self.list.is_folded = False
            self._show(self._shown, entry.group.title)

    async def _choose(self, choice: Choice) -> None:
        if choice.narrowing:
            if replace(self._shown.narrowing, words="") == Narrowing(self._shown.narrowing.show):
                self._left["narrowing"] = self.list.place
            self.screen.set_focus(self.list)
            await self._narrow(choice.narrowing)
        else:
            place = self._choices.cursor
            self._whole.add(choice.kind)
            self._list_choices()
            self._choices.move_to(place)

    def _cell(self, row: Row) -> Cell:
        if cell := row.worst if self.list.arm is None else row.cells[self.list.arm]:
            return cell
        raise UsageError("This arm has not made this trial.")

    async def action_back(self) -> None:
        whole = Narrowing(self._shown.narrowing.show)
        if self.screen.focused is not self.list:
            self.screen.set_focus(self.list)
        elif self._group:
            self._return_from("group")
            self._show(self._shown, from_top=False)
        elif self._shown.narrowing != whole:
            self._filter_box.clear()
            if replace(self._shown.narrowing, words="") != whole:
                self._return_from("narrowing")
            await self._narrow(whole, from_top=not self.list.rows)
        else:
            self.close()

    def _return_from(self, view: str) -> None:
        if place := self._left.pop(view, None):
            self.list.return_to(place)

    def action_narrow(self) -> None:
        self.screen.minimize()
        self.screen.set_focus(self.list if self.screen.focused is self._choices else self._choices)

    async def action_view(self) -> None:
        views, now = views_of(self._shown.table), self._shown.narrowing
        await self._narrow(replace(now, show=views[(views.index(now.show) + 1) % len(views)]))

    def action_fold(self) -> None:
        self.list.toggle_folds()

    def action_turn(self, step: int) -> None:
        arm, count = self.list.arm, len(self._shown.table.arms)
        self.list.arm = (min(step, 0) if arm is None else arm + step) % count
        self.list.action_move(0)

    def action_copy(self) -> None:
        if not (entry := self.list.current) or not entry.row or (reply := self._cell(entry.row).reply) is None:
            raise UsageError("There is no reply here to copy.")
        self.copy(reply, "the reply")
