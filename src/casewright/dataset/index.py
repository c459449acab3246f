"""A summary of each case, kept in the cache so that listing a dataset reads only the files that changed."""

import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import pydantic_core

from casewright.base.cache import drop_cache, open_cache
from casewright.base.documents import digest
from casewright.base.files import stamp
from casewright.base.messages import text_of
from casewright.base.progress import Progress
from casewright.dataset.case import Case
from casewright.dataset.history import History, latest_verdict
from casewright.sources.anchors import Anchor

SCHEMA = "CREATE TABLE IF NOT EXISTS entries (id TEXT PRIMARY KEY, stamp TEXT, entry BLOB)"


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
    def anchor(self) -> Anchor | None:
        if self.heading is None and self.pointer is None:
            return None
        return Anchor(heading=tuple(self.heading) if self.heading else None, pointer=self.pointer, nth=self.nth)


def entry_of(case: Case, history: History | None = None) -> Entry:
    fingerprint = case.fingerprint
    notes = history.notes_on(fingerprint) if history else []
    origin = case.source
    anchor = origin.anchor if origin else None
    return Entry(
        id=case.id,
        rev=case.rev,
        status=case.status,
        class_=case.class_,
        complexity=case.complexity,
        tags=case.tags,
        input=text_of(case.input),
        rubric="\n".join(line.text for line in case.rubric),
        expected=case.expected,
        checks=len(case.checks),
        fingerprint=fingerprint,
        request=digest([case.input, case.vars]),
        file=origin.file if origin else None,
        heading=anchor.heading if anchor else None,
        pointer=anchor.pointer if anchor else None,
        nth=anchor.nth if anchor else None,
        sha256=origin.sha256 if origin else None,
        imported=bool(origin and origin.imported),
        media=tuple(case.media.items()),
        overrides=case.overrides,
        verdict=latest_verdict(notes),
        note_kinds=sorted({note.kind for note in notes}),
        runs=sorted({note.run for note in notes if note.run}),
        modes=sorted({mode for note in notes for mode in note.modes}),
    )


class Index:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # The field names are part of the name, so that another version's index is never misread.
        self._name = f"index-{digest([str(folder), Entry._fields])}"
        self._known: dict[str, tuple[str, Entry]] | None = None
        self._mutex = threading.Lock()

    def refresh(self, ids: list[str], summarise: Callable[[str], Entry], progress: Progress) -> list[Entry]:
        """The entries of these cases. The index is believed only where both of a case's files are untouched."""
        with self._mutex:
            known = self._known = self._load() if self._known is None else self._known
            stale = []
            folder = str(self._folder)
            for case_id in ids:
                current = stamp(f"{folder}/cases/{case_id}.json") + stamp(f"{folder}/log/{case_id}.jsonl")
                if case_id not in known or known[case_id][0] != current:
                    stale.append((case_id, current))
            fresh = {}
            try:
                for done, (case_id, current) in enumerate(stale, 1):
                    fresh[case_id] = current, summarise(case_id)
                    progress(done, len(stale))
            finally:
                known |= fresh
                self._save(fresh, removed=known.keys() - ids)
            return [known[case_id][1] for case_id in ids]

    def _load(self) -> dict[str, tuple[str, Entry]]:
        try:
            with closing(open_cache(self._name, SCHEMA)) as cache:
                rows = cache.execute("SELECT id, stamp, entry FROM entries")
                return {key: (seen, Entry(*pydantic_core.from_json(entry))) for key, seen, entry in rows}
        except (sqlite3.Error, ValueError, TypeError):
            drop_cache(self._name)
            return {}

    def _save(self, fresh: dict[str, tuple[str, Entry]], removed: set[str]) -> None:
        if not fresh and not removed:
            return
        with suppress(sqlite3.Error), closing(open_cache(self._name, SCHEMA)) as cache, cache:
            rows = ((key, seen, pydantic_core.to_json(entry)) for key, (seen, entry) in fresh.items())
            cache.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
            cache.executemany("DELETE FROM entries WHERE id = ?", ((key,) for key in removed))
        for key in removed:
            del (self._known or {})[key]
