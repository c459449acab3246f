"""Noticing that git has mixed two branches' histories, before any command believes the mixture."""

import re
from collections.abc import Callable

from casewright.base.cache import remembered
from casewright.base.errors import DataError
from casewright.base.formats.models import CONFLICT_MARKER
from casewright.base.storage.files import read_bytes
from casewright.dataset.store.dataset import MANIFEST, REVISIONS, Dataset
from casewright.dataset.store.index import Entry

MERGE_IT = "Run `casewright dataset merge`."
_NUMBER = re.compile(rb'(?:\xef\xbb\xbf)?\{\s*"rev":\s*(\d+)')


class UnmergedError(DataError):
    def __init__(self, cause: str, *, place: object = "", remedy: str = MERGE_IT) -> None:
        super().__init__(cause, place=str(place), remedy=remedy)


def require(dataset: Dataset, head: list[str], entries: Callable[[], list[Entry]]) -> None:
    """Every case is looked at only once after each thing that git does, which `head` tells."""
    if not (dataset.folder / MANIFEST).exists():
        return
    require_numbering(dataset)
    if head:
        remembered(["consistent", str(dataset.folder)], head, lambda: _require_merged(dataset, entries))


def require_numbering(dataset: Dataset) -> None:
    path = dataset.folder / REVISIONS
    lines = read_bytes(path, optional=True).splitlines()
    if any(map(CONFLICT_MARKER.match, [*lines, *read_bytes(dataset.folder / MANIFEST).splitlines()])):
        raise UnmergedError("holds git conflict markers", place=dataset.folder)
    numbers = [int(found[1]) for line in lines if (found := _NUMBER.match(line))]
    if numbers != sorted(set(numbers)):
        raise UnmergedError("has two branches' revisions under the same numbers", place=path)
    if numbers and numbers[-1] > dataset.manifest().revision:
        raise UnmergedError("has revisions that the manifest does not know", place=path)


def require_listed(dataset: Dataset, entries: list[Entry]) -> None:
    listed = {(revision.rev, case_id) for revision in dataset.revisions() for case_id in revision.ids}
    for entry in entries:
        if (entry.rev, entry.id) not in listed and any(
            one.rev == entry.rev for one in dataset.history(entry.id).changes
        ):
            raise UnmergedError(
                f"revision {entry.rev} does not list {entry.id}, which it changed", place=dataset.folder
            )


def _require_merged(dataset: Dataset, entries: Callable[[], list[Entry]]) -> None:
    from casewright.dataset.merge.branches import unfinished_merge

    try:
        if branches := unfinished_merge(dataset):
            raise UnmergedError(branches.situation, place=dataset.folder)
        require_listed(dataset, entries())
    except UnmergedError:
        raise
    except DataError:
        return  # Damage of another kind is for the command that reads that file, and for `doctor`.
