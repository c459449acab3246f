"""Knowing an imported file again under a new name."""

from contextlib import suppress

from casewright.base.errors import CasewrightError
from casewright.dataset.exchange.reader import Reader
from casewright.dataset.store.dataset import Dataset
from casewright.sources.source import Source


def former_name(dataset: Dataset, source: Source) -> str | None:
    """An imported file that is gone, and most of whose cases were read from rows that this new file has."""
    imports = dataset.manifest().imports if dataset.exists else {}
    gone = [] if source.file in imports else [file for file in imports if not (dataset.project.root / file).exists()]
    for file in gone:
        with suppress(CasewrightError):  # Its mapping does not fit, so it is another file.
            rows = {section.sha256 for section in Reader(source, imports[file]).checked().sections()}
            own = [entry for entry in dataset.entries() if entry.file == file and entry.imported]
            active = [entry for entry in own if entry.status == "active"] or own
            if 2 * sum(entry.sha256 in rows for entry in active) > len(active):
                return file
    return None
