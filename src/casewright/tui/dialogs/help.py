"""The keys that work in this pane, from their declarations."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from textual.binding import Binding

from casewright.files.project import config_file
from casewright.tui.dialogs.notice import Notice
from casewright.tui.display import BLANK, KEY, MUTED, Block, HangingIndent, cell, heading, line, safe
from casewright.tui.keys import keys_of, scope, spelt
from casewright.tui.session import Session

TITLES = {"pane": "In every pane", "move": "Moving", "app": "The workbench"}
ROOM_FOR_NAMES = 96
FILTERS = (
    "Words, and any of: class: tag: complexity: verdict:wrong status:retired status:all id: source: mode: "
    "note:rubric-suspect graded-in:RUN changed-since:REV is:overridden is:never-graded sample:NAME. "
    "A minus before any of them leaves out what it finds."
)


def key_help(session: Session, bindings: Sequence[Binding]) -> Notice:
    def rows(*, with_names: bool) -> Iterator[Block]:
        for name, members in groupby(bindings, lambda binding: scope(binding.id)):
            yield from heading(TITLES.get(name, name.title()))
            for binding in members:
                keys = " ".join(spelt(session.app, one) for one in keys_of(str(binding.id), session.keymap))
                named = (f"  {binding.id}" if with_names else "", "$foreground 45%")
                yield HangingIndent(cell(keys, 10, KEY), line(binding.tooltip, named))

    is_wide = session.app.size.width >= ROOM_FOR_NAMES
    blocks = list(rows(with_names=is_wide))
    remap = f'To change a key, put its name in {config_file()}:\n[keys]\ngrade.pass = "P"'
    remap += "" if is_wide else f"\nThe names are listed here in a terminal of {ROOM_FOR_NAMES} columns or more."
    return Notice("Keys", [*blocks[1:], *heading("Filters"), safe(FILTERS), BLANK, safe(remap, MUTED)])
