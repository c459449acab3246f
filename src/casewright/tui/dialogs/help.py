"""The keys that work in this pane, from their declarations."""

from collections.abc import Sequence
from itertools import groupby

from textual.binding import Binding

from casewright.files.project import config_file
from casewright.tui.dialogs.notice import Notice
from casewright.tui.display import BLANK, KEY, MUTED, Block, HangingIndent, cell, heading, line, safe
from casewright.tui.keys import keys_of, scope, spelt
from casewright.tui.session import Session

TITLES = {"pane": "In every pane", "move": "Moving", "app": "The workbench"}
FILTERS = (
    "Words, and any of: class: tag: complexity: verdict:wrong status:retired status:all id: source: mode: "
    "note:rubric-suspect graded-in:RUN changed-since:REV is:overridden is:never-graded sample:NAME. "
    "A minus before any of them leaves out what it finds."
)


def key_help(session: Session, bindings: Sequence[Binding]) -> Notice:
    def row(binding: Binding) -> Block:
        keys = " ".join(spelt(session.app, one) for one in keys_of(str(binding.id), session.keymap))
        return HangingIndent(cell(keys, 10, KEY), line(binding.tooltip, (f"  {binding.id}", "$foreground 45%")))

    blocks: list[Block] = []
    for name, members in groupby(bindings, lambda binding: scope(binding.id)):
        blocks += [*heading(TITLES.get(name, name.title())), *map(row, members)]
    remap = f'To change a key, put its name in {config_file()}:\n[keys]\ngrade.pass = "P"'
    return Notice("Keys", [*blocks[1:], *heading("Filters"), safe(FILTERS), BLANK, safe(remap, MUTED)])
