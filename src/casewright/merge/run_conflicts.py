"""Finishing a git merge: the dataset, and the runs, grids and saved samples that two branches both made or added to."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path

import pygit2

from casewright.base.errors import DataError
from casewright.batches import records as batches
from casewright.dataset.store.branches import PendingMerge, stopped_at
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import Note, parse_log_row
from casewright.dataset.store.side import Identity, identity
from casewright.files import git
from casewright.files.formats.documents import pretty
from casewright.files.formats.jsonl import parse_rows
from casewright.files.formats.models import CONFLICT_MARKER, stored
from casewright.files.project import ProjectFolder
from casewright.files.storage import transactions
from casewright.files.storage.files import read_bytes, write_atomic
from casewright.merge.cases import ChosenSide
from casewright.merge.result import MergeReport, merge_dataset, stage, unmerged_paths
from casewright.runs.records import HEADER, Header

_HEADERS = {"runs": HEADER, "traces": batches.HEADER}


@dataclass(frozen=True)
class _Held:
    """A run as one commit has it."""

    top: str
    name: str
    tree: pygit2.Tree
    header: Header | None = field(compare=False)
    """None for a batch of traces."""


def merge_project(
    dataset: Dataset,
    *,
    prefer: ChosenSide | None = None,
    take: Mapping[str, ChosenSide] | None = None,
    dry_run: bool = False,
) -> MergeReport:
    """All is worked out from the commits and staged last, so the same call finishes one that was interrupted."""
    project = dataset.project
    stop = stopped_at(project.root)
    with git.reading(project.root):
        conflicts = _RunConflicts(project, stop) if stop else None
    if conflicts and conflicts.files and not dataset.exists:
        report = MergeReport(stopped=stop.command if stop else None)
    else:
        report = merge_dataset(dataset, prefer=prefer, take=take, dry_run=dry_run)
    if not conflicts or report.conflicts:
        return report
    if not dry_run:
        conflicts.write(Dataset(project, mending=True))
    return replace(
        report,
        renamed=conflicts.renamed if conflicts.files else {},
        unmerged=[] if dry_run else unmerged_paths(dataset.folder)[1],
    )


class _RunConflicts:
    """A run is known by its id. Ours keeps a name that both sides gave, and theirs takes the next that is free."""

    def __init__(self, project: ProjectFolder, stop: PendingMerge) -> None:
        found = git.located(project.root)
        assert found
        self._root, self._commits, self._prefix = project.root, stop[1:], Path(found[1])
        self._conflicts = {
            Path(name).relative_to(self._prefix)
            for name in git.conflicts(found[0])
            if Path(name).is_relative_to(self._prefix)
        }
        # A `git add` clears a conflict, and leaves its markers.
        headers = (path for top, header in _HEADERS.items() for path in self._root.glob(f"{top}/*/{header}"))
        for path in (*headers, *self._root.glob("samples/*.json")):
            if CONFLICT_MARKER.search(read_bytes(path)):
                self._conflicts.add(path.relative_to(self._root))
        self.files: dict[Path, bytes | None] = {}
        self.renamed: dict[str, str] = {}
        """What theirs was called, and is called now."""
        self._sides = [
            {key: held for top in _HEADERS for key, held in _runs_in(top, self._tree(commit, top))}
            for commit in self._commits
        ]
        self._names = self._name_runs()
        self._place_runs()
        self._join_rows()
        self._name_grids()
        self._place_samples()

    def _tree(self, commit: pygit2.Commit | None, folder: str) -> pygit2.Tree | None:
        return commit and git.subtree(commit, (self._prefix / folder).as_posix())

    def _name_runs(self) -> dict[str, str]:
        ours, theirs, base = self._sides
        names: dict[str, str] = {}
        used = {one.name.lower() for side in (ours, theirs) for one in side.values()}
        for key, held in (ours | theirs).items():
            if held == base.get(key) and not (key in ours and key in theirs):
                continue  # One side removed it, and the other left it alone.
            is_as_it_was = key in base and key in ours and ours[key].name == base[key].name
            name = held.name if is_as_it_was else ours.get(key, held).name
            if name in names.values():
                name = _free(name, partial(self._may_hold, key, used))
                self.renamed[f"{held.top}/{held.name}"] = f"{held.top}/{name}"
                used.add(name.lower())
            names[key] = name
        return names

    def _may_hold(self, key: str, used: set[str], name: str) -> bool:
        """A run that was never committed may have the name already."""
        headers = (self._root / top / name / header for top, header in _HEADERS.items())
        return name.lower() not in used and all(not one.exists() or key.encode() in read_bytes(one) for one in headers)

    def _place_runs(self) -> None:
        """Git joins files by their paths. Where a path has meant two runs, each is written again from its commits."""
        unmerged = {path.parts[1] for path in self._conflicts if path.parts[0] in _HEADERS}
        for key, name in self._names.items():
            versions = [side.get(key) for side in self._sides]
            called = {name, *(one.name for one in versions if one)}
            is_shared = any(one.name in called for side in self._sides for other, one in side.items() if other != key)
            if not (is_shared and called & unmerged):
                continue
            for old, path in ((one, path) for one in versions if one for path, _ in git.blobs_in(one.tree)):
                self.files.setdefault(Path(old.top, old.name, path), None)
            top = next(one.top for one in versions if one)
            for path in {path for one in versions[:2] if one for path, _ in git.blobs_in(one.tree)}:
                contents = (git.content(one.tree if one else None, path) for one in versions)
                self.files[Path(top, name, path)] = _joined(path, *contents)

    def _join_rows(self) -> None:
        """Where both sides added to one run, as two people do who each make blind choices."""
        for path in self._conflicts - self.files.keys():
            if self._is_stored(path) and path.suffix == ".jsonl":
                folders = (self._tree(commit, path.parent.as_posix()) for commit in self._commits)
                ours, theirs, base = (git.content(folder, path.name) for folder in folders)
                if ours and theirs:
                    self.files[path] = _joined(path.name, ours, theirs, base)

    def _is_stored(self, path: Path) -> bool:
        """`traces/` may hold people's own files too."""
        held = (Path(one.top, one.name) for side in self._sides for one in side.values())
        return path.parts[0] == "runs" or path.parent in held

    def _name_grids(self) -> None:
        ours, theirs = (
            {
                part.id: part.grid
                for one in side.values()
                if one.header and (part := one.header.experiment) and part.grid
            }
            for side in self._sides[:2]
        )
        used = {*ours.values(), *theirs.values(), *self._names.values()}
        for key, held in self._sides[1].items():
            part = held.header.experiment if held.header else None
            if (
                key in self._names
                and held.header
                and part
                and part.grid
                and part.id not in ours
                and part.grid in ours.values()
            ):
                name = self.renamed[f"the grid {part.grid}"] = _free(part.grid, lambda one: one not in used)
                header = held.header.replace(experiment=part.replace(grid=name))
                self.files[Path("runs", self._names[key], HEADER)] = pretty(header.to_json())

    def _place_samples(self) -> None:
        ours, theirs = (self._tree(commit, "samples") for commit in self._commits[:2])
        for path in sorted(one for one in self._conflicts if one.parent == Path("samples") and one.suffix == ".json"):
            if (own := git.content(ours, path.name)) and (other := git.content(theirs, path.name)):
                free = path.with_stem(_free(path.stem, partial(self._may_save, other)))
                self.files |= {path: own, free: other}
                self.renamed[f"samples/{path.stem}"] = f"samples/{free.stem}"

    def _may_save(self, sample: bytes, name: str) -> bool:
        return read_bytes(self._root / "samples" / f"{name}.json", optional=True) in (b"", sample)

    def write(self, dataset: Dataset) -> None:
        if labels := dict(self._labels()):
            with dataset.writing():
                transactions.commit(dataset.folder, _relabelled(dataset, labels))
            stage(dataset.folder)
        # A header comes first, since it is what keeps a new name for its run.
        for path, content in sorted(self.files.items(), key=lambda file: file[0].name not in _HEADERS.values()):
            if not dataset.project.contains(self._root / path):
                raise DataError("is a link that leaves the project", place=path, remedy="Put a real file in its place.")
            (self._root / path).unlink(missing_ok=True) if content is None else write_atomic(self._root / path, content)
        if self.files:
            stage(*(self._root / path for path in self.files))

    def _labels(self) -> Iterator[tuple[tuple[str, Identity], str]]:
        """By its log and identity, each note that calls a run what one side called it, with the run's name now."""
        for commit, side in zip(self._commits[:2], self._sides, strict=False):
            moved = {
                one.name: name for key, one in side.items() if (name := self._names.get(key, one.name)) != one.name
            }
            for name, blob in git.blobs_in(self._tree(commit, "dataset/log") if moved else None, "log/"):
                for row in parse_rows(blob.data, parse_log_row, name) if b'"run"' in blob.data else ():
                    if isinstance(row, Note) and row.run in moved:
                        yield (name, identity(row)), moved[row.run]


def _runs_in(top: str, folder: pygit2.Tree | None) -> Iterator[tuple[str, _Held]]:
    for tree in (one for one in folder or () if isinstance(one, pygit2.Tree)):
        with suppress(DataError):  # It is no run, or one that git and `doctor` will name.
            if batch := git.content(tree, batches.HEADER):
                key = stored(batches.BatchHeader.model_validate_json, batch, batches.HEADER).id
                yield key, _Held(top, str(tree.name), tree, None)
            else:
                header = stored(Header.model_validate_json, git.content(tree, HEADER), HEADER)
                yield header.id, _Held(top, str(tree.name), tree, header)


def _free(name: str, is_free: Callable[[str], bool]) -> str:
    return next(one for number in count(2) if is_free(one := f"{name}-{number}"))


def _joined(path: str, ours: bytes, theirs: bytes, base: bytes) -> bytes:
    if ours == base:
        return theirs or ours
    if ours and path.endswith(".jsonl"):
        return b"".join(dict.fromkeys(row + b"\n" for row in (*ours.splitlines(), *theirs.splitlines())))
    return ours or theirs


def _relabelled(dataset: Dataset, labels: Mapping[tuple[str, Identity], str]) -> Iterator[tuple[str, bytes]]:
    for name in {name for name, _ in labels}:
        rows = parse_rows(read_bytes(dataset.folder / name, optional=True), parse_log_row, name)
        named = (row.replace(run=run) if (run := labels.get((name, identity(row)))) else row for row in rows)
        if content := b"".join(row.to_line() for row in named):
            yield name, content
