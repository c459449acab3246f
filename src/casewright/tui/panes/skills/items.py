"""Skills as rows, each followed by its findings and by what there is to review."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from textual.content import Content

from casewright.base.errors import DataError
from casewright.dataset.exchange.dialects.dialect import Row
from casewright.skills.config import load_config
from casewright.skills.lint import LintFinding, lint
from casewright.skills.skill import Skill, find_skills
from casewright.skills.suggestions import Suggestion, suggestions
from casewright.tui.display import ACCENT, BAD, GOOD, MUTED, WARN, cell, line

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
