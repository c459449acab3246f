"""The panes. Adding one takes its module and a line here."""

import pkgutil
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from casewright.tui.pane import Pane


@dataclass(frozen=True)
class PaneEntry:
    number: int
    name: str
    target: str
    """`module:Class`, imported when the pane is first shown."""

    def load(self) -> "type[Pane]":
        found: type[Pane] = pkgutil.resolve_name(f"{__name__}.{self.target}")
        return found


PANES = (
    PaneEntry(1, "cases", "cases.pane:CasesPane"),
    PaneEntry(2, "drift", "drift.pane:DriftPane"),
    PaneEntry(3, "sample", "sample.pane:SamplePane"),
    PaneEntry(4, "runs", "runs.pane:RunsPane"),
    PaneEntry(5, "grade", "grade.pane:GradePane"),
    PaneEntry(6, "prompts", "prompts.pane:PromptsPane"),
    PaneEntry(7, "skills", "skills.pane:SkillsPane"),
    PaneEntry(8, "tasks", "tasks.pane:TasksPane"),
    PaneEntry(9, "traces", "traces.pane:TracesPane"),
)
