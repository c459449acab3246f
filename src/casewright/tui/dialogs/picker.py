"""Choosing one of many, by typing part of it."""

from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar, Generic, TypeVar

from textual.binding import BindingType
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input

from casewright.base.text import has_words
from casewright.tui.dialogs.dialog import Dialog
from casewright.tui.display import LONGEST_CELL, MUTED, safe
from casewright.tui.keys import key
from casewright.tui.session import Session
from casewright.tui.widgets.row_list import RowList

T = TypeVar("T")

CHOOSE = key("picker.choose", "enter", "Choose", "choose", action="screen.choose", typing=True)


def _row(option: tuple[str, object], width: int) -> Content:
    return safe(option[0][:LONGEST_CELL].replace("\n", " ")).truncate(width, ellipsis=True)


class _Search(Input):
    # Or the footer would leave it out, since an input has an Enter of its own.
    BINDINGS: ClassVar[list[BindingType]] = [CHOOSE]


class Picker(Dialog, Generic[T]):
    DEFAULT_CSS = "Picker #box RowList { max-height: 70vh; margin-top: 1; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        CHOOSE,
        key("picker.next", "down", "Next", "next", action="move(1)", typing=True),
        key("picker.previous", "up", "Previous", "previous", action="move(-1)", typing=True),
    ]

    def __init__(
        self, session: Session, heading: str, options: Sequence[tuple[str, T]], chosen: Callable[[T], object]
    ) -> None:
        super().__init__(heading)
        self._session, self._options, self._chosen = session, options, chosen
        self._search = _Search(placeholder="Type to narrow the list", compact=True)
        self._list = RowList[tuple[str, T]](_row, id)
        self._list.styles.height = max(len(options), 1)

    def contents(self) -> Iterable[Widget]:
        return self._search, self._list

    def on_mount(self) -> None:
        self._narrow()

    def on_input_changed(self) -> None:
        self._narrow()

    def _narrow(self) -> None:
        found = [option for option in self._options if has_words(option[0], self._search.value)]
        self._list.show(found, [safe("Nothing matches.", MUTED)], keep_place=False)

    def on_input_submitted(self) -> None:
        self.action_choose()

    def on_row_chosen(self) -> None:
        self.action_choose()

    def action_move(self, rows: int) -> None:
        self._list.action_move(rows)

    def action_choose(self) -> None:
        if self.is_active and (option := self._list.current):
            self.action_close()
            with self._session.work.guarded():
                self._chosen(option[1])
