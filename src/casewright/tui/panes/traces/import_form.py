"""Importing traces: name a file, and any fields of its own, beside a preview of its first traces."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.text import counted, one_line
from casewright.operations.answers import Answer
from casewright.operations.catalog import operation_of
from casewright.operations.traces.imports import import_
from casewright.operations.traces.previews import ImportPreview, preview_import
from casewright.runs.records import StoredRun
from casewright.traces.batch import batches
from casewright.traces.intake.formats.logs import LogFields
from casewright.tui.dialogs.form import Answers, Form, Question, listed
from casewright.tui.display import BLANK, GOOD, MUTED, WARN, Block, HangingIndent, cell, safe
from casewright.tui.operations import WorkbenchContext, refusals_naming_fields
from casewright.tui.session import Session
from casewright.tui.work import BackgroundTask

FIELDS = {
    "messages": "the field with the list of messages, if it is not found",
    "input": "or the field with the user's message",
    "output": "and the one with the answer",
    "case": "the field with a case's id",
    "trial": "the field with a trial's number",
    "score": "the field with a score from 0 to 1",
    "session": "the field that joins records into a conversation",
    "time": "the field with the time, if it is not found",
}
FILES_SUGGESTED = 500
SUFFIXES = (".jsonl", ".json", ".csv", ".parquet", ".gz")


def begin_import(session: Session, done: Callable[[Answer[StoredRun]], object]) -> None:
    root, job = session.project.root, BackgroundTask("Importing")
    operation = operation_of(import_)
    nearby = (path for pattern in ("[!.]*", "[!.]*/*") for path in sorted(islice(root.glob(pattern), FILES_SUGGESTED)))
    names = [path.relative_to(root).as_posix() for path in nearby if path.suffix.lower() in SUFFIXES]
    names = [name for name in names if not name.startswith(("dataset/", "samples/"))]

    def files(answers: Answers) -> list[Path]:
        if not (given := listed(answers["files"])):
            raise UsageError("Name the file or folder to import.")
        return [WorkbenchContext(session).path(name) for name in given]

    def fields(answers: Answers) -> dict[str, Any]:
        return {name: answers[name].strip() or None for name in FIELDS}

    def submit(answers: Answers) -> Answer[StoredRun]:
        job.stop.clear()  # The form may be sent again after a cancelled import.
        given = {"files": files(answers), "name": answers["name"].strip() or None, **fields(answers)}
        with refusals_naming_fields([operation.parameters[name] for name in ("name", "keep_copies")]):
            return operation(WorkbenchContext(session, job), given | {"keep_copies": answers["keep copies"] == "yes"})

    def preview(answers: Answers) -> Iterator[Sequence[Block]]:
        if not answers["files"].strip():
            yield [safe("Name a file or a folder, and its first traces are shown here.", MUTED)]
            return
        yield [safe("Reading…", MUTED)]
        here = WorkbenchContext.quiet(session)
        yield list(_blocks(preview_import(here, files(answers), LogFields(**fields(answers)))))

    questions = [
        Question("files", "", "OTLP, Langfuse, LangSmith, or a log of messages", suggestions=names),
        Question("name", "", "the first file's", suggestions=[run.name for run in batches(session.project)]),
        *(Question(name, "", hint) for name, hint in FIELDS.items()),
        Question("keep copies", "no", options=["no", "yes"]),
    ]
    form = Form(session, "Import traces", questions, submit, done, preview=preview, long_preview=True, job=lambda: job)
    session.ask(form)


def _blocks(found: ImportPreview) -> Iterator[Block]:
    read = f"{'Its first' if found.is_partial else 'Its'} {counted(found.records, 'record')}"
    if found.traces:
        yield safe(f"✓ {read}: {counted(found.traces, 'trace')} ({', '.join(found.formats)}).", GOOD)
    else:
        yield safe(f"! {read}: no trace.", WARN)
    yield from (safe(f"! {said}", WARN) for said in found.faults)
    if found.undated:
        yield safe(f"! No time is recorded for {counted(found.undated, 'trace')}, so no trend by day has them.", WARN)
    if not found.traces and found.fields:
        yield safe(one_line(f"Fields: {', '.join(found.fields)}", 400))
    for shown in found.first:
        yield BLANK
        yield from (HangingIndent(cell(name, 11, MUTED), safe(one_line(text, 150))) for name, text in shown if text)
