"""The project's failure modes in one run: what a judge or a check said of each trial."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from casewright.base.text import one_line
from casewright.runs.modes.definitions import FailureMode, read_modes
from casewright.runs.modes.findings import Finding, Findings, findings_by_mode
from casewright.runs.records import StoredRun
from casewright.runs.results import Result


@dataclass(frozen=True)
class RunModes:
    modes: Mapping[str, FailureMode]
    findings: Mapping[str, Findings]

    @classmethod
    def of(cls, run: StoredRun) -> "RunModes":
        modes = {name: mode.in_run(run.name) for name, mode in read_modes(run.project).items()}
        return cls(modes, findings_by_mode(run, modes))

    def said_of(self, result: Result) -> dict[str, Finding]:
        """By mode. A case that has a mode's detector among its lines has been looked at by being graded."""
        said = {
            name: self.findings[name].said.get(result.attempt) or _graded(mode, result)
            for name, mode in self.modes.items()
        }
        return {name: finding for name, finding in said.items() if finding}

    def found_in(self, result: Result) -> dict[str, Finding]:
        return {name: finding for name, finding in self.said_of(result).items() if finding.found}

    def described(self, result: Result) -> Iterator[str]:
        for name, one in self.found_in(result).items():
            step = f", step {one.step}" if one.step else ""
            yield f"{name} ({one.by}{step})" + (f": {one_line(one.reason, 300)}" if one.reason else "")


def _graded(mode: FailureMode, result: Result) -> Finding | None:
    case = result.case
    if mode.check:
        lines = [line for line, check in case.numbered_checks.items() if check.to_json() == mode.check.to_json()]
    else:
        # Promotion parts double braces, which would name a variable.
        lines = [one.id for one in case.rubric if mode.line and one.text in (mode.line, mode.line.replace("{{", "{ {"))]
    grading = result.gradings.get("checks" if mode.check else "judge")
    if not (lines and grading):
        return None
    # A failure in any turn decides. Otherwise, a line without a grade leaves it unknown.
    grades = {line: grading.lines[line] for line in lines if line in grading.lines}
    failed = {line: grade for line, grade in grades.items() if not grade.passed}
    return Finding.of(grading.replace(lines=failed or (grades if len(grades) == len(lines) else {})))
