"""What is under the cursor, as the first answers of an operation's form."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from casewright.dataset.store.index import Entry
from casewright.operations.catalog import Operation
from casewright.operations.parameters import Parameter
from casewright.traces.modes.summary import Mode
from casewright.traces.reading.trace import Trace
from casewright.tui.pane import Pane
from casewright.tui.panes.drift.items import DriftItem
from casewright.tui.panes.grade.pane import GradePane
from casewright.tui.panes.prompts.tuning import TuningView
from casewright.tui.panes.runs.folds import ListedRun
from casewright.tui.panes.runs.trials import TrialsView
from casewright.tui.panes.skills.views import SkillItem
from casewright.tui.panes.tasks.views import ListedTask
from casewright.tui.session import Session
from casewright.tui.widgets.row_list import RowList

OF_A_TRIAL = ("case", "trial")


def from_selection(session: Session, operation: Operation) -> dict[str, Any]:
    """Each kind of name goes to the first parameter that takes it. Marked rows come before the cursor's."""
    focused = session.app.screen_stack[0].focused
    pane = next((one for one in focused.ancestors_with_self if isinstance(one, Pane)), None) if focused else None
    if pane is None:
        return {}
    rows = pane.home.chosen if isinstance(pane.home, RowList) and pane.home.rows else []
    names = defaultdict[str, list[str]](list)
    for kind, name in dict.fromkeys([*_shown_by(pane), *(pair for row in rows for pair in _named_by(session, row))]):
        names[kind].append(name)
    given: dict[str, Any] = {}
    is_trial = "runs" in names
    for parameter in operation.parameters.values():
        is_subject = parameter.is_positional or parameter.is_required or (is_trial and parameter.name in OF_A_TRIAL)
        if is_subject and (found := names.pop(_kind_of(operation, parameter), None)):
            given[parameter.name] = found[0] if parameter.shape == "one" else found
    return given


def _kind_of(operation: Operation, parameter: Parameter) -> str:
    """What the project offers for it, or else the topic and the parameter's word."""
    if parameter.name == "trial":
        return "trial"
    return parameter.flag.offers or f"{operation.name.partition(' ')[0]} {parameter.name.removesuffix('s')}"


def _shown_by(pane: Pane) -> Iterator[tuple[str, str]]:
    match pane:
        case GradePane(grading=grading) if grading and grading.queue:
            yield from (("runs", grading.run.name), ("cases", grading.current.case.id))
            yield "trial", str(grading.current.trial)
        case TrialsView() if (entry := pane.list.current) and entry.row:
            cells = entry.row.cells if pane.list.arm is None else [entry.row.cells[pane.list.arm]]
            yield from (("runs", cell.column.run.name) for cell in cells if cell)
            yield "cases", entry.row.case.id
            yield from (("trial", str(cell.result.trial)) for cell in cells if cell)
        case TuningView() if pane.list.rows:
            yield "prompt folder", str(pane.session.project.relative(pane.workdir.folder))


def _named_by(session: Session, row: object) -> Iterator[tuple[str, str]]:
    match row:
        case Entry():
            yield "cases", row.id
        case DriftItem():
            yield ("cases", row.name) if row.relocation else ("dataset file", row.file)
        case ListedRun():
            yield "runs", (row.inner and row.grid) or row.run.name
            yield from [("grids", row.grid)] if row.grid else ()
        case Trace():
            yield from (("runs", row.run.name), ("traces trace", row.name))
        case Mode():
            yield "traces mode", row.name
        case SkillItem():
            yield "skill skill", session.project.relative(row.skill.file.parent)
        case ListedTask():
            yield "task suite", row.suite.name
            yield from [("task task", row.task.name)] if row.task else ()
