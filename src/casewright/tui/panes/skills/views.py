"""Skills as rows, each followed by its findings and by what there is to review, and what the pane says of each."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from textual.content import Content

from casewright.base.errors import DataError
from casewright.base.text import counted, one_line
from casewright.dataset.exchange.dialects.dialect import Row
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import read_text
from casewright.operations.skills import reports
from casewright.skills import case_sets
from casewright.skills.drafts import Suggestion, suggestions
from casewright.skills.lint.findings import LintFinding, lint, load_config
from casewright.skills.measuring.runtime import Runtime
from casewright.skills.measuring.triggers import Routing
from casewright.skills.skill import Skill, find_skills
from casewright.tui.display import (
    ACCENT,
    BAD,
    BLANK,
    GOOD,
    MUTED,
    WARN,
    Block,
    HangingIndent,
    cell,
    heading,
    line,
    safe,
)
from casewright.tui.operations import drawn
from casewright.tui.views.charts import decision

LINES_BEFORE, LINES_SHOWN = 4, 200
SEVERITIES = {"error": ("✗", BAD), "warning": ("!", WARN), "info": ("·", MUTED)}


@dataclass(frozen=True)
class SkillItem:
    skill: Skill
    finding: LintFinding | None = None
    suggestion: Suggestion | None = None
    summary: str = ""

    @property
    def identity(self) -> object:
        return self.skill.file, self.finding, self.suggestion and self.suggestion.key

    @property
    def cells(self) -> tuple[str, str, str]:
        """A label, its style and the text."""
        if self.finding:
            mark, style = SEVERITIES[self.finding.severity]
            return f"{mark} {self.finding.code}", style, self.finding.message
        if self.suggestion:
            return f"+ {self.suggestion.label}", GOOD, self.suggestion.text
        return self.skill.folder.name, f"bold {ACCENT}", ""


def _summary(skill: Skill) -> str:
    try:
        cases, queries = len(case_sets.evals_of(skill)), len(case_sets.queries_of(skill))
        return f"{counted(cases, 'case')}, {counted(queries, 'query', 'queries')} · {one_line(skill.description)}"
    except DataError:
        return ""


def items_in(root: Path, mined: Mapping[Path, Sequence[Row]]) -> Iterator[SkillItem]:
    for skill in find_skills(root, misnamed_too=True):
        yield SkillItem(skill, summary=_summary(skill))
        # The cursor could not tell two equal rows apart.
        yield from (SkillItem(skill, finding=one) for one in dict.fromkeys(lint([skill], load_config(skill.folder))))
        with suppress(DataError):  # A file that cannot be read is among the findings.
            yield from [SkillItem(skill, suggestion=one) for one in suggestions(skill, mined.get(skill.file, ()))]


def item_row(item: SkillItem, width: int) -> Content:
    label, style, text = item.cells
    if text:
        return line("  ", cell(label, 14, style), cell(text, width - 16))
    return line((label, style), (f"  {item.summary}", MUTED)).truncate(width, ellipsis=True, pad=True)


def finding_blocks(project: ProjectFolder, finding: LintFinding) -> Iterator[Block]:
    yield safe(f"{finding.severity} · {project.relative(finding.file)}:{finding.line}", MUTED)
    yield from [BLANK, safe(finding.message)]
    yield from [*heading("The fix"), safe(finding.fix)] if finding.fix else ()


def file_blocks(project: ProjectFolder, file: Path, marked: int = 0) -> Iterator[Block]:
    """From just before the marked line."""
    with suppress(DataError):  # A file that cannot be read is among the findings.
        lines, start = read_text(file).rstrip().split("\n"), max(0, marked - 1 - LINES_BEFORE)
        yield from heading(project.relative(file))
        for number, text in enumerate(lines[start : start + LINES_SHOWN], start + 1):
            yield HangingIndent(safe(f"{number:4}  ", MUTED), safe(text, WARN if number == marked else ""))
        if (rest := len(lines) - start - LINES_SHOWN) > 0:
            yield safe(f"and {counted(rest, 'more line')}", MUTED)


def case_blocks(skill: Skill) -> Iterator[Block]:
    with suppress(DataError):
        evals = case_sets.evals_of(skill)
        yield from heading("Cases") if evals else ()
        yield from (HangingIndent(safe(f"{one.label:13} ", MUTED), safe(one.case.asked)) for one in evals if one.case)


def suggestion_blocks(suggestion: Suggestion) -> Iterator[Block]:
    for name, text in suggestion.fields.items():
        if text:
            yield HangingIndent(safe(f"{name:14}", MUTED), safe(text))
    if category := suggestion.row.get("category"):
        yield HangingIndent(safe(f"{'category':14}", MUTED), safe(category))
    if lacks := suggestion.edited({}).lacks:
        yield safe(f"\n! It {lacks}", WARN)
    elif suggestion.unchecked:
        yield safe(f"\n! {suggestion.unchecked}", WARN)


def routing_blocks(routing: Routing) -> Iterator[Block]:
    yield from heading("Triggering", routing.run)
    yield safe(str(routing), WARN if routing.void else MUTED)
    for label, query in reports.misrouted_queries(routing):
        yield HangingIndent(safe(f"✗ {label:19}", BAD), safe(one_line(query, 400)))
    yield from drawn(["", reports.routing_rates(routing), reports.INTERVALS.format("queries")], whole=True)


def runtime_blocks(runtime: Runtime) -> Iterator[Block]:
    yield from heading("With and without it", runtime.with_.run.name)
    if verdict := runtime.verdict():
        yield line(decision(verdict.decision), f"  {verdict.reason}")
    else:
        yield safe("! No verdict, since trials are void or ungraded.", WARN)
    yield from drawn(["", *reports.describe_rates(runtime)], whole=True)
    yield from drawn([*reports.describe_failures(runtime), *reports.describe_readings(runtime)])
