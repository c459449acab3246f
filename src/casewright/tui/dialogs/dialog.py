"""A box over the pane."""

from collections.abc import Iterable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget

from casewright.tui.display import safe
from casewright.tui.keys import key
from casewright.tui.widgets.key_bar import KeyBar


class Dialog(ModalScreen[None]):
    DEFAULT_CSS = """
    Dialog { align: center middle; background: $background 65%; }
    Dialog > #box {
        width: 96; max-width: 100%; height: auto; max-height: 100%; padding: 0 1;
        background: $background; border: round $primary; border-title-style: bold; border-title-color: $text-primary;
    }
    Dialog #box Panel, Dialog #box Panel:focus { border: none; padding: 0; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [key("dialog.close", "escape", "Close", "close", typing=True)]

    def __init__(self, heading: str) -> None:
        super().__init__()
        self._heading = heading

    def contents(self) -> Iterable[Widget]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        box = Vertical(*self.contents(), id="box")
        box.border_title = safe(self._heading)
        yield box
        yield KeyBar()

    def on_mount(self) -> None:
        self.set_focus(next((widget for widget in self.query("*") if widget.focusable), None))

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss()
