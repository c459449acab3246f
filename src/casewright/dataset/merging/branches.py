"""The two sides of a merge, as git has them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import pygit2

from casewright.base import git
from casewright.base.authors import Author
from casewright.base.errors import UnfinishedError
from casewright.base.files import read_bytes
from casewright.dataset.merging.replay import adopt_hand_edits
from casewright.dataset.merging.side import Side, identity
from casewright.dataset.store import Dataset, log_file

COMMITS_SEARCHED = 500
NEXT_STEPS = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REBASE_HEAD": "rebase"}


@dataclass(frozen=True)
class Branches:
    ours: Side
    theirs: Side
    base: Side
    working: Side
    """What git left in the folder, with anything that has been added since."""
    stopped: str | None
    """The git command that waits. None when git completed the merge by itself."""

    @property
    def situation(self) -> str:
        if self.stopped:
            return f"`git {self.stopped}` has stopped with two branches' changes in it"
        return "git merged two branches' changes to it by itself, and lost some"

    @property
    def is_finished(self) -> bool:
        brought = (self.ours.identities() | self.theirs.identities()) - self.base.identities()
        numbers = [revision.rev for revision in self.working.revisions]
        return (
            not self.working.has_markers and brought <= self.working.identities() and len(set(numbers)) == len(numbers)
        )


def working_side(dataset: Dataset, names: set[str]) -> Side:
    def content(name: str) -> bytes:
        return read_bytes(path) if (path := dataset.folder / name).is_file() else b""

    return Side.read(content, names, f"{dataset.folder}/")


def stopped_command(dataset: Dataset) -> str | None:
    found = git.located(dataset.folder)
    return next((command for command, *_ in _stopped(found[0])), None) if found else None


def unfinished_merge(dataset: Dataset) -> Branches | None:
    if not (found := git.located(dataset.folder)):
        return None
    repository, path = found
    for stopped, *commits in [*islice(_stopped(repository), 1)] or islice(_mixed(repository, path), 1):
        ours, theirs, base = (commit and git.subtree(commit, path) for commit in commits)
        if theirs is None or theirs == base:
            continue
        changes = theirs.diff_to_tree(base) if base else theirs.diff_to_tree()
        names = {delta.old_file.path for delta in changes.deltas}
        records = [_side(commit, tree, set()) for commit, tree in zip(commits, (ours, theirs), strict=False)]
        known = records[0].identities() | records[1].identities()
        later = (one for one in working_side(dataset, set()).revisions if identity(one) not in known)
        names |= {log_file(case_id) for revision in later for case_id in revision.ids}
        sides = [_side(commit, tree, names) for commit, tree in zip(commits, (ours, theirs, base), strict=True)]
        branches = Branches(sides[0], sides[1], sides[2], working_side(dataset, names), stopped)
        if not branches.is_finished:
            for side, commit in zip(sides[:2], commits, strict=False):
                assert commit
                adopt_hand_edits(side, _time_of(commit), Author(user=commit.author.name))
            return branches
    return None


Commits = tuple[str | None, pygit2.Commit, pygit2.Commit, pygit2.Commit | None]
"""The command that waits; ours, theirs and their base."""


def _stopped(repository: pygit2.Repository) -> Iterator[Commits]:
    own, head = Path(repository.path), git.commit_named(repository, "HEAD")
    for name, command in NEXT_STEPS.items():
        if (own / name).is_file() and (command != "rebase" or any(own.glob("rebase-*/"))):
            theirs = git.commit_named(repository, (own / name).read_text().split()[0])
            base = _fork(repository, head, theirs) if command == "merge" else next(iter(theirs.parents), None)
            yield command, head, theirs, base


def _mixed(repository: pygit2.Repository, path: str) -> Iterator[Commits]:
    """Merge commits whose dataset is neither parent's, newest first. One that is a parent's was chosen whole."""
    now = git.subtree(git.commit_named(repository, "HEAD"), path)
    for commit in islice(repository.walk(repository.head.target), COMMITS_SEARCHED):
        if len(commit.parents) == 2:
            trees = [git.subtree(parent, path) for parent in commit.parents]
            if trees[0] != trees[1] and git.subtree(commit, path) not in trees and now not in trees:
                yield None, commit.parents[0], commit.parents[1], _fork(repository, *commit.parents)


def _fork(repository: pygit2.Repository, one: pygit2.Commit, other: pygit2.Commit) -> pygit2.Commit | None:
    found = repository.merge_base(one.id, other.id)
    return git.commit_named(repository, str(found)) if found else None


def _side(commit: pygit2.Commit | None, tree: pygit2.Tree | None, names: set[str]) -> Side:
    def content(name: str) -> bytes:
        return blob.data if tree and name in tree and isinstance(blob := tree[name], pygit2.Blob) else b""

    return Side.read(content, names, f"commit {commit.short_id}: " if commit else "")


def _time_of(commit: pygit2.Commit) -> str:
    return datetime.fromtimestamp(commit.author.time, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")


def unmerged_paths(dataset: Dataset) -> tuple[list[str], list[str]]:
    """The files that git holds to be in conflict: the dataset's, and the others."""
    if not (found := git.located(dataset.folder)):
        return [], []
    repository, path = found
    names = sorted({entry.path for sides in repository.index.conflicts or () for entry in sides if entry})
    own = [name for name in names if name.startswith(f"{path}/")]
    return own, [name for name in names if not name.startswith(f"{path}/")]


def stage(dataset: Dataset) -> None:
    """As `git add dataset` does, which marks its conflicts as resolved."""
    if found := git.located(dataset.folder):
        repository, path = found
        try:
            repository.index.add_all([path])
            repository.index.write()
        except (pygit2.GitError, OSError) as error:
            raise UnfinishedError(
                f"is merged, but not staged ({error})", place=dataset.folder, remedy="Run `git add` on it."
            ) from None
