"""Importing a file: name it, then choose its columns beside a preview of the cases."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.text import counted, one_line
from casewright.dataset.exchange.benchmarks import FINALS, ORDERS
from casewright.dataset.exchange.multiple_choice import KEYS
from casewright.dataset.exchange.reader import Reader
from casewright.dataset.revisions.importer import Findings, import_file, open_reader
from casewright.dataset.revisions.revision import RevisionReport
from casewright.dataset.store.sources import sources_of
from casewright.files.formats.documents import as_text
from casewright.operations.dataset.imports import Layout, cautions_about, import_
from casewright.operations.dataset.revisions import cautions_of
from casewright.sources.anchors import pointer_steps
from casewright.sources.encodings import USUAL_ENCODINGS, readings
from casewright.sources.source import MARKDOWN_SUFFIXES, RECORD_SUFFIXES, Source
from casewright.tui.dialogs.form import Answers, Form, Question
from casewright.tui.dialogs.picker import Picker
from casewright.tui.display import BLANK, GOOD, MUTED, WARN, Block, HangingIndent, cell, safe
from casewright.tui.operations import WorkbenchContext, drawn
from casewright.tui.session import Session
from casewright.tui.work import BackgroundTask

COLUMNS = ("input", "expected", "class", "rubric", "tags", "id")
RARER_COLUMNS = ("complexity", "checks", "notes", "media")
CHECKS = ("", "equals", "number", "contains", "math", "json_valid")
RETIRE_MOST = "yes: retire them, however many"
ROWS_PREVIEWED = 4
FILES_SUGGESTED = 500


def begin_import(session: Session) -> None:
    root = session.project.root
    nearby = sorted(islice(root.glob("[!.]*"), FILES_SUGGESTED)) + sorted(islice(root.glob("[!.]*/*"), FILES_SUGGESTED))
    suffixes = (*RECORD_SUFFIXES, *MARKDOWN_SUFFIXES)
    names = [path.relative_to(root).as_posix() for path in nearby if path.suffix.lower() in suffixes]
    names = [name for name in names if not name.startswith(("dataset/", "samples/"))]
    likely = next(
        (name for name in names if name.lower().endswith((".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"))), ""
    )

    def find(answers: Answers) -> Source:
        if not (name := answers["file"].strip()):
            raise UsageError("Name the file to import.")
        source = sources_of(session.dataset).require(session.project.relative(WorkbenchContext(session).path(name)))
        if not (source.needs_encoding and readings(source.data)):
            _sheets(source)  # A fault is shown in this form, where the name can be changed.
        return source

    def found(source: Source) -> None:
        if not source.needs_encoding or not (options := readings(source.data)):
            return _ask_for_sheet(session, source)

        def chosen(encoding: str) -> None:
            decoded = Source(source.file, source.data, encoding)
            session.work.read(
                session.app, "import", lambda: _sheets(decoded), lambda _: _ask_for_sheet(session, decoded)
            )

        title = "The file is not Unicode. Which of these reads rightly?"
        return session.ask(Picker(session, title, [(shown, name) for name, shown in options.items()], chosen))

    question = Question("file", likely, "CSV, TSV, xlsx, Parquet, JSON, JSONL, YAML or Markdown", suggestions=names)
    session.ask(Form(session, "Import a file", [question], find, found))


def _sheets(source: Source) -> list[str]:
    return [step for pointer in source.lists for step in pointer_steps(pointer)]


def _ask_for_sheet(session: Session, source: Source) -> None:
    path = session.project.root / source.file

    def open_(sheet: str | None) -> None:
        def guess() -> Reader:
            return open_reader(session.dataset, path, Layout(sheet=sheet, encoding=source.encoding).mapping())

        session.work.read(session.app, "import", guess, lambda reader: _ask(session, path, sheet, reader))

    if len(sheets := _sheets(source)) > 1:
        session.ask(Picker(session, "Which table?", [(sheet, sheet) for sheet in sheets], open_))
    else:
        open_(None)


def _ask(session: Session, path: Path, sheet: str | None, reader: Reader) -> None:
    title = f"Import {path.name}"

    def layout(answers: Answers) -> Layout:
        given: dict[str, Any] = {"class_" if name == "class" else name: value for name, value in answers.items()}
        del given["why"]
        given.pop("whole", None)
        if reader.is_markdown and answers["input"] == "body" and not reader.mapping.input:
            del given["input"]
        given["level"] = int(given.get("level") or 0) or None
        return Layout(**given, sheet=sheet)

    def submit(answers: Answers) -> RevisionReport:
        job.stop.clear()  # The form may be sent again after a cancelled import.
        why, whole = answers["why"].strip() or title, bool(answers.get("whole"))
        return import_(WorkbenchContext(session, job), path, layout=layout(answers), whole=whole, why=why).value

    def preview(answers: Answers) -> Iterator[Sequence[Block]]:
        mapping = layout(answers).mapping()
        rows = list(_first_rows(open_reader(session.dataset, path, mapping).checked()))
        yield [safe("Reading every row…", MUTED), *rows]
        whole = bool(answers.get("whole"))
        forecast = import_file(session.dataset, path, mapping, why=None, whole=whole, dry_run=True, quiet=True)
        yield [*_forecast(*forecast), *rows]

    check = Question(
        "check", reader.mapping.check or "", "none", options=list(dict.fromkeys([*CHECKS, reader.mapping.check or ""]))
    )
    asked = [*_questions(reader), check]
    if encoding := reader.source.encoding:
        asked.append(Question("encoding", encoding, suggestions=list(USUAL_ENCODINGS)))
    if any(entry.file == reader.source.file for entry in session.snapshot.entries):
        asked.append(Question("whole", "", "no: stop if most cases would be retired", options=["", RETIRE_MOST]))
    asked, job = [*asked, Question("why", hint=title)], BackgroundTask("Importing")
    session.ask(
        Form(session, title, asked, submit, session.revised, preview=preview, long_preview=True, job=lambda: job)
    )


def _questions(reader: Reader) -> list[Question]:
    mapping = reader.mapping
    if reader.is_markdown:
        levels = sorted({str(heading.level) for heading in reader.source.outline.headings})
        return [
            Question("level", str(mapping.level or ""), "headings with Query:", options=["", *levels]),
            Question("input", mapping.input or "body", options=["body", "heading"]),
        ]
    if mapping.dialect:
        return [Question("format", mapping.dialect, options=[mapping.dialect])]
    guessed, options = mapping.to_json(), ["", *reader.columns()]
    names = [*COLUMNS, *(name for name in RARER_COLUMNS if guessed.get(name))]
    columns = [Question(name, guessed.get(name, ""), "no column", options=options) for name in names]
    if mapping.choices:
        columns += [
            Question("choices", ", ".join(mapping.choices), "the columns of the options"),
            Question("key", mapping.key or "", "how the right option is named", options=["", *KEYS]),
            Question("order", mapping.order or "file", options=ORDERS),
        ]
    if mapping.final:
        columns.append(Question("final", mapping.final, "the whole cell", options=["", *FINALS]))
    if mapping.passage:
        columns.append(Question("passage", mapping.passage, "no column", options=options))
    if mapping.turns:
        columns.append(Question("turns", mapping.turns, "no column", options=options))
    return [*columns, Question("vars", ", ".join(mapping.vars), "columns for a prompt's {{placeholders}}")]


def _first_rows(reader: Reader) -> Iterator[Block]:
    for section in reader.sections()[:ROWS_PREVIEWED]:
        fields = {name: value for name, value in reader.read(section).fields.items() if value}
        yield BLANK
        for name in sorted(fields, key=lambda name: name != "input"):
            yield HangingIndent(cell(name, 13, MUTED), safe(one_line(as_text(fields[name]), 150)))


def _forecast(report: RevisionReport, findings: Findings) -> Iterator[Block]:
    effects = [f"{len(ids):,} {name}" for name, ids in report.lists.items() if ids]
    yield safe(f"✓ {counted(findings.rows, 'row')}. Cases to be: {', '.join(effects) or 'left as they are'}.", GOOD)
    yield from (safe(guess, MUTED) for guess in findings.guesses)
    yield from drawn([*cautions_of(report), *cautions_about(findings)])
    warnings = {
        "Cases that nothing will grade, unless Check is equals": report.unchecked,
        "Unused columns": ", ".join(findings.unused_columns),
    }
    yield from (safe(f"! {what}: {found}", WARN) for what, found in warnings.items() if found)
