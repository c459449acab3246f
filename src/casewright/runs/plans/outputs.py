"""Outputs that were made elsewhere, as a run that can be graded."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from casewright.base.authors import now
from casewright.base.conversation import Conversation
from casewright.base.errors import DataError, UsageError, choices, refuse_all
from casewright.base.formats.documents import as_text, digest
from casewright.base.formats.models import validated
from casewright.base.settings import load_settings
from casewright.dataset.exchange.rows import find_column, id_from_cell
from casewright.dataset.store.dataset import Dataset
from casewright.runs.plans.admission import choose_judge, require_media
from casewright.runs.plans.plan import Plan, free_name, new_header
from casewright.runs.store.arms import Arm
from casewright.runs.store.origins import FromFile
from casewright.runs.store.records import TrialRow, new_token
from casewright.sources.source import RECORD_SUFFIXES, Source, Sources

ID_NAMES = ("id", "case", "case id", "custom id")
OUTPUT_NAMES = ("output", "response", "completion", "actual", "answer")
REPLY_KEYS = ("tool_calls", "usage", "truncated")


def plan_import(
    dataset: Dataset,
    path: Path,
    *,
    name: str | None = None,
    judge: str | None = None,
    id_column: str | None = None,
    output_column: str | None = None,
) -> Plan:
    """An id that repeats gives further trials of its case. A row with an `error`, or a null output, is void."""
    project = dataset.project
    source = Sources(project).require(project.relative(path))
    rows = _rows(source)
    columns = (
        source.tables[""].columns if "" in source.tables else list(dict.fromkeys(key for row in rows for key in row))
    )
    keys = (
        _column(id_column, ID_NAMES, columns, source, "--id"),
        _column(output_column, OUTPUT_NAMES, columns, source, "--output"),
    )
    trials = list(_trials(rows, *keys, source))
    revision = dataset.read(dataset.manifest).revision
    found = {case_id: dataset.find(case_id) for case_id in dict.fromkeys(trial.case for trial in trials)}
    if unknown := [f"there is no case {case_id!r}" for case_id, case in found.items() if case is None]:
        raise refuse_all(unknown, place=source.file, remedy="Use the ids that `dataset sample --format batch` gives.")
    cases = [case for case in found.values() if case]
    arm = Arm(target="imported", settings={"kind": "imported", "outputs": digest(source.sha256)})
    judge_arm = choose_judge(project, load_settings(project), judge, cases)
    for case in cases if judge_arm else ():
        require_media(project, case, outside_media=False)
    header = new_header(project, arm, judge_arm, FromFile(file=source.file, revision=revision))
    header = header.replace(trials=max(trial.trial for trial in trials))
    return Plan(project, free_name(project, name, path.stem), header, cases, trials, is_named=bool(name))


def _rows(source: Source) -> list[dict[str, Any]]:
    if source.suffix not in RECORD_SUFFIXES:
        raise UsageError("is not a table of outputs", place=source.file, remedy="Use JSONL, JSON or CSV.")
    document = source.parse(literal=True)
    if isinstance(document, dict):
        lists = [value for value in document.values() if isinstance(value, list) and value]
        document = lists[0] if len(lists) == 1 else [{"id": key, "output": value} for key, value in document.items()]
    if not document or not isinstance(document, list) or not all(isinstance(row, dict) for row in document):
        raise DataError("holds no rows", place=source.file, remedy="Give each output as a row with id and output.")
    return document


def _column(given: str | None, usual: Sequence[str], columns: list[str], source: Source, flag: str) -> str:
    for name in [given] if given else usual:
        if column := find_column(name, columns):
            return column
    remedy = f"Name it with {flag}. {choices(given or usual[0], columns)}"
    raise UsageError(f"has no column {given or usual[0]!r}", place=source.file, remedy=remedy)


def _trials(rows: list[dict[str, Any]], id_column: str, output_column: str, source: Source) -> Iterator[TrialRow]:
    seen: Counter[str] = Counter()
    for position, row in enumerate(rows, 1):
        place = f"{source.file}, row {position}"
        if row.get(id_column) in (None, ""):
            raise DataError("has no id", place=place, remedy="Give every output its case's id.")
        case_id = id_from_cell(as_text(row[id_column]).strip())
        seen[case_id] += 1
        trial = TrialRow(case=case_id, trial=seen[case_id], attempt=new_token(), at=now())
        output = row.get(output_column, "" if source.tables else None)  # A table leaves out its empty cells.
        if row.get("error") or output is None:
            yield trial.replace(void=as_text(row.get("error") or "the file has no output for it"))
        else:
            extras = {} if source.tables else {key: row[key] for key in REPLY_KEYS if row.get(key)}
            yield trial.replace(
                reply=validated(Conversation.model_validate, {"output": as_text(output), **extras}, place)
            )
