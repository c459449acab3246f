"""What an import would make of the start of its files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from casewright.conversations.masks import Mask
from casewright.files.project import ProjectFolder
from casewright.operations.context import Context
from casewright.operations.traces.reading import facts_of
from casewright.runs.offsets import drop_offsets
from casewright.runs.records import CASES, GRADES
from casewright.traces.batch import batches, files_of
from casewright.traces.intake.files import files_in, records_in
from casewright.traces.intake.formats import TraceReader
from casewright.traces.intake.formats.logs import LogFields
from casewright.traces.intake.importer import TraceImporter
from casewright.traces.reading.index.upkeep import drop_stale_indexes
from casewright.traces.reading.search import find_traces
from casewright.traces.reading.trace import Trace

RECORDS, TRACES_SHOWN = 50, 4


@dataclass(frozen=True)
class ImportPreview:
    records: int
    is_partial: bool
    fields: Sequence[str]
    """Of the first record."""
    formats: Sequence[str]
    faults: Sequence[str]
    traces: int
    undated: int
    first: Sequence[Sequence[tuple[str, str]]]
    """Some traces, masked, each as labelled texts."""


def preview_import(here: Context, files: Sequence[Path], fields: LogFields) -> ImportPreview:
    """The first records are really imported, but into a scratch project."""
    mask, paths = Mask(here.project, here.settings.traces.mask, dry_run=True), files_in(files)
    read: list[tuple[str, Any]] = []
    with _scratch_project() as project:
        with TraceImporter(project, "preview", mask) as importer:
            reader = TraceReader(importer, fields)
            for path in paths:
                if len(read) > RECORDS:
                    break
                name, room = here.project.relative(path), RECORDS - len(read)
                records = list(islice(records_in(path, name, importer.skips), room + 1))
                reader.read_file(name, records[:room], lambda: None)
                read += records
            if not (is_partial := len(read) > RECORDS):
                reader.require_fields()
            importer.save("preview")
            importer.store()
        found = find_traces(project)
        first = [list(_shown(one)) for one in found.traces(found.rows(limit=TRACES_SHOWN))]
        faults = [f"Skips {one}" for one in islice(importer.skips.lines(), 3)]
        faults += [f"Leaves out of {one}" for one in islice(importer.omissions.lines(), 3)]
        names = [mask.value(key) for _, record in read[:1] if isinstance(record, dict) for key in record]
        counts = found.count(), found.undated()
        return ImportPreview(len(read[:RECORDS]), is_partial, names, list(importer.formats), faults, *counts, first)


@contextmanager
def _scratch_project() -> Iterator[ProjectFolder]:
    """Its indexes are in the user's cache, and must go with it."""
    scratch = TemporaryDirectory(prefix="casewright-")
    project = ProjectFolder(Path(scratch.name).resolve())
    try:
        yield project
    finally:
        for batch in batches(project):
            files_of(batch).drop_index()
            for name in (CASES, GRADES):
                drop_offsets(batch.folder / name)
        scratch.cleanup()
        drop_stale_indexes(project)


def _shown(trace: Trace) -> Iterator[tuple[str, str]]:
    yield from (("trace", trace.name), ("request", trace.request), ("answer", trace.conversation.output))
    yield from (("tools", ", ".join(trace.tools)), ("metadata", facts_of(trace)))
