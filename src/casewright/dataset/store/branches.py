"""The two sides of a merge that is not finished, as git has them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pygit2

from casewright.dataset.store.history import log_file
from casewright.dataset.store.side import Side, identity
from casewright.files import git
from casewright.files.storage.files import read_bytes

COMMITS_SEARCHED = 500
NEXT_STEPS = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REBASE_HEAD": "rebase",
    "REVERT_HEAD": "revert",
}
STASH = "stash pop"


class PendingMerge(NamedTuple):
    command: str | None
    """The git command that waits. None when git completed the merge by itself."""
    ours: pygit2.Commit
    theirs: pygit2.Commit
    base: pygit2.Commit | None


@dataclass(frozen=True)
class Branches:
    stop: PendingMerge
    ours: Side
    theirs: Side
    base: Side
    working: Side
    """What git left in the folder, with anything that has been added since."""

    @property
    def situation(self) -> str:
        if self.stop.command == "revert":
            return "`git revert` would cut a revision out of its history"
        if self.stop.command:
            return f"`git {self.stop.command}` has stopped with two branches' changes in it"
        return "git merged two branches' changes to it by itself, and lost some"

    @property
    def is_finished(self) -> bool:
        brought = (self.ours.identities() | self.theirs.identities()) - self.base.identities()
        if self.stop.command == "revert":
            brought = self.ours.identities()
        numbers = [revision.rev for revision in self.working.revisions]
        return (
            not self.working.has_markers and brought <= self.working.identities() and len(set(numbers)) == len(numbers)
        )


def working_side(folder: Path, names: set[str] | None = None) -> Side:
    """Without `names`, all of it."""
    if names is None:
        names = {path.relative_to(folder).as_posix() for path in folder.glob("*/*.json*")}

    def content(name: str) -> bytes:
        return read_bytes(path) if (path := folder / name).is_file() else b""

    return Side.read(content, names, f"{folder}/")


def stopped_at(folder: Path) -> PendingMerge | None:
    return next(_stopped(found[0]), None) if (found := git.located(folder)) else None


def unfinished_merge(folder: Path) -> Branches | None:
    if not (found := git.located(folder)):
        return None
    repository, path = found
    for stop in [*islice(_stopped(repository), 1)] or islice(_mixed(repository, path), 1):
        stopped, *commits = stop
        ours, theirs, base = (commit and git.subtree(commit, path) for commit in commits)
        if theirs is None or theirs == base:
            continue
        with git.reading(folder):
            changes = theirs.diff_to_tree(base) if base else theirs.diff_to_tree()
        names = {delta.old_file.path for delta in changes.deltas}
        records = [side_at(commit, tree, set()) for commit, tree in zip(commits, (ours, theirs), strict=False)]
        known = records[0].identities() | records[1].identities()
        later = (one for one in working_side(folder, set()).revisions if identity(one) not in known)
        names |= {log_file(case_id) for revision in later for case_id in revision.ids}
        if stopped == STASH:  # The files of a new case are not in the stash's tree, since git did not track them yet.
            held = side_at(commits[2], base, set()).identities()
            names |= {log_file(key) for one in records[1].revisions if identity(one) not in held for key in one.added}
        sides = [side_at(commit, tree, names) for commit, tree in zip(commits, (ours, theirs, base), strict=True)]
        branches = Branches(stop, sides[0], sides[1], sides[2], working_side(folder, names))
        if stopped == STASH:
            _add_untracked(branches)
        if not branches.is_finished:
            return branches
    return None


def _add_untracked(branches: Branches) -> None:
    ours, theirs, working = branches.ours, branches.theirs, branches.working
    for case_id, case in working.cases.items():
        if not (ours.logs[case_id] or theirs.logs[case_id]):
            theirs.logs[case_id], theirs.cases[case_id] = list(working.logs[case_id]), case


def _stopped(repository: pygit2.Repository) -> Iterator[PendingMerge]:
    own, head = Path(repository.path), git.commit_named(repository, "HEAD")
    for name, command in NEXT_STEPS.items():
        if (own / name).is_file() and (command != "rebase" or any(own.glob("rebase-*/"))):
            theirs = git.commit_named(repository, (own / name).read_text().split()[0])
            base = _fork(repository, head, theirs) if command == "merge" else next(iter(theirs.parents), None)
            if command != "revert":
                yield PendingMerge(command, head, theirs, base)
            elif base:
                yield PendingMerge(command, head, base, theirs)
    # A stash that does not apply leaves no mark but its conflicts.
    if stashes := repository.listall_stashes():
        with git.reading(repository.workdir):
            incoming = [theirs for _, _, theirs in repository.index.conflicts or () if theirs]
        for stash in (git.commit_named(repository, str(one.commit_id)) for one in (stashes if incoming else ())):
            if all(one.path in stash.tree and stash.tree[one.path].id == one.id for one in incoming):
                yield PendingMerge(STASH, head, stash, stash.parents[0])


def _mixed(repository: pygit2.Repository, path: str) -> Iterator[PendingMerge]:
    """Merge commits whose dataset is neither parent's, newest first. One that is a parent's was chosen whole."""
    now = git.subtree(git.commit_named(repository, "HEAD"), path)
    for commit in islice(repository.walk(repository.head.target), COMMITS_SEARCHED):
        if len(commit.parents) == 2:
            trees = [git.subtree(parent, path) for parent in commit.parents]
            if trees[0] != trees[1] and git.subtree(commit, path) not in trees and now not in trees:
                yield PendingMerge(None, commit.parents[0], commit.parents[1], _fork(repository, *commit.parents))


def _fork(repository: pygit2.Repository, one: pygit2.Commit, other: pygit2.Commit) -> pygit2.Commit | None:
    found = repository.merge_base(one.id, other.id)
    return git.commit_named(repository, str(found)) if found else None


def side_at(commit: pygit2.Commit | None, tree: pygit2.Tree | None, names: Collection[str]) -> Side:
    return Side.read(partial(git.content, tree), names, f"commit {commit.short_id}: " if commit else "")
