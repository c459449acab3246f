"""The parts of a case, as every pane shows them."""

from collections.abc import Iterator

from textual.content import Content

from casewright.base.conversation import Media
from casewright.base.formats.documents import as_text
from casewright.base.inputs import is_conversation, messages_of
from casewright.dataset.case import Case
from casewright.tui.display import ACCENT, MUTED, Block, Hanging, cell, dotted, line, safe


def case_title(case: Case) -> str:
    return dotted(case.id, case.class_, case.complexity)


def input_blocks(case: Case) -> Iterator[Block]:
    for message in messages_of(case.input):
        parts = (
            safe(f"▣ {part.kind} {part.location}", ACCENT) if isinstance(part, Media) else safe(part)
            for part in message.parts
        )
        body = Content("\n").join(parts)
        yield Hanging(cell(message.role, 10, MUTED), body) if is_conversation(case.input) else body
    for name, value in case.vars.items():
        yield line((f"{name} = ", MUTED), as_text(value))
