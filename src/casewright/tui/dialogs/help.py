"""The keys that work in this pane, from their declarations."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from textual.binding import Binding
from textual.widget import Widget

from casewright.base.project import config_file
from casewright.tui.dialogs.dialog import Dialog
from casewright.tui.display import BLANK, KEY, MUTED, Block, Hanging, cell, heading, line, safe
from casewright.tui.keys import keys_of, scope, spelt
from casewright.tui.session import Session
from casewright.tui.widgets.text_view import TextView

TITLES = {"pane": "In every pane", "move": "Moving", "app": "The workbench"}
FILTERS = (
    "Words, and any of: class: tag: complexity: verdict:wrong status:retired status:all id: source: mode: "
    "note:rubric-suspect graded-in:RUN changed-since:REV is:overridden is:never-graded"
)


class Help(Dialog):
    DEFAULT_CSS = "Help > #box { height: 100%; max-height: 48; }"

    def __init__(self, session: Session, bindings: Sequence[Binding]) -> None:
        super().__init__("Keys")
        self._session, self._listed = session, bindings

    def contents(self) -> Iterable[Widget]:
        return [TextView()]

    def on_mount(self) -> None:
        blocks: list[Block] = []
        for name, bindings in groupby(self._listed, lambda binding: scope(binding.id)):
            blocks += [*heading(TITLES.get(name, name.title())), *map(self._row, bindings)]
        remap = f'To change a key, put its name in {config_file()}:\n[keys]\ngrade.pass = "P"'
        self.query_one(TextView).show([*blocks[1:], *heading("Filters"), safe(FILTERS), BLANK, safe(remap, MUTED)])

    def _row(self, binding: Binding) -> Block:
        name = str(binding.id)
        keys = " ".join(spelt(self.app, one) for one in keys_of(name, self._session.keymap))
        return Hanging(cell(keys, 10, KEY), line(binding.tooltip, (f"  {name}", "$foreground 45%")))
