"""The report for a spreadsheet: a row for each trial."""

from collections.abc import Callable

from casewright.base.conversation import transcript
from casewright.base.formats.spreadsheets import csv_text
from casewright.base.inputs import messages_of
from casewright.runs.reports.contents import ReportRow, RunReport

COLUMNS: dict[str, Callable[[ReportRow], object]] = {
    "id": lambda row: row.result.case.id,
    "trial": lambda row: row.result.trial,
    "class": lambda row: row.result.case.class_,
    "outcome": lambda row: row.result.outcome,
    "input": lambda row: transcript(messages_of(row.result.case.input)),
    "output": lambda row: row.reply.output,
    "expected": lambda row: row.result.case.expected,
    "lines": lambda row: " ".join(f"{line}={mark}" for line, mark in row.result.marks.items()),
    "why": lambda row: "\n".join(row.result.faults),
    "comment": lambda row: row.result.note and row.result.note.text,
    "modes": lambda row: row.result.note and ", ".join(row.result.note.modes),
    "latency": lambda row: row.result.latency,
    "input_tokens": lambda row: row.result.usage and row.result.usage.input_tokens,
    "output_tokens": lambda row: row.result.usage and row.result.usage.output_tokens,
    "cost": lambda row: row.result.cost,
}


def as_csv(report: RunReport) -> str:
    return csv_text(list(COLUMNS), ([cell(row) for cell in COLUMNS.values()] for row in report.rows()))
