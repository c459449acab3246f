"""Outputs and conversations that were made elsewhere, as a run that can be graded."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from casewright.base.errors import DataError, UsageError, choices, refuse_all
from casewright.base.flags import Flag
from casewright.base.omissions import Unread, name_omissions
from casewright.conversations.conversation import Conversation, Message
from casewright.conversations.dialects import read_messages
from casewright.conversations.inputs import messages_of, opening_input
from casewright.conversations.listed_calls import with_listed_calls
from casewright.conversations.masks import Mask
from casewright.conversations.passages import passages_from
from casewright.conversations.personal.placeholders import KIND_ONLY
from casewright.dataset.aliases import ids_by_alias
from casewright.dataset.case import Case
from casewright.dataset.exchange.rows import find_column, id_from_cell
from casewright.dataset.store.dataset import Dataset
from casewright.engine.plans.cases import refuse_unsound
from casewright.engine.plans.plan import Plan, free_name, new_header
from casewright.engine.plans.preflight import choose_judge, require_media
from casewright.files.authors import now
from casewright.files.formats.documents import as_text, digest
from casewright.files.formats.models import validated
from casewright.runs.arms import Arm
from casewright.runs.origins import FromFile
from casewright.runs.records import StoredRun, new_token
from casewright.runs.redaction.masked_trials import masked_fields, masked_trial
from casewright.runs.rows import TrialRow
from casewright.runs.score_parsing import read_score
from casewright.settings import load_settings
from casewright.sources.source import RECORD_SUFFIXES, Source, Sources

USUAL_NAMES = {
    "id": ("id", "case", "case id", "custom id"),
    "output": ("output", "response", "completion", "actual", "answer"),
    **{name: (name,) for name in ("messages", "input", "class", "expected")},
}
REPLY_KEYS = ("tool_calls", "usage", "truncated", "passages")
NO_ERROR = ("false", "0", "no", "none", "null", "nan")
"""How a table's `error` column says that there was none."""


@dataclass(frozen=True)
class Columns:
    """Columns

    For example: --id case --output answer --score reward
    """

    id: Annotated[str | None, Flag("The column of case ids.", "COL")] = None
    output: Annotated[str | None, Flag("The column of outputs.", "COL")] = None
    score: Annotated[str | None, Flag("A column of scores from 0 to 1, or a log's scorer or metric.", "COL")] = None
    encoding: Annotated[str | None, Flag("For a file that is not Unicode, such as cp1252 or gbk.", "NAME")] = None


@dataclass(frozen=True)
class _Row:
    place: str
    case_id: str
    cells: dict[str, Any]
    """By what they are for, whatever the file calls their columns."""
    messages: list[Message]


@dataclass(frozen=True)
class ImportPlan(Plan):
    stored: Sequence[TrialRow] = ()
    """The trials once they are masked. Only their graders see them whole."""

    def start(self) -> StoredRun:
        return Plan.start(replace(self, imported=self.stored))


def plan_import(
    dataset: Dataset,
    path: Path,
    columns: Columns,
    *,
    name: str | None,
    judge: str | None,
    own_cases: bool,
    no_mask: bool = False,
    dry_run: bool = False,
) -> Plan:
    """An id that repeats gives further trials of its case. A row with an `error`, or with no output, is void."""
    project = dataset.project
    source = Sources(project).read_as(project.relative(path), columns.encoding)
    patterns = {} if no_mask else load_settings(project).traces.mask
    mask = Mask(project, patterns, personal=not no_mask, dry_run=dry_run)
    rows = _rows(source, columns, mask if own_cases else None)
    ids = {} if own_cases else ids_by_alias(dataset.read(dataset.ids))
    rows = [replace(row, case_id=ids.get(row.case_id, row.case_id)) for row in rows]
    revision = None if own_cases else dataset.read(dataset.manifest).revision
    cases = _own_cases(rows) if own_cases else _dataset_cases(dataset, rows, source)
    refuse_unsound(cases.values())
    trials, seen = [], Counter[str]()
    for row in rows:
        seen[row.case_id] += 1
        trial = _trial(row, cases[row.case_id], seen[row.case_id])
        # An expected answer that was itself masked can only be compared with a masked output.
        is_masked = KIND_ONLY.search(cases[row.case_id].expected or "") and not own_cases
        trials.append(masked_trial(trial, Mask(None, patterns), row.cells) if is_masked else trial)
    arm = Arm(target="imported", settings={"kind": "imported", "outputs": digest(source.sha256)})
    judge_arm = choose_judge(project, load_settings(project), judge, list(cases.values()))
    for case in cases.values() if judge_arm else ():
        require_media(project, case, outside_media=False)
    header = new_header(project, arm, judge_arm, FromFile(file=source.file, revision=revision))
    header = header.replace(trials=max(seen.values()))
    stored = (
        trials if own_cases else [masked_trial(one, mask, row.cells) for one, row in zip(trials, rows, strict=True)]
    )
    called = free_name(project, name, path.stem)
    return ImportPlan(project, called, header, [*cases.values()], trials, is_named=bool(name), stored=stored)


def _records(source: Source) -> list[dict[str, Any]]:
    if source.suffix not in RECORD_SUFFIXES:
        raise UsageError("is not a table of outputs", place=source.file, remedy="Use JSONL, JSON or CSV.")
    document = source.parse(literal=True)
    if isinstance(document, dict):
        lists = [value for value in document.values() if isinstance(value, list) and value]
        document = lists[0] if len(lists) == 1 else [{"id": key, "output": value} for key, value in document.items()]
    if not document or not isinstance(document, list) or not all(isinstance(row, dict) for row in document):
        raise DataError("holds no rows", place=source.file, remedy="Give each output as a row with id and output.")
    return document


def _columns(present: list[str], given: Columns, own_cases: bool, place: str) -> dict[str, str]:
    names = USUAL_NAMES | {field: (name,) for field, name in vars(given).items() if name and field != "encoding"}
    found = {field: column for field in names for name in names[field][::-1] if (column := find_column(name, present))}
    needed = {"id": not own_cases, "output": "messages" not in found, "score": False}
    for field in (field for field in needed if (needed[field] or vars(given)[field]) and field not in found):
        remedy = f"Name it with --{field}. {choices(names[field][0], present)}"
        raise UsageError(f"has no column {names[field][0]!r}", place=place, remedy=remedy)
    return found


def _rows(source: Source, given: Columns, mask: Mask | None) -> list[_Row]:
    """Rows that bring their own cases are people's conversations, and come with a mask."""
    records, rows = _records(source), []
    table = next((one for one in source.tables.values() if one.rows), None)
    present = table.columns if table else list(dict.fromkeys(key for record in records for key in record))
    columns = _columns(present, given, mask is not None, source.file)
    columns |= {key: key for key in ("error", *(() if table else REPLY_KEYS))}
    for position, record in enumerate(records, 1):
        place, cells = f"{source.file}, row {position}", {field: record.get(name) for field, name in columns.items()}
        if (key := cells.get("id", f"row-{position}")) in (None, ""):
            raise DataError("has no id", place=place, remedy="Give every output its case's id.")
        if table and as_text(cells["error"]).strip().lower() in NO_ERROR:
            cells["error"] = None
        if table and not cells.get("messages"):  # A table leaves out its empty cells.
            cells["output"] = record.get(columns["output"], "") if "output" in columns else None
        if mask:
            cells = masked_fields(cells, mask)
            key = cells.get("id", key)
        rows.append(_Row(place, id_from_cell(as_text(key).strip()), cells, _messages(cells, place)))
    return rows


def _messages(cells: dict[str, Any], place: str) -> list[Message]:
    written = cells.get("messages") or []
    try:
        return read_messages(json.loads(written) if isinstance(written, str) else written)
    except (ValueError, RecursionError) as error:
        if cells.get("output") is None:
            raise DataError(f"messages: {error}", place=place, remedy="Write them as OpenAI's chat does.") from None
        name_omissions(place, [Unread("messages")])  # Beside an output, the column may mean something else.
        return []


def _dataset_cases(dataset: Dataset, rows: list[_Row], source: Source) -> dict[str, Case]:
    found = {case_id: dataset.find(case_id) for case_id in dict.fromkeys(row.case_id for row in rows)}
    if unknown := [f"there is no case {case_id!r}" for case_id, case in found.items() if case is None]:
        remedy = "Use the ids that `dataset sample --format batch` gives, or add --own-cases."
        raise refuse_all(unknown, place=source.file, remedy=remedy)
    return {case_id: case for case_id, case in found.items() if case}


def _own_cases(rows: list[_Row]) -> dict[str, Case]:
    cases: dict[str, Case] = {}
    for row in rows:
        fields = {key: as_text(cell) for key in ("class", "expected") if (cell := row.cells.get(key)) not in (None, "")}
        asked = opening_input(row.messages) or row.cells.get("input")
        stored = {"id": row.case_id, "rev": 1, "status": "active", "input": asked, "rubric": [], **fields}
        case = validated(Case.model_validate, stored, row.place, "Give it an input, or messages that open with one.")
        if cases.setdefault(case.id, case).input != case.input:
            raise DataError(f"repeats the id {case.id} with another input", place=row.place, remedy="Give it its own.")
    return cases


def _steps(messages: list[Message], case: Case) -> list[Message]:
    """From the first answer that the case's own input does not hold."""
    answers = [position for position, one in enumerate(messages) if one.role == "assistant"]
    held = [one.text for one in messages_of(case.input) if one.role == "assistant"]
    new = answers[len(held) :] if [messages[position].text for position in answers[: len(held)]] == held else answers
    return messages[new[0] :] if new else []


def _trial(row: _Row, case: Case, number: int) -> TrialRow:
    trial = TrialRow(case=case.id, trial=number, attempt=new_token(), at=now())
    steps, output = _steps(row.messages, case), row.cells.get("output")
    if row.cells["error"] or (output is None and not steps):
        return trial.replace(void=as_text(row.cells["error"] or "the file has no output for it"))
    if steps and output is not None and as_text(output) != Conversation.of(steps).output:
        steps.append(Message(role="assistant", content=as_text(output)))
    if "score" in row.cells and row.cells["score"] in (None, "") and case.lines:
        remedy = "Give it one, or leave out --score."
        raise DataError("has no score, and could pass on its case's other lines alone", place=row.place, remedy=remedy)
    said = dict(Conversation.of(steps)) if steps else {"output": as_text(output)}
    extras = {key: row.cells[key] for key in REPLY_KEYS if row.cells.get(key)}
    told = {
        "calls": steps or isinstance(row.cells.get("tool_calls"), list),
        "steps": steps,
        "passages": isinstance(row.cells.get("passages"), list),
    }
    extras["passages"] = passages_from(row.cells.get("passages"))
    extras["reported"] = tuple(kind for kind, is_told in told.items() if is_told)
    reply = validated(Conversation.model_validate, said | extras, row.place)
    if reply.usage and "usage" in extras and not reply.usage.model_fields_set >= {"input_tokens", "output_tokens"}:
        reply = reply.replace(usage=reply.usage.replace(is_partial=True))
    if steps and "tool_calls" in extras:
        whole = Conversation.of(with_listed_calls(steps, reply.tool_calls))
        calls = reply.tool_calls if len(reply.tool_calls) == len(whole.tool_calls) else whole.tool_calls
        reply = reply.replace(steps=whole.steps, tool_calls=calls)
    return trial.replace(reply=reply, score=_score(row))


def _score(row: _Row) -> float | None:
    if (cell := row.cells.get("score")) in (None, ""):
        return None
    if (score := read_score(cell)) is not None and score <= 1:
        return score
    remedy = "Give 0 to 1, a percentage, pass or fail, or true or false."
    raise DataError(f"has the score {as_text(cell).strip().lower()[:40]!r}", place=row.place, remedy=remedy)
