"""An answer to read."""

from collections.abc import Iterable, Sequence

from textual.widget import Widget

from casewright.tui.dialogs.dialog import Dialog
from casewright.tui.display import Block
from casewright.tui.widgets.text_view import TextView


class Notice(Dialog):
    DEFAULT_CSS = "Notice #box TextView { height: auto; max-height: 85vh; }"

    def __init__(self, heading: str, blocks: Sequence[Block]) -> None:
        super().__init__(heading)
        self._blocks = blocks

    def contents(self) -> Iterable[Widget]:
        yield TextView()

    def on_mount(self) -> None:
        self.query_one(TextView).show(self._blocks)
