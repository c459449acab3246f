"""Carrying a whole dataset, history included, to another project in one file."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from casewright.base.errors import DataError
from casewright.dataset.case import Case, ValidId
from casewright.dataset.revisions.revision import GITIGNORE, RevisionReport
from casewright.dataset.store.changes import PlannedChange
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import LogRow
from casewright.dataset.store.manifest import FORMAT_VERSION, Manifest, RevisionRow, SectionSnapshot
from casewright.dataset.store.side import Side
from casewright.dataset.store.snapshots import kept_texts, snapshot_file
from casewright.files.formats.models import Record, require_version, validated
from casewright.files.storage import transactions


class _History(Record):
    manifest: Manifest
    revisions: list[RevisionRow]
    cases: list[Case]
    """As stored, retired ones included."""
    logs: dict[ValidId, list[Annotated[LogRow, Field(discriminator="type")]]]
    sections: dict[str, dict[str, str]]


def export_history(dataset: Dataset) -> dict[str, Any]:
    cases = [dataset.case(case_id) for case_id in dataset.ids()]
    files = sorted({case.source.file for case in cases if case.source})
    return _History(
        manifest=dataset.manifest(),
        revisions=dataset.revisions(),
        cases=cases,
        logs={case.id: dataset.history(case.id).rows for case in cases},
        sections={file: kept_texts(dataset, file) for file in files},
    ).to_json()


def adopt_history(dataset: Dataset, document: dict[str, Any], path: Path, *, dry_run: bool) -> RevisionReport:
    """Recreate an exported dataset in a project that has none."""
    history = validated(_History.model_validate, document["history"], path, "Export it again.")
    require_version(history.manifest.version, FORMAT_VERSION, path)
    if not dry_run:
        with dataset.writing():
            if dataset.exists:
                raise DataError("a dataset has just been created here", remedy="Apply the file again.")
            transactions.commit(dataset.folder, [*_as_side(history).files(), (".gitignore", GITIGNORE)])
    added = [PlannedChange(case, "add", [], restarts=False) for case in history.cases]
    return RevisionReport(dry_run, history.manifest.revision, added, refreshed=[], unchanged=0)


def _as_side(history: _History) -> Side:
    sections = {
        snapshot_file(file): [SectionSnapshot(sha256=key, text=text) for key, text in texts.items()]
        for file, texts in history.sections.items()
    }
    return Side(history.manifest, history.revisions, history.logs, {one.id: one for one in history.cases}, sections)
