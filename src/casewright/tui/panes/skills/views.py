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
SEVERITIES = {"error": ("✗ error", BAD), "warning": ("! warning", WARN), "info": ("· note", MUTED)}
LABEL_WIDTH = 17


@dataclass(frozen=True)
class SkillItem:
    skill: Skill
    finding: LintFinding | None = None
    suggestion: Suggestion | None = None
    summary: str = ""
    examples: int = 0
    """How many cases and queries the skill has."""

    @property
    def identity(self) -> object:
        return self.skill.file, self.finding, self.suggestion and self.suggestion.key

    @property
    def cells(self) -> tuple[str, str, str]:
        """A label, its style and the text."""
        if self.finding:
            return *SEVERITIES[self.finding.severity], f"{self.finding.message} ({self.finding.code})"
        if self.suggestion and self.suggestion.kind == "query":
            return "+ new query", GOOD, f"{self.suggestion.label} trigger it: {self.suggestion.text}"
        if self.suggestion:
            text, about = self.suggestion.text, self.suggestion.label
            wanted = text.replace("TODO:", "with", 1) if text.startswith("TODO:") else f"for the {about} “{text}”"
            return "+ needs a case", GOOD, wanted
        return self.skill.folder.name, f"bold {ACCENT}", ""


def _skill_item(skill: Skill) -> SkillItem:
    try:
        cases, queries = len(case_sets.evals_of(skill)), len(case_sets.queries_of(skill))
    except DataError:
        return SkillItem(skill)
    held = f"{counted(cases, 'case')}, {counted(queries, 'query', 'queries')}" if cases or queries else "no cases yet"
    return SkillItem(skill, summary=f"{held} · {one_line(skill.description)}", examples=cases + queries)


def items_in(root: Path, mined: Mapping[Path, Sequence[Row]]) -> Iterator[SkillItem]:
    for skill in find_skills(root, misnamed_too=True):
        yield _skill_item(skill)
        # The cursor could not tell two equal rows apart.
        yield from (SkillItem(skill, finding=one) for one in dict.fromkeys(lint([skill], load_config(skill.folder))))
        with suppress(DataError):  # A file that cannot be read is among the findings.
            yield from [SkillItem(skill, suggestion=one) for one in suggestions(skill, mined.get(skill.file, ()))]


def item_row(item: SkillItem, width: int) -> Content:
    label, style, text = item.cells
    if text:
        return line("  ", cell(label, LABEL_WIDTH, style), cell(text, width - LABEL_WIDTH - 2))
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
