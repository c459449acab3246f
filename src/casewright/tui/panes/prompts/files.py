"""The project's prompts and skills, and what is known of each one's coverage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from casewright.base.text import counted, one_line
from casewright.dataset.store.index import Entry
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import read_text
from casewright.mutation.coverage.report import Coverage, Covered
from casewright.mutation.coverage.stored import stored_coverage
from casewright.mutation.prompt_files import prompts_in_use
from casewright.sources.instructions import split
from casewright.tui.panes.prompts.gutter import Marked


@dataclass(frozen=True)
class PromptFile:
    name: str
    text: str
    marked: Sequence[Marked]
    coverage: Coverage | None
    flags: Mapping[str, Any]
    """Those to measure it with."""
    inputs: Mapping[str, str]
    """Of the dataset's active cases, by id."""

    @classmethod
    def read(cls, project: ProjectFolder, name: str, entries: Sequence[Entry]) -> "PromptFile":
        active = {one.id: one for one in entries if one.status == "active"}
        inputs = {one.id: one.asked for one in active.values()}
        if not (found := stored_coverage(project, project.root / name)):
            text = read_text(project.root / name)
            flags = flags_for(project, name)
            return cls(name, text, [Marked(one, "not measured") for one in split(text)], None, flags, inputs)
        measured = found.measurement.fingerprints
        now = {one.id: one.fingerprint if one.id in active else None for one in entries}
        changed = {case for case, fingerprint in measured.items() if now.get(case, fingerprint) != fingerprint}
        new = [
            one_line(one.instruction or "") for one in active.values() if one.file == name and one.id not in measured
        ]
        marked = [_marked(one, changed, new) for one in found.instructions]
        return cls(name, found.text, marked, found, found.flags, inputs)


def flags_for(project: ProjectFolder, name: str) -> Mapping[str, Any]:
    """Those that a prompt was last measured with, or else run with."""
    if (project.root / name).is_file() and (found := stored_coverage(project, project.root / name)):
        return found.flags
    return next((flags for file, flags in prompts_in_use(project) if file == name), {})


def _marked(one: Covered, changed: set[str], new: Sequence[str]) -> Marked:
    """`new` has the instruction of each case that was written for one since the measurement."""
    if one.is_outdated:
        return Marked(one.instruction, "outdated", remark="It was written or reworded after the measurement.")
    if one.state == "guarded" and changed.issuperset(one.cases):
        return Marked(one.instruction, "outdated", remark="The cases that guarded it have been changed or retired.")
    if one.state != "guarded" and not one.untried and (count := new.count(one_line(one.instruction.text))):
        return Marked(one.instruction, "outdated", remark=f"It has {counted(count, 'new case')} since the measurement.")
    remark = f"{one.remark[:1].upper()}{one.remark[1:]}." if one.remark else ""
    if one.opposite:
        remark += f" The opposite that was tried: {one.opposite.text}"
    cases = [case for case in one.cases if case not in changed]
    return Marked(one.instruction, one.state, cases, remark, one.is_backed_up)
