"""Importing a file: name it, then choose its columns beside a preview of the cases."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from casewright.base.errors import UsageError
from casewright.base.formats.documents import as_text
from casewright.base.text import counted, one_line
from casewright.dataset.exchange.reader import Reader
from casewright.dataset.revisions.importer import Findings, import_file, open_reader
from casewright.dataset.revisions.revision import RevisionReport
from casewright.dataset.store.manifest import Mapping
from casewright.sources.source import MARKDOWN_SUFFIXES, RECORD_SUFFIXES, Sources
from casewright.tui.dialogs.form import Answers, Form, Question, listed
from casewright.tui.dialogs.picker import Picker
from casewright.tui.display import BLANK, GOOD, MUTED, WARN, Block, Hanging, cell, safe
from casewright.tui.session import Session
from casewright.tui.work import Job

COLUMNS = ("input", "expected", "class", "rubric", "tags", "id")
RARER_COLUMNS = ("complexity", "checks", "notes", "media")
ROWS_PREVIEWED = 4
FILES_SUGGESTED = 500


def begin_import(session: Session) -> None:
    root = session.project.root
    nearby = sorted(islice(root.glob("[!.]*"), FILES_SUGGESTED)) + sorted(islice(root.glob("[!.]*/*"), FILES_SUGGESTED))
    suffixes = (*RECORD_SUFFIXES, *MARKDOWN_SUFFIXES)
    names = [path.relative_to(root).as_posix() for path in nearby if path.suffix.lower() in suffixes]
    names = [name for name in names if not name.startswith(("dataset/", "samples/"))]
    likely = next((name for name in names if name.lower().endswith((".csv", ".tsv", ".xlsx", ".jsonl"))), "")

    def find(answers: Answers) -> tuple[Path, list[str]]:
        if not answers["file"].strip():
            raise UsageError("Name the file to import.")
        path = root / os.path.expanduser(answers["file"].strip())  # noqa: PTH111 (Path's raises for an unknown user)
        return path, Reader(Sources(session.project).require(session.project.relative(path)), Mapping()).sheets()

    def found(result: tuple[Path, list[str]]) -> None:
        path, sheets = result
        if len(sheets) > 1:
            options = [(sheet[1:], sheet) for sheet in sheets]
            session.ask(Picker(session, "Which table?", options, lambda one: _open(session, path, one)))
        else:
            _open(session, path, None)

    question = Question("file", likely, "CSV, TSV, xlsx, JSON, JSONL, YAML or Markdown", suggestions=names)
    session.ask(Form(session, "Import a file", [question], find, found))


def _open(session: Session, path: Path, records: str | None) -> None:
    def prepare() -> _Import:
        return _Import(session, path, open_reader(session.dataset, path, Mapping(records=records)))

    session.work.read(session.app, "import", prepare, _Import.ask)


class _Import:
    def __init__(self, session: Session, path: Path, reader: Reader) -> None:
        self._session, self._path, self._reader = session, path, reader
        self._why = f"Import {path.name}"
        self._job = Job("Importing")
        self._questions = [*self._about_the_file(), self._about_checks(), Question("why", hint=self._why)]

    def _about_the_file(self) -> list[Question]:
        reader = self._reader
        if reader.is_markdown:
            levels = sorted({str(heading.level) for heading in reader.source.outline.headings})
            return [
                Question("level", str(reader.mapping.level or ""), "headings with Query:", options=["", *levels]),
                Question("input", reader.mapping.input or "body", options=["body", "heading"]),
            ]
        if reader.mapping.dialect:
            return [Question("dialect", reader.mapping.dialect, options=[reader.mapping.dialect])]
        guessed, options = reader.mapping.to_json(), ["", *reader.columns()]
        names = [*COLUMNS, *(name for name in RARER_COLUMNS if guessed.get(name))]
        return [
            *(Question(name, guessed.get(name, ""), "no column", options=options) for name in names),
            Question("vars", ", ".join(reader.mapping.vars), "columns for a prompt's {{placeholders}}"),
        ]

    def _about_checks(self) -> Question:
        options = ["", "equals", "contains", "json_valid"]
        return Question("check", self._reader.mapping.check or "", "none", options=options)

    def ask(self) -> None:
        title = f"Import {self._path.name}"
        form = Form(
            self._session,
            title,
            self._questions,
            self._submit,
            self._session.revised,
            preview=self._preview,
            long_preview=True,
            job=self._new_job,
        )
        self._session.ask(form)

    def _new_job(self) -> Job:
        self._job = Job("Importing")
        return self._job

    def _mapping(self, answers: Answers) -> Mapping:
        given: dict[str, object] = {name: value for name, value in answers.items() if name != "why"}
        given |= {"vars": listed(answers.get("vars", "")), "level": answers.get("level") or None}
        if self._reader.is_markdown and answers["input"] == "body" and not self._reader.mapping.input:
            del given["input"]
        return Mapping.model_validate(given | {"records": self._reader.mapping.records})

    def _submit(self, answers: Answers) -> RevisionReport:
        why, mapping = answers["why"].strip() or self._why, self._mapping(answers)
        return import_file(self._session.dataset, self._path, mapping, why=why, progress=self._job.report_or_abandon)[0]

    def _preview(self, answers: Answers) -> Iterator[Sequence[Block]]:
        dataset, mapping = self._session.dataset, self._mapping(answers)
        reader = open_reader(dataset, self._path, mapping).checked()
        rows: list[Block] = []
        for section in reader.sections()[:ROWS_PREVIEWED]:
            fields = {name: value for name, value in reader.read(section).fields.items() if value}
            rows.append(BLANK)
            for name in sorted(fields, key=lambda name: name != "input"):
                rows.append(Hanging(cell(name, 13, MUTED), safe(one_line(as_text(fields[name]), 150))))
        yield [safe("Reading every row…", MUTED), *rows]
        yield [*_forecast(*import_file(dataset, self._path, mapping, why=None, dry_run=True, quiet=True)), *rows]


def _forecast(report: RevisionReport, findings: Findings) -> Iterator[Block]:
    effects = [f"{len(ids):,} {name}" for name, ids in report.lists.items() if ids]
    yield safe(f"✓ {counted(findings.rows, 'row')}. Cases to be: {', '.join(effects) or 'left as they are'}.", GOOD)
    repeats = sum(len(places) - 1 for places in findings.duplicates.values())
    warnings = {
        "Repeated rows, folded into one case": repeats,
        "Inputs with conflicting answers": len(findings.conflicts),
        "Rows with no input, skipped": len(findings.skipped),
        "Not carried over": ", ".join(findings.left_behind),
        "Cases that nothing will grade, unless Check is equals": report.unchecked,
        "Unused columns": ", ".join(findings.unused_columns),
    }
    yield from (safe(f"! {what}: {found}", WARN) for what, found in warnings.items() if found)
