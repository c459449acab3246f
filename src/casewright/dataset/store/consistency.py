"""Noticing that git has mixed two branches' histories, before any command believes the mixture."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from casewright.base.errors import DataError
from casewright.dataset.store.history import read_history
from casewright.dataset.store.index import Entry
from casewright.dataset.store.manifest import MANIFEST, REVISIONS, read_manifest, read_revisions
from casewright.files.cache import remembered
from casewright.files.formats.models import CONFLICT_MARKER
from casewright.files.git import UnreadableError
from casewright.files.storage.files import read_bytes

MERGE_IT = "Run `casewright dataset merge`."
_NUMBER = re.compile(rb'(?:\xef\xbb\xbf)?\{\s*"rev":\s*(\d+)')


class UnmergedError(DataError):
    """Git has left two branches' changes in the dataset."""

    def __init__(self, cause: str, *, place: Path) -> None:
        super().__init__(cause, place=place, remedy=MERGE_IT)


def require(folder: Path, head: list[str], entries: Callable[[], list[Entry]]) -> None:
    """Every case is looked at only once after each thing that git does, which `head` tells."""

    def look() -> None:
        try:
            require_merged(folder, entries)
        except UnmergedError:
            raise
        except DataError:
            return  # Damage of another kind is for the command that reads that file, and for `doctor`.

    if (folder / MANIFEST).exists():
        require_numbering(folder)
        if head:
            remembered(["consistent", str(folder)], head, look)


def require_numbering(folder: Path) -> None:
    path = folder / REVISIONS
    lines = read_bytes(path, optional=True).splitlines()
    if any(map(CONFLICT_MARKER.match, [*lines, *read_bytes(folder / MANIFEST).splitlines()])):
        raise UnmergedError("holds git conflict markers", place=folder)
    numbers = [int(found[1]) for line in lines if (found := _NUMBER.match(line))]
    if numbers != sorted(set(numbers)):
        raise UnmergedError("has two branches' revisions under the same numbers", place=path)
    if numbers and numbers[-1] > read_manifest(folder).revision:
        raise UnmergedError("has revisions that the manifest does not know", place=path)


def require_merged(folder: Path, entries: Callable[[], list[Entry]]) -> None:
    from casewright.dataset.store.branches import unfinished_merge  # Most commands need no pygit2.

    with suppress(UnreadableError):  # The files' own markers, numbers and lists are then all there is to go by.
        if branches := unfinished_merge(folder):
            raise UnmergedError(branches.situation, place=folder)
    listed = {(revision.rev, case_id) for revision in read_revisions(folder) for case_id in revision.ids}
    for entry in (one for one in entries() if (one.rev, one.id) not in listed):
        if any(change.rev == entry.rev for change in read_history(folder, entry.id).changes):
            raise UnmergedError(f"revision {entry.rev} does not list {entry.id}, which it changed", place=folder)
