"""A pane whose list is usually short, and so stands above its detail at any width."""

from typing import TypeVar

from casewright.tui.panes.list_pane import ListPane

T = TypeVar("T")

FEWEST_ROWS = 3
"""Enough to say that nothing matches a filter, and how to clear it."""


class OverviewPane(ListPane[T]):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    .-wide OverviewPane > Container { layout: vertical; }
    OverviewPane > Container > Panel.home { max-height: 40%; }
    OverviewPane.-empty > Container > Panel.home { max-height: 100%; }
    OverviewPane.-empty > Container > .detail, OverviewPane.-empty #below { display: none; }
    """

    def fit_list(self, rows: int) -> None:
        """The detail gets the room that the list does not need. Without rows, there is no detail."""
        self.set_class(not rows, "-empty")
        self.list.styles.height = max(rows, FEWEST_ROWS) + self.list.gutter.height if rows else "1fr"
