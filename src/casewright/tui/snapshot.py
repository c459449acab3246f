"""What the panes draw from."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from casewright.dataset.store.index import Entry

if TYPE_CHECKING:
    from casewright.dataset.drift.survey import Drift


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The project at one moment. A part that has not changed is the same object as in the last one."""

    revision: int = 0
    entries: list[Entry] = field(default_factory=list)
    watched: frozenset[str] = frozenset()
    """The source and media files that cases depend on."""
    drift: "Drift | None" = None
    loaded: bool = False
    problem: str = ""
    """Why the dataset cannot be read."""
    is_unmerged: bool = False
