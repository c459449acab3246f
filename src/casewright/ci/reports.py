"""What a build found, as Markdown for a pull request and as JUnit XML for a CI server."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from casewright.ci.builds import ArmCheck
from casewright.files.formats.markdown import escaped, table
from casewright.files.formats.pull_requests import LONGEST_COMMENT, LONGEST_DIFF, fitted
from casewright.results.reports.documents import MAX_CELL_LENGTH, MAX_FLIPS, junit_document, xml_text
from casewright.statistics.regression import BaselineComparison

HEADLINES = {
    "damaged": "The dataset is damaged",
    "regressed": "Regression",
    "drifted": "The sources have drifted",
    "unfinished": "Could not finish",
    "no-baseline": "No baseline",
    "cases-changed": "The cases have changed",
    "accepted": "Baseline accepted",
    "passed": "No regression",
}
"""A build's outcome is the first of these that any part of it has."""
GROUPS = {
    "crashed": "Crashed",
    "still_crashing": "Crashed, as in the baseline",
    "broken": "Broken",
    "unmet": "Required, and failing",
    "flaky": "Flaky",
    "fixed": "Passing now",
    "changed": "Changed since the baseline",
    "added": "Not in the baseline",
    "removed": "Only in the baseline",
}
CASE_HEADER = ("case", "baseline", "now", "input", "output", "why")


@dataclass(frozen=True)
class BuildReport:
    damage: Sequence[str]
    drift: Sequence[str]
    checks: Sequence[ArmCheck]

    @property
    def findings(self) -> dict[str, Sequence[str]]:
        return {outcome: lines for outcome, lines in (("damaged", self.damage), ("drifted", self.drift)) if lines}

    @property
    def outcome(self) -> str:
        return min([*self.findings, *(one.outcome for one in self.checks)], key=list(HEADLINES).index)

    def to_json(self) -> dict[str, Any]:
        evals = [one.to_json() for one in self.checks]
        return {"outcome": self.outcome, "damage": self.damage, "drift": self.drift, "evals": evals}

    def as_markdown(self) -> str:
        blocks = [f"# {HEADLINES[self.outcome]}"]
        for outcome, lines in self.findings.items():
            listed = "\n".join(f"- {escaped(line, 500)}" for line in lines[:MAX_FLIPS])
            blocks += [f"## {HEADLINES[outcome]}{_count(lines)}", listed]
        # If there is no room for every eval, it is those that passed that are left out.
        checks = sorted(self.checks, key=lambda one: one.outcome in ("passed", "accepted"))
        return fitted([*blocks, *(block for one in checks for block in _blocks(one))], LONGEST_COMMENT - LONGEST_DIFF)

    def as_junit(self) -> str:
        dataset = Element("testsuite", name="dataset")
        _test(dataset, "is whole", "failure", "\n".join(self.damage))
        if not self.damage:
            _test(dataset, "follows its sources", "failure", "\n".join(self.drift))
        return junit_document([dataset, *map(_suite, self.checks)])


def _count(listed: Sequence[str]) -> str:
    return f" (the first {MAX_FLIPS} of {len(listed):,})" if listed[MAX_FLIPS:] else ""


def _blocks(check: ArmCheck) -> Iterator[str]:
    yield f"## {escaped(check.title)}: {HEADLINES[check.outcome].lower()}"
    yield escaped(check.reason)
    if check.blame:
        elsewhere = f"Where that run is not at hand, `casewright ci {check.eval}` makes one and prints its command."
        yield f"To find which part of the prompt did it: `{check.blame}`. {elsewhere}"
    for key, ids in check.groups.items():
        if ids and check.comparison and key in ("crashed", "broken", "unmet", "flaky"):
            yield f"### {GROUPS[key]}{_count(ids)}"
            yield table(CASE_HEADER, (_cells(check, check.comparison, one) for one in ids[:MAX_FLIPS]), MAX_CELL_LENGTH)
        elif ids:
            yield f"{GROUPS[key]} ({len(ids):,}): {escaped(', '.join(ids), 1000)}"


def _cells(check: ArmCheck, comparison: BaselineComparison, case: str) -> list[object]:
    worst = min(check.trials[case], key=lambda one: (one.outcome == "passed", not one.crashed))
    counts = comparison.before.get(case, "new"), comparison.after[case]
    return [case, *counts, worst.case.asked, worst.shown, "; ".join(worst.faults)]


def _suite(check: ArmCheck) -> Element:
    """Only what fails the build is red. A flaky case, and one that failed in the baseline too, is skipped."""
    suite, comparison = Element("testsuite", name=xml_text(check.title)), check.comparison
    fault = "" if check.outcome in ("passed", "accepted") else f"{HEADLINES[check.outcome]}. {check.reason}"
    _test(suite, "against the baseline", "failure" if check.outcome == "regressed" else "error", fault)
    red, flaky = (
        ({*check.crashed, *comparison.broken, *comparison.unmet}, set(comparison.flaky))
        if comparison
        else (set(), set())
    )
    for case, now in comparison.after.items() if comparison else ():
        cells = zip(CASE_HEADER[1:], _cells(check, comparison, case)[1:], strict=True) if comparison else ()
        title = "It fails" if case in red else "Flaky" if case in flaky else "It failed in the baseline too"
        title = "It crashed" if case in check.crashed else title
        message = "" if now.is_perfect else "\n".join([title, *(f"{name}: {cell}" for name, cell in cells)])
        _test(suite, case, "failure" if case in red else "skipped", message)
    return suite


def _test(suite: Element, name: str, tag: str, message: str) -> None:
    test = SubElement(suite, "testcase", classname=suite.attrib["name"], name=name)
    if message:
        SubElement(test, tag, message=xml_text(message.partition("\n")[0])).text = xml_text(message)
