"""The commits that still hold what a revert, or a checkout of old files, has cut out of the history."""

from collections.abc import Iterator
from contextlib import suppress

from casewright.base.errors import DataError
from casewright.dataset.store.branches import COMMITS_SEARCHED, side_at
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import log_file
from casewright.dataset.store.manifest import REVISIONS
from casewright.dataset.store.side import Side, identity
from casewright.files import git
from casewright.files.authors import current_author, now
from casewright.files.storage.files import read_bytes
from casewright.merge import history_repair


def fault_in(dataset: Dataset, working: Side) -> str | None:
    with suppress(git.UnreadableError):
        for earlier in _fuller(dataset, working):
            case_id, (row, *_) = next(iter(history_repair.lost_changes(earlier, working).items()))
            return f"git has cut revision {row.rev} ({row.why}) out of the history of {case_id}"
    return history_repair.oddity(working)


def made_whole(dataset: Dataset, working: Side) -> Side:
    whole = working
    for earlier in _fuller(dataset, working):
        if history_repair.lost_changes(earlier, whole):
            whole = history_repair.restored(earlier, whole, now(), current_author(dataset.project.root))
    return history_repair.straightened(whole)


def _fuller(dataset: Dataset, working: Side) -> Iterator[Side]:
    """Newest first: this dataset as it was when it had changes that it now lacks."""
    if not (found := git.located(dataset.folder)):
        return
    repository, path = found
    present = read_bytes(dataset.folder / REVISIONS, optional=True)
    held, doubted = set(map(identity, working.revisions)), {case_id for _, case_id in history_repair.unlogged(working)}
    commit, seen = git.commit_named(repository, "HEAD"), set()
    for _ in range(COMMITS_SEARCHED):
        if not (tree := git.subtree(commit, path)):
            return
        if tree.id not in seen and (doubted or not present.startswith(git.content(tree, REVISIONS))):
            seen.add(tree.id)
            with suppress(DataError):  # A commit that was damaged has nothing to give back.
                revisions = side_at(commit, tree, set()).revisions
                if held.isdisjoint(map(identity, revisions)):
                    return  # The dataset was started afresh.
                ids = doubted.union(*(one.ids for one in revisions if identity(one) not in held))
                if history_repair.lost_changes(side_at(commit, tree, set(map(log_file, ids))), working):
                    with git.reading(dataset.folder):
                        names = {name for name, _ in git.blobs_in(tree)}
                    yield side_at(commit, tree, names)
        if not (parents := commit.parents):
            return
        # A merge that took one side's dataset whole has left the other's on purpose.
        commit = next((one for one in parents if git.subtree(one, path) == tree), parents[0])
