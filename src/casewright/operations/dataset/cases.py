"""Describing a case."""

from textwrap import indent

from casewright.base.conversation import transcript
from casewright.base.formats.documents import as_text
from casewright.base.inputs import media_of, messages_of
from casewright.base.text import one_line
from casewright.dataset.case import Case
from casewright.sources.anchors import label


def describe_case(case: Case) -> str:
    tags = [f"#{tag}" for tag in case.tags]
    facts = [f"{case.id}@{case.rev}", case.status, case.class_, case.complexity, " ".join(tags)]
    fields = {
        "input": transcript(messages_of(case.input)),
        "media": "\n".join(f"{media.kind} {one_line(media.location, 200)}" for media in media_of(case.input)),
        "vars": "\n".join(f"{name} = {as_text(value)}" for name, value in case.vars.items()),
        **case.lines,
        "expected": case.expected,
        "notes": case.notes,
        "source": case.source and f"{case.source.file}: {label(case.source.anchor)}",
        "overrides": ", ".join(case.overrides),
    }
    lines = [f"  {name:<10}{indent(text, ' ' * 12).lstrip()}" for name, text in fields.items() if text]
    return "\n".join([" · ".join(filter(None, facts)), *lines])
