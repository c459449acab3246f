"""The report for a CI server: failed is a failure, void or a judge error is an error, ungraded is skipped."""

import re
from collections import Counter
from xml.etree import ElementTree

from casewright.base.text import printable
from casewright.runs.reports.contents import ReportRow, RunReport

MAX_OUTPUT_LENGTH = 20_000
TAGS = {"failed": "failure", "void": "error", "ungraded": "skipped"}


def as_junit(report: RunReport) -> str:
    results, summary = report.results, report.summary
    suite = ElementTree.Element("testsuite", name=summary.run, timestamp=results.run.header.at.removesuffix("Z"))
    suite.extend(_testcase(row, numbered=results.run.header.trials > 1) for row in report.rows())
    if summary.pending:  # An unfinished run must not look green.
        unfinished = ElementTree.SubElement(suite, "testcase", classname=summary.run, name="the run is complete")
        ElementTree.SubElement(unfinished, "error", message=f"{summary.pending} trials to go")
    tags = Counter(child.tag for case in suite for child in case)
    totals = {"tests": len(suite), "failures": tags["failure"], "errors": tags["error"], "skipped": tags["skipped"]}
    suite.attrib |= {name: str(count) for name, count in totals.items()}
    root = ElementTree.Element("testsuites", {name: suite.attrib[name] for name in ("tests", "failures", "errors")})
    root.append(suite)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _testcase(row: ReportRow, *, numbered: bool) -> ElementTree.Element:
    result = row.result
    element = ElementTree.Element(
        "testcase",
        classname=_legal(result.case.class_ or "unclassified"),
        name=result.case.id + (f" [{result.trial}]" if numbered else ""),
        time=f"{result.latency or 0:.3f}",
    )
    if tag := "error" if result.grading_error and result.outcome == "ungraded" else TAGS.get(result.outcome):
        faults = result.faults or ["no check, judge or person has graded it"]
        texts = {"input": row.input, "expected": row.expected}
        asked = [f"{title}: {text[:MAX_OUTPUT_LENGTH]}" for title, text in texts.items() if text]
        ElementTree.SubElement(element, tag, message=_legal(faults[0])).text = _legal("\n".join([*faults, *asked]))
    if row.reply.output:
        ElementTree.SubElement(element, "system-out").text = _legal(row.reply.output[:MAX_OUTPUT_LENGTH])
    return element


def _legal(text: str) -> str:
    """XML 1.0 has no way at all to write these characters."""
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))
