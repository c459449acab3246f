"""A run as a document: Markdown, JUnit XML, CSV or one HTML page."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from casewright.base.errors import UsageError, choices
from casewright.base.text import counted, cut_short, printable
from casewright.conversations.conversation import Conversation, transcript
from casewright.conversations.inputs import messages_of
from casewright.files.formats.markdown import escaped, fenced, table
from casewright.files.formats.pull_requests import fitted
from casewright.files.formats.spreadsheets import csv_text
from casewright.results.figures.comparison import CLASS_HEADER, FLIP_HEADER, RunComparison, compare
from casewright.results.figures.confusion import OTHERS_HEADER, Confusion, confusion_of, expected_of
from casewright.results.figures.modes import MODE_HEADER, ModeFigures, mode_figures
from casewright.results.figures.retrieval import STAGE_HEADER
from casewright.results.figures.summary import Summary, summary_of
from casewright.results.figures.tally import TALLY_HEADER
from casewright.review.calibration import JudgeCheck, check_judge
from casewright.review.grades import comments_on
from casewright.runs.loading import load_results
from casewright.runs.modes.findings import Finding
from casewright.runs.modes.trials import RunModes
from casewright.runs.records import StoredRun, open_run
from casewright.runs.results import Result, Results, conversation_of
from casewright.statistics.reliability import RELIABILITY_HEADER

MAX_ROWS = 40
MAX_FLIPS = 15
MAX_CELL_LENGTH = 200
MAX_DIFF_LENGTH = 6000
JUNIT_TAGS = {"failed": "failure", "void": "error", "ungraded": "skipped"}
MAX_TEXT_LENGTH = 20_000


@dataclass(frozen=True)
class ReportRow:
    result: Result
    reply: Conversation
    found: Mapping[str, Finding]
    """The failure modes that a judge or a check found in it."""

    @property
    def modes(self) -> str:
        noted = self.result.note.modes if self.result.note else ()
        return ", ".join([*noted, *(f"{name} ({one.by})" for name, one in self.found.items())])

    @property
    def input(self) -> str:
        return self.result.case.as_opened_in(self.reply).asked

    @property
    def expected(self) -> str:
        return expected_of(self.result.case)


@dataclass(frozen=True)
class RunReport:
    """What every description of a run draws on."""

    results: Results
    summary: Summary
    comparison: RunComparison | None = None

    @classmethod
    def of(cls, run: StoredRun, against: str | None = None) -> "RunReport":
        results = load_results(run)
        comparison = compare(load_results(open_run(run.project, against)), results) if against else None
        return cls(results, summary_of(run, results), comparison)

    @cached_property
    def confusion(self) -> Confusion | None:
        return confusion_of(self.results)

    @cached_property
    def judge_check(self) -> JudgeCheck:
        return check_judge(self.results)

    @cached_property
    def modes(self) -> RunModes:
        return RunModes.of(self.results.run)

    @cached_property
    def detected(self) -> list[ModeFigures]:
        return mode_figures(self.results, self.modes)

    def to_json(self) -> dict[str, Any]:
        confusion = self.confusion
        labels = {
            "confusion": confusion and confusion.to_json(),
            "other_answers": confusion and confusion.other_answers,
        }
        detected = [one.to_json() for one in self.detected]
        held = {"held_back": list(ids)} if (ids := self.results.run.header.held_back) else {}
        return self.summary.to_json() | labels | held | {"detected": detected, "stopped": self.results.stopped}

    def rows(self, *outcomes: str) -> Iterator[ReportRow]:
        """Outputs are read one at a time, as they are needed."""
        for result in self.results.trials:
            if not outcomes or result.outcome in outcomes:
                reply = conversation_of(self.results.run, result) or Conversation(output="")
                yield ReportRow(result, reply, self.modes.found_in(result))


def as_markdown(report: RunReport) -> str:
    """For a pull request: short enough to post as a comment."""
    return fitted(_blocks(report))


def _blocks(report: RunReport) -> Iterator[str]:
    summary, header = report.summary, report.results.run.header
    tally = summary.tally
    yield f"# Run {escaped(summary.run)}"
    yield f"**{tally}**"
    yield summary.balance_note
    judge = f", judged by {escaped(header.judge.target)}" if header.judge else ""
    size = f"{counted(summary.cases, 'case')}, {counted(tally.trials, 'trial')}"
    yield f"{escaped(header.arm.target)}{judge}: {size}. {summary.spending}"
    yield header.arm.confinement
    if not summary.complete:
        yield f"**Incomplete:** {summary.lacking}."
    if summary.corrected:
        yield f"Pass rate {summary.corrected}."
    if report.comparison:
        yield from _comparison(report.comparison)
    if summary.reliability[1:]:
        yield from ("## Over several trials", table(RELIABILITY_HEADER, (row.cells for row in summary.reliability)))
    yield "## By class"
    yield table(["class", *TALLY_HEADER], ([name, *one.cells] for name, one in summary.worst_classes))
    if report.confusion and (mistakes := report.confusion.mistakes):
        yield "## Confusions" + (f" (the commonest {MAX_ROWS} of {len(mistakes):,})" if mistakes[MAX_ROWS:] else "")
        yield table(["expected", "given", "trials"], mistakes[:MAX_ROWS])
        if report.confusion.others:
            yield table(OTHERS_HEADER, report.confusion.commonest_others)
    if summary.failed_in:
        yield from ("## Retrieval or generation", table(STAGE_HEADER, summary.stage_rows))
    if summary.modes:
        yield "## Failure modes"
        yield table(["mode", "trials"], summary.modes.items())
    if report.detected:
        yield "## Failure modes that a judge or a check looked for"
        yield table(MODE_HEADER, (one.cells for one in report.detected))
    if faulty := tally.failed + tally.void:
        yield "## Failed and void trials" + _first(MAX_ROWS, faulty)
        rows = islice(report.rows("failed", "void"), MAX_ROWS)
        yield table(["case", "trial", "input", "expected", "output", "why"], map(_cells, rows), MAX_CELL_LENGTH)


def _cells(row: ReportRow) -> list[object]:
    result = row.result
    return [result.case.id, result.trial, row.input, row.expected, row.reply.output, "; ".join(result.faults)]


def _comparison(comparison: RunComparison) -> Iterator[str]:
    yield f"## Against {escaped(comparison.base.run.name)}"
    yield "\n".join(f"- {escaped(name)}: {tally}" for name, tally in comparison.tallies.items())
    yield f"**{comparison}**"
    yield from comparison.caveats
    yield "\n".join(
        f"- {len(ids):,} {title}: {escaped(', '.join(ids), 1000)}" for title, ids in comparison.groups.items() if ids
    )
    if diff := comparison.prompt_diff:
        yield "### The prompt"
        yield fenced(diff[:MAX_DIFF_LENGTH] + "\n…" * (len(diff) > MAX_DIFF_LENGTH), "diff")
    if rows := comparison.class_rows:
        yield from _classes_that_moved(rows, sum(round(one.difference, 9) < 0 for one in comparison.classes.values()))
    for title, pairs in comparison.flips.items():
        yield f"### {title.capitalize()}" + _first(MAX_FLIPS, len(pairs))
        yield table(FLIP_HEADER, (pair.cells for pair in pairs[:MAX_FLIPS]), MAX_CELL_LENGTH)


def _classes_that_moved(rows: Sequence[Sequence[object]], fell: int) -> Iterator[str]:
    """The rows run from the greatest fall to the greatest gain, so it is the middle that can be spared."""
    rose = len(rows) - fell
    falls = min(fell, max(MAX_ROWS // 2, MAX_ROWS - rose))
    gains = min(rose, MAX_ROWS - falls)
    cut = f" (the largest {falls} of {counted(fell, 'fall')}, and {gains} of {counted(rose, 'gain')})"
    yield "### Classes that moved" + cut * (len(rows) > MAX_ROWS)
    yield table(CLASS_HEADER, [*rows[:falls], *rows[len(rows) - gains :]])


def _first(most: int, count: int) -> str:
    return f" (the first {most} of {count:,})" if count > most else ""


def as_junit(report: RunReport) -> str:
    """For a CI server: failed is a failure, void or a grader's error is an error, ungraded is skipped."""
    return junit_document([junit_suite(report)])


def junit_suite(report: RunReport) -> ElementTree.Element:
    results, summary = report.results, report.summary
    suite = ElementTree.Element("testsuite", name=summary.run, timestamp=results.run.header.at.removesuffix("Z"))
    suite.extend(_testcase(row, numbered=results.run.header.trials > 1) for row in report.rows())
    if summary.pending:  # An unfinished run must not look green.
        unfinished = ElementTree.SubElement(suite, "testcase", classname=summary.run, name="the run is complete")
        ElementTree.SubElement(unfinished, "error", message=f"{summary.pending} trials to go")
    sandbox = results.run.header.arm.sandbox
    facts = {
        "sandbox": f"Confined by {sandbox}." if sandbox else "",
        "pass rate": str(summary.tally) if summary.tally.open or summary.balanced else "",
        "balanced": summary.balance_note,
    }
    if any(facts.values()):
        suite.insert(0, properties := ElementTree.Element("properties"))
        properties.extend(
            ElementTree.Element("property", name=name, value=said) for name, said in facts.items() if said
        )
    return suite


def junit_document(suites: Sequence[ElementTree.Element]) -> str:
    """It adds the totals."""
    overall = Counter[str]()
    for suite in suites:
        tags = Counter(child.tag for case in suite for child in case)
        totals = {"tests": len(suite.findall("testcase")), "failures": tags["failure"], "errors": tags["error"]}
        suite.attrib |= {name: str(count) for name, count in (totals | {"skipped": tags["skipped"]}).items()}
        overall.update(totals)
    root = ElementTree.Element("testsuites", {name: str(count) for name, count in overall.items()})
    root.extend(suites)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _testcase(row: ReportRow, *, numbered: bool) -> ElementTree.Element:
    result = row.result
    element = ElementTree.Element(
        "testcase",
        classname=xml_text(result.case.class_ or "unclassified"),
        name=result.case.id + (f" [{result.trial}]" if numbered else ""),
        time=f"{result.latency or 0:.3f}",
    )
    if tag := "error" if result.grading_error and result.outcome == "ungraded" else JUNIT_TAGS.get(result.outcome):
        faults = result.faults or ["no check, judge or person has graded it"]
        texts = {"input": row.input, "expected": row.expected}
        asked = [f"{title}: {cut_short(text, MAX_TEXT_LENGTH)}" for title, text in texts.items() if text]
        kind = {"type": "crash"} if result.crashed else {}
        fault = ElementTree.SubElement(element, tag, kind, message=xml_text(faults[0]))
        fault.text = xml_text("\n".join([*faults, *asked]))
    if row.reply.output:
        ElementTree.SubElement(element, "system-out").text = xml_text(cut_short(row.reply.output, MAX_TEXT_LENGTH))
    return element


def xml_text(text: str) -> str:
    """XML 1.0 has no way at all to write these characters."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))


CSV_COLUMNS: dict[str, Callable[[ReportRow], object]] = {
    "id": lambda row: row.result.case.id,
    "trial": lambda row: row.result.trial,
    "class": lambda row: row.result.case.class_,
    "outcome": lambda row: row.result.outcome,
    "input": lambda row: transcript(messages_of(row.result.case.as_opened_in(row.reply).input)),
    "output": lambda row: row.reply.output,
    "expected": lambda row: row.result.case.expected,
    "lines": lambda row: " ".join(f"{line}={mark}" for line, mark in row.result.marks.items()),
    "why": lambda row: "\n".join(row.result.faults),
    "comment": lambda row: "\n".join(comments_on(row.result)),
    "modes": lambda row: row.modes,
    "latency": lambda row: row.result.latency,
    "input_tokens": lambda row: row.result.usage and row.result.usage.input_tokens,
    "output_tokens": lambda row: row.result.usage and row.result.usage.output_tokens,
    "cost": lambda row: row.result.cost,
}


def as_csv(report: RunReport) -> str:
    return csv_text(list(CSV_COLUMNS), ([cell(row) for cell in CSV_COLUMNS.values()] for row in report.rows()))


def as_html(report: RunReport) -> str:
    """For a browser: one page that loads nothing else."""
    from casewright.results.reports.pages.runs import run_page

    own = report.confusion, report.judge_check, report.detected
    return run_page(report.results, report.summary, report.comparison, *own)


FORMATS: dict[str, Callable[[RunReport], str]] = {
    "markdown": as_markdown,
    "junit": as_junit,
    "csv": as_csv,
    "html": as_html,
}
FORMAT_BY_SUFFIX = {".md": "markdown", ".xml": "junit", ".csv": "csv", ".html": "html", ".htm": "html"}


def format_of(path: Path) -> str:
    if path.suffix.lower() not in FORMAT_BY_SUFFIX:
        raise UsageError("its ending names no format", place=path, remedy=choices(path.suffix, FORMAT_BY_SUFFIX))
    return FORMAT_BY_SUFFIX[path.suffix.lower()]
