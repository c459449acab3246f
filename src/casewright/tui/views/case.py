"""A case as every pane shows it: its title, its input and its source."""

from collections.abc import Iterator

from textual.content import Content

from casewright.base.errors import CasewrightError, explain
from casewright.conversations.conversation import Media
from casewright.conversations.inputs import is_conversation, messages_of
from casewright.dataset.case import Case, Provenance
from casewright.files.formats.documents import as_text
from casewright.sources.anchors import label
from casewright.sources.source import Sources, readable
from casewright.tui.display import ACCENT, MUTED, WARN, Block, HangingIndent, cell, dotted, line, safe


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
    yield safe(readable(section.text, origin.anchor), MUTED)
