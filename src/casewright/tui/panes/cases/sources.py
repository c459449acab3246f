"""The source files that the detail quotes. A large one takes a second to parse, and no key should wait for that."""

from contextlib import suppress

from casewright.base.errors import CasewrightError
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.index import Entry
from casewright.dataset.store.manifest import MANIFEST
from casewright.dataset.store.sources import sources_of
from casewright.files.storage.files import stamp
from casewright.sources.anchors import Anchor
from casewright.sources.source import Sources

MOST_BYTES_PARSED_AT_ONCE = 200_000


class ParsedSources:
    """Each file is kept until it changes, or the manifest does, which names its encoding."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._parsed: dict[str, tuple[str, Sources]] = {}

    def at_once(self, entry: Entry) -> Sources | None:
        """None for a large file that has yet to be parsed."""
        if not entry.file:
            return sources_of(self._dataset)
        path = self._dataset.project.root / entry.file
        is_large = path.is_file() and path.stat().st_size > MOST_BYTES_PARSED_AT_ONCE
        return self._kept(entry.file) if is_large else self.parse(entry.file, entry.anchor)

    def parse(self, file: str, anchor: Anchor | None) -> Sources:
        if sources := self._kept(file):
            return sources
        stamps, sources = self._stamps(file), sources_of(self._dataset)
        with suppress(CasewrightError):  # The detail says what is wrong.
            sources.section(file, anchor)
        self._parsed[file] = stamps, sources
        return sources

    def _kept(self, file: str) -> Sources | None:
        stamps, sources = self._parsed.get(file, (None, None))
        return sources if stamps == self._stamps(file) else None

    def _stamps(self, file: str) -> str:
        return stamp(self._dataset.project.root / file) + stamp(self._dataset.folder / MANIFEST)
