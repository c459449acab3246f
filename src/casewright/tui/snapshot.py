"""What the panes draw from, kept up with the disk whoever changes it."""

import threading
import time
from dataclasses import dataclass, field, replace

from casewright.base.errors import CasewrightError, explain
from casewright.base.progress import Progress
from casewright.dataset.drift.report import Drift, find_drift
from casewright.dataset.store.consistency import UnmergedError
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.index import Entries, Entry
from casewright.files.storage.files import stamp

# A case file edited in place leaves its folder's stamp alone, so now and then every file is looked at.
SHARE_OF_TIME_FOR_FULL_LOOKS = 0.02
LONGEST_LOOK_COUNTED = 1.0
OTHER_FILES = ("runs/[!.]*/*.json*", "prompts/[!.]*/*.*", "prompt-rail/[!.]*/*.*", "casewright.toml")


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The project at one moment. A part that has not changed is the same object as in the last one."""

    revision: int = 0
    entries: list[Entry] = field(default_factory=list)
    watched: frozenset[str] = frozenset()
    """The source and media files that cases depend on."""
    drift: Drift | None = None
    loaded: bool = False
    problem: str = ""
    """Why the dataset cannot be read."""
    is_unmerged: bool = False


class Watcher:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._mutex = threading.Lock()
        self._latest = Snapshot()
        self._stamps: list[str] = []
        self._others: list[str] = []
        self._drift_basis: object = None
        self._full_look_due = 0.0

    def look_at_cases(self, progress: Progress) -> Snapshot:
        with self._mutex:
            stamps, others, started = self._dataset_stamps(), self._other_stamps(), time.monotonic()
            last = self._latest
            if stamps != self._stamps or started >= self._full_look_due:
                now = self._read(progress)
                if stamps != self._stamps or now.entries is not last.entries or now.problem != last.problem:
                    self._latest = now
                took = min(time.monotonic() - started, LONGEST_LOOK_COUNTED)  # It may have built the index.
                self._full_look_due, self._stamps = started + took / SHARE_OF_TIME_FOR_FULL_LOOKS, stamps
            if others != self._others:
                self._latest, self._others = replace(self._latest), others
            return self._latest

    def look_at_sources(self) -> Snapshot:
        with self._mutex:
            last, root, folder = self._latest, self._dataset.project.root, self._dataset.folder
            paths = [folder / "manifest.json", folder / "cases", *(root / file for file in sorted(last.watched))]
            if isinstance(last.entries, Entries):
                _ = last.entries.words  # After the cases are listed, and before the filter's first key.
            basis = last.revision, [stamp(path) for path in paths]
            if last.revision and basis != self._drift_basis:
                self._drift_basis = basis
                self._latest = replace(last, drift=find_drift(self._dataset, entries=last.entries))
            return self._latest

    def _dataset_stamps(self) -> list[str]:
        return [stamp(self._dataset.folder / name) for name in ("manifest.json", "cases", "log")]

    def _other_stamps(self) -> list[str]:
        root = self._dataset.project.root
        return [stamp(path) for pattern in OTHER_FILES for path in sorted(root.glob(pattern)) if path.suffix]

    def _read(self, progress: Progress) -> Snapshot:
        dataset, last = self._dataset, self._latest
        nothing = Snapshot(entries=[] if last.entries else last.entries, loaded=True)
        try:
            if not dataset.exists:
                return nothing
            manifest, entries = dataset.read(lambda: (dataset.manifest(), dataset.entries(progress)))
        except (CasewrightError, OSError) as error:
            self._drift_basis = None
            return replace(nothing, problem=explain(error), is_unmerged=isinstance(error, UnmergedError))
        if entries is last.entries and manifest.revision == last.revision and not manifest.ignored:
            return replace(last)
        watched = {entry.file for entry in entries if entry.file} | {ignored.file for ignored in manifest.ignored}
        watched |= {path for entry in entries for path, _ in entry.media}
        return Snapshot(manifest.revision, entries, frozenset(watched), last.drift, loaded=True)
