"""A case as one row of a list."""

from textual.content import Content

from casewright.dataset.store.index import Entry
from casewright.tui.display import ACCENT, MUTED, WARN, cell, line, safe, symbol


def entry_row(entry: Entry, width: int) -> Content:
    """A verdict, an id, a class where there is room, and the input."""
    id_width, class_width = min(30, width // 3), min(20, width // 6) if width > 60 else 0
    retired = entry.status == "retired"
    return line(
        safe("–", MUTED) if retired else symbol(entry.verdict),
        ("*" if entry.overrides else " ", WARN),
        cell(entry.id, id_width, f"strike {MUTED}" if retired else ACCENT),
        cell(entry.class_ or "", class_width, MUTED),
        cell(entry.input, width - id_width - class_width - 2, MUTED if retired else ""),
    )
