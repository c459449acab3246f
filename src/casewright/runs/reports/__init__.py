"""A run as a document: Markdown, JUnit XML, CSV or one HTML page."""

from collections.abc import Callable
from pathlib import Path

from casewright.base.errors import UsageError, choices
from casewright.runs.reports.contents import RunReport
from casewright.runs.reports.junit import as_junit
from casewright.runs.reports.markdown import as_markdown
from casewright.runs.reports.page import as_html
from casewright.runs.reports.spreadsheet import as_csv

FORMATS: dict[str, Callable[[RunReport], str]] = {
    "markdown": as_markdown,
    "junit": as_junit,
    "csv": as_csv,
    "html": as_html,
}
FORMAT_BY_SUFFIX = {".md": "markdown", ".xml": "junit", ".csv": "csv", ".html": "html", ".htm": "html"}

__all__ = ["FORMATS", "RunReport", "format_of"]


def format_of(path: Path) -> str:
    if path.suffix.lower() not in FORMAT_BY_SUFFIX:
        raise UsageError("its ending names no format", place=path, remedy=choices(path.suffix, FORMAT_BY_SUFFIX))
    return FORMAT_BY_SUFFIX[path.suffix.lower()]
