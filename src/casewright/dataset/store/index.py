"""A summary of each case, kept in the cache so that listing a dataset reads only the files that changed."""

import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pydantic_core

from casewright.base.progress import Progress
from casewright.base.text import fold_case
from casewright.conversations.inputs import asked_in, is_conversation, text_of
from casewright.dataset.case import Case
from casewright.dataset.store.history import History, case_file, latest_verdict, log_file
from casewright.files.cache import drop_cache, open_cache
from casewright.files.formats.documents import digest
from casewright.files.storage.files import stamp
from casewright.sources.anchors import Anchor

SCHEMA = "CREATE TABLE IF NOT EXISTS entries (id TEXT PRIMARY KEY, stamp TEXT, entry BLOB)"
UNKNOWN = None, None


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
    users_words: str | None = None
    """Where the input is a conversation."""
    instruction: str | None = None
    held_back: str | None = None
    """Why runs leave it out."""

    @property
    def asked(self) -> str:
        return self.users_words or self.input

    @property
    def anchor(self) -> Anchor | None:
        if self.instruction:
            return Anchor(instruction=self.instruction)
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
        checks=len(case.numbered_checks),
        held_back="; ".join(case.holds.values()) or None,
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
        note_kinds=tuple(sorted({note.kind for note in notes})),
        runs=tuple(sorted({note.run for note in notes if note.run})),
        modes=tuple(sorted({mode for note in notes for mode in note.modes})),
        users_words=asked_in(case.input) if is_conversation(case.input) else None,
        instruction=anchor.instruction if anchor else None,
    )


class Entries(list[Entry]):
    """A list that nobody alters, and that the workbench narrows at each key."""

    @cached_property
    def words(self) -> list[str]:
        """Each one's id, class, tags, input and rubric, with case folded: what a filter's words are looked for in."""
        return [fold_case("\n".join([one.id, one.class_ or "", *one.tags, one.input, one.rubric])) for one in self]


class Index:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # The field names are part of the name, so that another version's index is never misread.
        self._name = f"entries-{digest([str(folder), Entry._fields])}"
        self._entries: Entries | None = None
        self._mutex = threading.Lock()

    def refresh(self, ids: list[str], summarise: Callable[[str], Entry], progress: Progress) -> Entries:
        """The entries of these cases. The index is believed only where both of a case's files are untouched.

        While nothing changes, this returns the same list.
        """
        with self._mutex:
            known, folder = self._known, str(self._folder)
            stamps = (stamp(f"{folder}/{case_file(key)}") + stamp(f"{folder}/{log_file(key)}") for key in ids)
            stale = [(key, now) for key, now in zip(ids, stamps, strict=True) if known.get(key, UNKNOWN)[0] != now]
            read: dict[str, tuple[str, Entry]] = {}
            try:
                for done, (key, now) in enumerate(stale, 1):
                    read[key] = now, summarise(key)
                    progress(done, len(stale))
            finally:  # What was read before a damaged file or a cancellation is kept.
                self._save(read, gone=known.keys() - ids)
            if self._entries is None:
                self._entries = Entries(known[key][1] for key in ids)
            return self._entries

    @cached_property
    def _known(self) -> dict[str, tuple[str, Entry]]:
        """By id, with the stamp that the case's files had when the entry was made."""
        try:
            with closing(open_cache(self._name, SCHEMA)) as cache:
                rows = cache.execute("SELECT id, stamp, entry FROM entries")
                return {key: (seen, Entry._make(pydantic_core.from_json(entry))) for key, seen, entry in rows}
        except (sqlite3.Error, ValueError, TypeError):
            drop_cache(self._name)
            return {}

    def _save(self, read: dict[str, tuple[str, Entry]], gone: set[str]) -> None:
        self._known.update(read)
        for key in gone:
            del self._known[key]
        if read or gone:
            self._entries = None
            with suppress(sqlite3.Error), closing(open_cache(self._name, SCHEMA)) as cache, cache:
                rows = ((key, seen, pydantic_core.to_json(entry)) for key, (seen, entry) in read.items())
                cache.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
                cache.executemany("DELETE FROM entries WHERE id = ?", ([key] for key in gone))
