"""The text of each section as its cases were read from it, so that drift can show what changed."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from casewright.base.secrets import without_values
from casewright.base.text import slug
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.index import Entry
from casewright.dataset.store.manifest import SectionSnapshot
from casewright.files import git
from casewright.files.formats.documents import digest
from casewright.files.formats.jsonl import read_rows
from casewright.sources.hashes import sha256
from casewright.sources.source import Section, Source

MAX_KEPT_CHARACTERS = 1_000_000
MAX_VERSIONS_SEARCHED = 200


def snapshot_file(source_file: str) -> str:
    return f"sections/{slug(source_file.rpartition('/')[2], 40) or 'source'}-{digest(source_file)[:8]}.jsonl"


def _kept(dataset: Dataset, file: str) -> Iterable[SectionSnapshot]:
    return read_rows(dataset.folder / snapshot_file(file), SectionSnapshot.model_validate_json)


def kept_texts(dataset: Dataset, file: str) -> dict[str, str]:
    return {row.sha256: row.text for row in _kept(dataset, file)}


def kept_outline(dataset: Dataset, file: str) -> set[str]:
    """A merge may leave one from each branch."""
    return {mark for row in _kept(dataset, file) if row.outline for mark in row.text.split("\n")}


def snapshot_writes(
    dataset: Dataset, sections: Iterable[Section], outlines: dict[str, set[str]]
) -> Iterator[tuple[str, bytes]]:
    by_file: dict[str, dict[str, str]] = {file: {} for file in outlines}
    for section in sections:
        if len(section.text) <= MAX_KEPT_CHARACTERS and "\0" not in section.text:
            by_file.setdefault(section.file, {})[section.sha256] = without_values(section.text)
    for file, texts in by_file.items():
        kept = kept_texts(dataset, file)
        rows: list[dict[str, Any]] = [{"sha256": key, "text": text} for key, text in texts.items() if key not in kept]
        if outline := "\n".join(sorted(outlines.get(file, ()))):
            rows.append(SectionSnapshot(sha256=sha256(outline), text=outline, outline=True).to_json())
        if rows:
            yield dataset.extended(snapshot_file(file), rows)


def old_texts(dataset: Dataset, file: str, entries: list[Entry]) -> dict[str, str]:
    """The sections that these cases of one file were read from, by hash. zen keeps none, so git is asked too."""
    texts = kept_texts(dataset, file)
    wanted = [entry for entry in entries if entry.sha256 and entry.sha256 not in texts]
    if not wanted:
        return texts
    for data in islice(git.past_versions(dataset.project.root / file), MAX_VERSIONS_SEARCHED):
        version = Source(file, data)
        for entry in wanted:
            section = version.locate(entry.anchor)
            if entry.sha256 and isinstance(section, Section) and version.has_hash(section, entry.sha256):
                texts[entry.sha256] = section.text
        if not (wanted := [entry for entry in wanted if entry.sha256 not in texts]):
            break
    return texts
