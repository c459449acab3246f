"""Skills as rows, each followed by its findings and by what there is to review, and what the pane says of each."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from textual.content import Content

from casewright.base.errors import DataError
from casewright.base.text import one_line
from casewright.conversations.inputs import text_of
from casewright.dataset.exchange.dialects.dialect import Row
from casewright.dataset.exchange.dialects.skills import YES
from casewright.files.project import ProjectFolder
from casewright.operations.skills.measurements import EVIDENCE, describe_rates, reading_rows, routing_tables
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

SEVERITIES = {"error": ("✗", BAD), "warning": ("!", WARN), "info": ("·", MUTED)}


@dataclass(frozen=True)
class SkillItem:
    skill: Skill
    finding: LintFinding | None = None
    suggestion: Suggestion | None = None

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


def items_in(root: Path, mined: Mapping[Path, Sequence[Row]]) -> Iterator[SkillItem]:
    for skill in find_skills(root, misnamed_too=True):
        yield SkillItem(skill)
        # The cursor could not tell two equal rows apart.
        yield from (SkillItem(skill, finding=one) for one in dict.fromkeys(lint([skill], load_config(skill.folder))))
        with suppress(DataError):  # A file that cannot be read is among the findings.
            yield from [SkillItem(skill, suggestion=one) for one in suggestions(skill, mined.get(skill.file, ()))]


def item_row(item: SkillItem, width: int) -> Content:
    label, style, text = item.cells
    return line("  ", cell(label, 14, style), cell(text, width - 16)) if text else cell(label, width, style)


def finding_blocks(project: ProjectFolder, finding: LintFinding) -> Iterator[Block]:
    yield safe(f"{finding.severity} · {project.relative(finding.file)}:{finding.line}", MUTED)
    yield from [BLANK, safe(finding.message)]
    yield from [*heading("The fix"), safe(finding.fix)] if finding.fix else ()


def suggestion_blocks(suggestion: Suggestion) -> Iterator[Block]:
    for name, text in suggestion.fields.items():
        if text:
            yield HangingIndent(safe(f"{name:14}", MUTED), safe(text))
    if category := suggestion.row.get("category"):
        yield HangingIndent(safe(f"{'it':14}", MUTED), safe(category))
    if lacks := suggestion.edited({}).lacks:
        yield safe(f"\n! It {lacks}", WARN)
    elif suggestion.unchecked:
        yield safe(f"\n! {suggestion.unchecked}", WARN)


def routing_blocks(routing: Routing) -> Iterator[Block]:
    yield from heading("Triggering", routing.run)
    yield safe(str(routing), WARN if routing.void else MUTED)
    rates, matrix, *_ = routing_tables(routing)
    yield from drawn([matrix, "", rates])
    yield from heading("Misrouted") if routing.misrouted else ()
    for case in routing.misrouted:
        label = "✗ missed" if case.expected == YES else "✗ fired"
        yield HangingIndent(safe(f"{label:10}", BAD), safe(one_line(text_of(case.input), 400)))


def runtime_blocks(runtime: Runtime) -> Iterator[Block]:
    yield from heading("Runtime", runtime.with_.run.name)
    if verdict := runtime.verdict():
        yield line(decision(verdict.decision), f"  {verdict.reason}")
    else:
        yield safe("! No verdict, since trials are void or ungraded.", WARN)
    yield from [BLANK, *drawn(describe_rates(runtime)), BLANK, safe(", ".join(EVIDENCE), MUTED)]
    for about, *marks, reading in reading_rows(runtime):
        yield HangingIndent(safe(f"{' '.join(marks)}  "), line(about, (f"  {reading}", MUTED)))
