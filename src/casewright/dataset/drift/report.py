"""Drift: which cases their sources moved under, and which sections no case comes from."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from casewright.dataset.drift.coverage import SourceCoverage, matches, new_sections, note_gains, review_file
from casewright.dataset.drift.relocation import Relocation, candidates, relocations_within, suggest
from casewright.dataset.exchange.reader import Reader
from casewright.dataset.store.collation import collation_key
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.index import Entry
from casewright.dataset.store.manifest import Ignored, Manifest
from casewright.dataset.store.snapshots import old_texts
from casewright.dataset.store.sources import sources_of
from casewright.files.storage.files import checksum
from casewright.sources.hashes import is_same_file
from casewright.sources.markdown import level_of
from casewright.sources.source import Section, Sources

MAX_FILES_SEARCHED = 500
MAX_OLD_SECTIONS_LISTED = 3
NOT_SEARCHED = ("dataset", "runs", "traces", "samples", "node_modules", "venv", "__pycache__")
NEVER_SOURCES = ("readme", "changelog", "contributing", "license", "agents", "claude")

FileState = Literal["missing", "changed", "unsettled"]


@dataclass
class Drift:
    revision: int
    sources: Sources
    files: dict[str, FileState] = field(default_factory=dict)
    cases: list[Relocation] = field(default_factory=list)
    unchanged: int = 0
    untracked: int = 0
    """Cases that have no source."""
    uncovered: list[Section] = field(default_factory=list)
    new_sections: list[Section] = field(default_factory=list)
    """The uncovered sections that their files have gained."""
    stale_ignores: list[tuple[Ignored, Literal["changed", "gone"]]] = field(default_factory=list)
    new_files: list[str] = field(default_factory=list)
    """Files beside the sources, of the same type, that no case comes from."""

    @property
    def clean(self) -> bool:
        return not (self.cases or self.uncovered)

    @property
    def needing_attention(self) -> int:
        """A section that never had a case is not news, so it is not counted."""
        return len(self.cases) + len(self.new_sections) + len(self.stale_ignores)

    @property
    def unreadable(self) -> dict[str, str]:
        """What is wrong with each source that cannot be parsed."""
        files = dict.fromkeys(
            relocation.entry.file or "" for relocation in self.cases if relocation.why == "unreadable"
        )
        return {file: str(self.sources.require(file).fault) for file in files}

    def old_sections(self, *, unfolded: bool = False) -> tuple[list[Section], dict[str, list[Section]]]:
        """The uncovered sections that are not new: those to list, and by file those that would drown the rest."""
        new, by_file = set(self.new_sections), defaultdict(list)
        for section in self.uncovered:
            if section not in new:
                by_file[section.file].append(section)
        folded = {file: old for file, old in by_file.items() if len(old) > MAX_OLD_SECTIONS_LISTED and not unfolded}
        return [section for file, old in by_file.items() if file not in folded for section in old], folded

    def gone_cases_like(self, section: Section) -> list[str]:
        """Those whose section this may be. Until one is moved there, it may as well be new."""
        return [one.entry.id for one in self.cases if any(to.section is section for to in one.candidates)]

    def destinations(self, relocation: Relocation) -> list[Section]:
        """Where a case might be moved: its suggestions, the rest of its file, then what is free elsewhere."""
        source = self.sources.get(relocation.entry.file or "")
        own = source.peers(relocation.entry.anchor) if source else []
        every = dict.fromkeys([*(one.section for one in relocation.suggestions), *own, *self.uncovered])
        return [section for section in every if section is not relocation.section]

    def counts(self) -> dict[str, Any]:
        changed = sum(relocation.state == "changed" for relocation in self.cases)
        gone = len(self.cases) - changed
        return {"clean": self.clean, "changed": changed, "gone": gone, "uncovered": len(self.uncovered)}

    def to_json(self, *, diff: bool = False) -> dict[str, Any]:
        return {
            "revision": self.revision,
            "files": [{"file": file, "state": state} for file, state in self.files.items()],
            "cases": [relocation.to_json(diff=diff) for relocation in self.cases],
            "unchanged": self.unchanged,
            "untracked": self.untracked,
            "uncovered": [section.address() for section in self.uncovered],
            "newSections": [section.address() for section in self.new_sections],
            "clean": self.clean,
            "staleIgnores": [ignored.to_json() | {"state": state} for ignored, state in self.stale_ignores],
            "unreadable": [{"file": file, "error": error} for file, error in self.unreadable.items()],
            "newFiles": self.new_files,
        }


def find_drift(dataset: Dataset, *, every_file: bool = False, entries: list[Entry] | None = None) -> Drift:
    """A file whose hash is the recorded one is not parsed, unless `every_file`."""

    def look() -> Drift:
        held = dataset.entries() if entries is None else entries
        return DriftReport(dataset, dataset.manifest(), held, sources_of(dataset)).drift(every_file=every_file)

    return dataset.read(look)


class DriftReport:
    def __init__(self, dataset: Dataset, manifest: Manifest, entries: list[Entry], sources: Sources) -> None:
        self._dataset = dataset
        self._manifest = manifest
        self._sources = sources
        self._active = [entry for entry in entries if entry.status == "active"]
        self._by_file: dict[str, list[Entry]] = defaultdict(list)
        for entry in self._active:
            if entry.file:
                self._by_file[entry.file].append(entry)
        self._tracked = {*self._by_file, *(ignored.file for ignored in manifest.ignored)}

    def drift(self, *, every_file: bool = False) -> Drift:
        drift = Drift(self._manifest.revision, self._sources)
        for file in sorted(self._tracked, key=collation_key):
            state = self._state(file)
            if state:
                drift.files[file] = state
            # A file's hash tells apart no two bytes that are not UTF-8, so for such a file it vouches for nothing.
            if state or every_file or self._sources.require(file).encoding:
                self._examine(file, drift)
        self._search_other_files(drift)
        self._check_media(drift)
        drift.cases.sort(key=lambda relocation: relocation.entry.id)
        drift.untracked = len(self._active) - sum(map(len, self._by_file.values()))
        drift.unchanged = len(self._active) - drift.untracked - sum(bool(one.entry.file) for one in drift.cases)
        drift.new_files = self._new_files()
        return drift

    def _state(self, file: str) -> FileState | None:
        source, recorded = self._sources.get(file), self._manifest.sources.get(file)
        if source is None:
            return "missing"
        if recorded is None:
            return "unsettled"
        return "changed" if recorded.pending or not is_same_file(source.data, recorded.sha256) else None

    def _review(self, file: str) -> SourceCoverage:
        ignores, mapping = self._manifest.ignored_in(file), self._manifest.imports.get(file)
        return review_file(self._sources.require(file), self._by_file.get(file, []), ignores, mapping)

    def _examine(self, file: str, drift: Drift) -> None:
        if not self._sources.get(file):
            texts = old_texts(self._dataset, file, entries := self._by_file.get(file, []))
            drift.cases += [Relocation(entry, None, "no file", texts.get(entry.sha256 or "")) for entry in entries]
            drift.stale_ignores += [(ignored, "gone") for ignored in self._manifest.ignored_in(file)]
            return
        review = self._review(file)
        relocations = relocations_within(
            self._dataset, review, Reader(review.source, review.mapping) if review.mapping else None
        )
        covered = [section for relocation in relocations for section in _covered_by(relocation, review)]
        drift.cases += relocations
        # Or a release that renames every case's heading would hide the sections that it adds beside them.
        levels = [
            level_of(relocation.old_text or "")
            for relocation in relocations
            if relocation.entry.heading and not relocation.section
        ]
        note_gains(self._dataset, self._manifest, review, entries := self._by_file.get(file, []))
        review.gained = [section for section in review.gained if section not in covered]
        uncovered = review.uncovered(covered, levels)
        drift.uncovered += uncovered
        drift.new_sections += new_sections(self._dataset, self._manifest, review.source, entries, uncovered)
        for ignored, found in review.stale_ignores:
            drift.stale_ignores.append((ignored, "changed" if isinstance(found, Section) else "gone"))

    def _search_other_files(self, drift: Drift) -> None:
        """Look further for what was not found in its own file."""
        unplaced = defaultdict(list)
        for relocation in drift.cases:
            if relocation.why in ("no file", "not found") and not relocation.destination:
                unplaced[relocation.entry.file or ""].append(relocation)
        held = {relocation.destination for relocation in drift.cases}
        for file, relocations in unplaced.items():
            stayed = {entry.sha256 for entry in self._by_file[file]} - {
                relocation.entry.sha256 for relocation in relocations
            }
            free, mapping = [], self._manifest.imports.get(file)
            for other in islice(self._files_like(file), MAX_FILES_SEARCHED):
                if mapping and mapping.encoding and self._sources.require(other).needs_encoding:
                    self._sources.read_as(other, mapping.encoding)
                sections = candidates(self._sources.require(other), relocations)
                if stayed.isdisjoint(section.sha256 for section in sections):  # Else a copy, not a new home.
                    taken = held | set(self._review(other).intact.values())
                    free += [section for section in sections if section not in taken]
            if free:
                near = [one.section for relocation in relocations for one in relocation.suggestions]
                suggest(relocations, list(dict.fromkeys(near + free)), {})
                held |= {relocation.destination for relocation in relocations}

    def _files_like(self, file: str) -> Iterator[str]:
        project, suffix = self._dataset.project, PurePosixPath(file).suffix.lower()
        for folder, subfolders, names in os.walk(project.root):
            subfolders[:] = sorted(name for name in subfolders if name[0] != "." and name not in NOT_SEARCHED)
            for path in (Path(folder, name) for name in sorted(names) if name.lower().endswith(suffix)):
                if path.is_file() and os.access(path, os.R_OK) and (other := project.relative(path)) != file:
                    yield other

    def _check_media(self, drift: Drift) -> None:
        relocations = {relocation.entry.id: relocation for relocation in drift.cases}
        root = self._dataset.project.root
        for entry in [entry for entry in self._active if entry.media]:
            if changed := [path for path, known in entry.media if checksum(root / path) != known]:
                if entry.id not in relocations:
                    relocations[entry.id] = Relocation(entry, None, "media")
                    drift.cases.append(relocations[entry.id])
                relocations[entry.id].media = changed

    def _new_files(self) -> list[str]:
        project = self._dataset.project
        # What lies beside a prompt is no likely source of cases.
        files = (file for file, entries in self._by_file.items() if not all(one.instruction for one in entries))
        kinds = {(path.parent, path.suffix) for path in map(PurePosixPath, files) if not path.is_absolute()}
        beside = (path for folder, suffix in kinds if suffix for path in (project.root / folder).glob(f"[!.]*{suffix}"))
        found = {project.relative(path) for path in beside if path.stem.lower() not in NEVER_SOURCES}
        return sorted(found - self._tracked - set(self._manifest.imports))


def _covered_by(relocation: Relocation, review: SourceCoverage) -> list[Section]:
    """A shifted row is still its case's. A renamed heading is uncovered until someone agrees that it is the same."""
    if relocation.why == "ambiguous":
        return matches(review.source, relocation.entry.anchor)
    if relocation.why == "shifted":
        return [one.section for one in relocation.suggestions if one.sure or not relocation.destination]
    return [relocation.section] if relocation.section else []
