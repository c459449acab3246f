"""`dataset merge`: working the result out, and writing it all or not at all."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pygit2

from casewright.base.errors import DataError, UnfinishedError, UsageError, choices
from casewright.dataset.revisions.revision import revise
from casewright.dataset.store import branches, consistency
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.side import Side
from casewright.files import git
from casewright.files.authors import Author, current_author, now
from casewright.files.storage import transactions
from casewright.files.storage.files import read_bytes
from casewright.merge import ancestors
from casewright.merge.cases import ChosenSide, MergeConflict
from casewright.merge.history_repair import repair_history, taken_back
from casewright.merge.replay import Merged, adopt_hand_edits, replay


@dataclass(frozen=True)
class MergeReport:
    merged: bool = False
    replayed: dict[int, int] = field(default_factory=dict)
    notes: int = 0
    conflicts: list[MergeConflict] = field(default_factory=list)
    stopped: str | None = None
    unmerged: Sequence[str] = ()
    """Files outside the dataset."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The other side's runs and samples that had to take another name."""
    mended: str | None = None
    """What was wrong with a history that no merge was waiting on."""

    @property
    def next_step(self) -> str:
        step = f"Go on with `git {self.stopped} --continue`." if self.stopped else "Commit it."
        if self.stopped == branches.STASH:
            step = "Git has kept the stash; `git stash drop` removes it."
        others = ", ".join(self.unmerged[:5])
        return f"{step} First settle what is unmerged elsewhere: {others}" if others else step

    def to_json(self) -> dict[str, Any]:
        return {
            "merged": self.merged,
            "replayed": [{"from": old, "to": new} for old, new in self.replayed.items()],
            "notes": self.notes,
            "conflicts": [conflict.to_json() for conflict in self.conflicts],
            "renamed": [{"from": old, "to": new} for old, new in self.renamed.items()],
            "mended": self.mended,
        }


def merge_dataset(
    dataset: Dataset,
    *,
    prefer: ChosenSide | None = None,
    take: Mapping[str, ChosenSide] | None = None,
    dry_run: bool = False,
) -> MergeReport:
    """`take` settles conflicts by their keys, and `prefer` the rest. While one is unsettled, nothing is written."""
    dataset, met = Dataset(dataset.project, mending=True), list[str]()
    if not dataset.exists:
        dataset.manifest()

    def choose(conflict: MergeConflict) -> ChosenSide | None:
        met.append(conflict.key)
        return (take or {}).get(conflict.key, prefer)

    unmerged_paths(dataset.folder)  # An index that cannot be read stops it before anything is written.
    with nullcontext() if dry_run else dataset.writing():
        found, stop = _worked_out(dataset, choose), branches.stopped_at(dataset.folder)
        stopped = stop.command if stop else None
        for key in set(take or ()) - set(met):
            raise UsageError(f"there is no conflict {key!r}", remedy=choices(key, met))
        report = MergeReport(False, found.replayed, found.notes, found.conflicts) if found else MergeReport()
        if not (report.conflicts or (found and found.is_partial) or stopped):
            side = found.side if found else branches.working_side(dataset.folder)
            if fault := ancestors.fault_in(dataset, side):
                found, report = Merged(ancestors.made_whole(dataset, side), {}, 0, []), replace(report, mended=fault)
        if dry_run or report.conflicts:
            return replace(report, stopped=stopped)
        if found:
            transactions.commit(dataset.folder, (file for file in found.side.files() if _differs(dataset, *file)))
    if found:
        pending = {file for file, state in found.side.manifest.sources.items() if state.pending}
        revise(dataset, lambda draft: draft.files_to_settle.update(pending), why="Record which sources are settled")
    own, others = unmerged_paths(dataset.folder)
    if stopped or (found and own):
        stage(dataset.folder)
    return replace(report, merged=bool(found), stopped=stopped, unmerged=others)


def _differs(dataset: Dataset, name: str, content: bytes) -> bool:
    return not (path := dataset.folder / name).is_file() or read_bytes(path) != content


def _worked_out(dataset: Dataset, choose: Callable[[MergeConflict], ChosenSide | None]) -> Merged | None:
    if sides := branches.unfinished_merge(dataset.folder):
        sides = _logged(sides, current_author(dataset.project.root))
        merged = replay(sides.ours, sides.theirs, sides.base, choose)
        known = sides.ours.identities() | sides.theirs.identities() | sides.base.identities()
        later = replace(sides.working, cases={}, manifest=merged.side.manifest)
        added = replay(merged.side, later, Side(merged.side.manifest), choose, known)
        return replace(merged, side=added.side, conflicts=merged.conflicts + added.conflicts, is_partial=True)
    try:
        consistency.require_numbering(dataset.folder)
        consistency.require_merged(dataset.folder, dataset.entries)
    except DataError:
        ours, theirs = repair_history(branches.working_side(dataset.folder))
        return replay(ours, theirs, Side(), choose)
    return None


def _logged(sides: branches.Branches, by: Author) -> branches.Branches:
    """Only what is in a log is replayed, so edits by hand become revisions, and so does a revert."""
    stop, reverted, before = sides.stop, sides.base, sides.theirs
    if stop.command == "revert" and stop.base:
        adopt_hand_edits(sides.ours, now(), by)
        why = "Revert: " + stop.base.message.partition("\n")[0]
        side = taken_back(reverted, {key: before.cases.get(key) for key in reverted.cases}, why, now(), by)
        return replace(sides, theirs=replace(side, manifest=before.manifest.replace(revision=side.manifest.revision)))
    for side, commit in ((sides.ours, stop.ours), (sides.theirs, stop.theirs)):
        at = datetime.fromtimestamp(commit.author.time, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")
        adopt_hand_edits(side, at, Author(user=commit.author.name))
    return sides


def unmerged_paths(folder: Path) -> tuple[list[str], list[str]]:
    """The files that git holds to be in conflict: the dataset's, and the others."""
    if not (found := git.located(folder)):
        return [], []
    repository, path = found
    names = git.conflicts(repository)
    own = [name for name in names if name.startswith(f"{path}/")]
    return own, [name for name in names if not name.startswith(f"{path}/")]


def stage(*paths: Path) -> None:
    """As `git add` does, which marks their conflicts as resolved."""
    if found := git.located(paths[0]):
        repository = found[0]
        if git.is_foreign(repository.path):
            cause = "is merged, but not staged, since the repository is another user's"
            raise UnfinishedError(cause, place=paths[0], remedy="Run `git add` on it.")
        top = Path(repository.workdir).resolve()
        try:
            repository.index.add_all([path.resolve().relative_to(top).as_posix() for path in paths])
            repository.index.write()
        except (pygit2.GitError, OSError) as error:
            raise UnfinishedError(
                f"is merged, but not staged ({error})", place=paths[0], remedy="Run `git add` on it."
            ) from None
