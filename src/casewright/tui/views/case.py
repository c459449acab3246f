"""A case as every pane shows it: its title, its input, its lines, its runs and its source."""

from collections.abc import Iterator

from textual.content import Content

from casewright.base.errors import CasewrightError, explain
from casewright.conversations.conversation import Media
from casewright.conversations.inputs import is_conversation, messages_of
from casewright.dataset.case import Case, Provenance
from casewright.files.formats.documents import as_text
from casewright.files.project import ProjectFolder
from casewright.sources.anchors import label
from casewright.sources.source import Sources, readable
from casewright.sources.typography import reflowed
from casewright.tui.display import ACCENT, MUTED, WARN, Block, HangingIndent, cell, dotted, heading, line, safe, symbol

MOST_RUNS_LISTED = 12


def case_title(case: Case) -> str:
    return dotted(case.id, case.class_, case.complexity)


def input_blocks(case: Case) -> Iterator[Block]:
    for message in messages_of(case.input):
        parts = (
            safe(f"▣ {part.kind} {part.location}", ACCENT) if isinstance(part, Media) else safe(part)
            for part in message.parts
        )
        body = Content("\n").join(parts)
        yield HangingIndent(cell(message.role, 10, MUTED), body) if is_conversation(case.input) else body
    for name, value in case.vars.items():
        yield line((f"{name} = ", MUTED), as_text(value))


def line_blocks(case: Case) -> Iterator[Block]:
    if case.lines:
        yield from heading(dotted("Rubric" if case.rubric else None, "Checks" if case.numbered_checks else None))
        yield from (HangingIndent(safe(f"{line_id:3} ", MUTED), safe(text)) for line_id, text in case.lines.items())


def outcome_blocks(project: ProjectFolder, case: Case) -> Iterator[Block]:
    # Here, so that the first screen need not wait for them.
    from casewright.operations.runs.history import comparable_runs
    from casewright.results.history.cases import CaseHistory
    from casewright.runs.results import VERDICTS

    try:
        found = CaseHistory.of(case.id, comparable_runs(project))
    except CasewrightError as error:  # A damaged run must not hide the case.
        yield from (*heading("Runs"), safe(str(error), WARN))
        return
    if found.entries:
        yield from (*heading("Runs"), safe(found.conclusion, WARN if found.failing_since else ""))
    for one in found.entries[::-1][:MOST_RUNS_LISTED]:
        changed = f"  {', '.join(one.changed)} changed" if one.changed else ""
        share = f"  {one.passed} of {one.trials} trials passed" if 0 < one.passed < one.trials else ""
        yield line(symbol(VERDICTS.get(one.outcome)), f" {one.outcome:9}", one.run, (share + changed, MUTED))


def source_title(origin: Provenance) -> str:
    return f"{origin.file}: {label(origin.anchor)}"


def source_blocks(sources: Sources, origin: Provenance) -> Iterator[Block]:
    try:
        section = sources.section(origin.file, origin.anchor)
    except CasewrightError as error:
        yield safe(f"● {explain(error)}", WARN)
        return
    if not sources.require(origin.file).has_hash(section, origin.sha256):
        yield safe("● This section has changed since the case was read from it.", WARN)
    yield safe(reflowed(origin.file, readable(section.text, origin.anchor)), MUTED)
