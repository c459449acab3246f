"""A summary of each case, kept in the cache so that listing a dataset reads only the files that changed."""

import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import pydantic_core

from casewright.base.cache import drop_cache, open_cache
from casewright.base.formats.documents import digest
from casewright.base.progress import Progress
from casewright.base.project import ProjectFolder
from casewright.base.text import fold_case
from casewright.dataset.store.sweep import sweeping

if TYPE_CHECKING:
    from casewright.sources.anchors import Anchor

SCHEMA = "CREATE TABLE IF NOT EXISTS chunks (number INTEGER PRIMARY KEY, columns BLOB)"
CHUNK = 500


class Entry(NamedTuple):
    """All that filters, samples and drift need to know of a case. Plain values, which load quickly."""

    id: str
    rev: int
    status: str
    class_: str | None
    complexity: str | None
    tags: Sequence[str]
    input: str
    rubric: str
    expected: str | None
    checks: int
    fingerprint: str
    request: str
    """The hash of what a target is given."""
    file: str | None
    heading: Sequence[str] | None
    pointer: str | None
    nth: int | None
    sha256: str | None
    imported: bool
    media: Sequence[Sequence[str]]
    overrides: Sequence[str]
    verdict: str | None
    note_kinds: Sequence[str]
    runs: Sequence[str]
    modes: Sequence[str]

    @property
    def anchor(self) -> "Anchor | None":
        from casewright.sources.anchors import Anchor

        if self.heading is None and self.pointer is None:
            return None
        return Anchor(heading=tuple(self.heading) if self.heading else None, pointer=self.pointer, nth=self.nth)


class Entries(list[Entry]):
    """A list that nobody alters, and that the workbench narrows at each key."""

    @cached_property
    def words(self) -> list[str]:
        """Each one's id, class, tags, input and rubric, with case folded: what a filter's words are looked for in."""
        return [fold_case("\n".join([one.id, one.class_ or "", *one.tags, one.input, one.rubric])) for one in self]


_as_entry = partial(tuple.__new__, Entry)  # As `Entry._make`, without a Python call for each case.


class Index:
    """Stored in id order, in chunks of columns: those load several times faster than rows."""

    def __init__(self, project: ProjectFolder) -> None:
        self._folder = folder = project.root / "dataset"
        # The field names are part of the name, so that another version's index is never misread.
        self._name = f"chunks-{digest([str(folder), Entry._fields])}"
        self._entries: Entries | None = None
        self._stamps: list[int] = []
        self._mutex = threading.Lock()

    def refresh(self, ids: list[str], summarise: Callable[[str], Entry], progress: Progress) -> Entries:
        """The entries of these cases. The index is believed only where both of a case's files are untouched.

        While nothing changes, this returns the same list.
        """
        with self._mutex:
            with sweeping(str(self._folder), ids) as finish_sweep:
                if self._entries is None:
                    self._stamps, self._entries = self._load()
                stamps = finish_sweep()
            held = [entry.id for entry in self._entries]
            if stamps == self._stamps and ids == held:
                return self._entries
            known = dict(zip(zip(held, self._stamps, strict=True), self._entries, strict=True))
            keys = list(zip(ids, stamps, strict=True))
            stale = [key for key in keys if key not in known]
            try:
                for done, key in enumerate(stale, 1):
                    known[key] = summarise(key[0])
                    progress(done, len(stale))
            finally:  # What was read before a damaged file or a cancellation is kept.
                keys = [key for key in keys if key in known]
                self._save([seen for _, seen in keys], entries := Entries(known[key] for key in keys))
            return entries

    def _load(self) -> tuple[list[int], Entries]:
        stamps, entries = list[int](), Entries()
        try:
            with closing(open_cache(self._name, SCHEMA)) as cache:
                for (chunk,) in cache.execute("SELECT columns FROM chunks ORDER BY number"):
                    own, *columns = pydantic_core.from_json(chunk)
                    whole = (column * len(own) if len(column) == 1 else column for column in columns)
                    stamps += own
                    entries += map(_as_entry, zip(*whole, strict=True))
        except (sqlite3.Error, ValueError, TypeError):
            drop_cache(self._name)
            return [], Entries()
        return stamps, entries

    def _save(self, stamps: list[int], entries: Entries) -> None:
        before, self._stamps, self._entries = self._stamps, stamps, entries
        with suppress(sqlite3.Error), closing(open_cache(self._name, SCHEMA)) as cache, cache:
            for start in range(0, len(stamps), CHUNK):
                if (own := stamps[start : start + CHUNK]) != before[start : start + CHUNK]:
                    columns = zip(*entries[start : start + CHUNK], strict=True)
                    short = (column[:1] if column.count(column[0]) == len(own) else column for column in columns)
                    row = [start, pydantic_core.to_json([own, *short])]
                    cache.execute("INSERT OR REPLACE INTO chunks VALUES (?, ?)", row)
            cache.execute("DELETE FROM chunks WHERE number >= ?", [len(stamps)])
