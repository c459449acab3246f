"""Looking at cases: listed, whole, in their history, and where they override their sources."""

from collections.abc import Iterator
from textwrap import indent
from typing import Annotated

from casewright.base.flags import Flag
from casewright.base.text import one_line
from casewright.conversations.conversation import transcript
from casewright.conversations.inputs import media_of, messages_of
from casewright.dataset.case import Case
from casewright.dataset.content import content_of
from casewright.dataset.dialogue import described
from casewright.dataset.samples.filters import Filters, select
from casewright.dataset.store.history import Change, LogRow
from casewright.dataset.store.index import Entry
from casewright.files.formats.documents import as_text
from casewright.operations.answers import Answer, Passage, Table
from casewright.operations.arguments import CaseId
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.selection import SampleName, named
from casewright.sources.anchors import label

CaseReference = Annotated[CaseId, Flag(metavar="ID[@REV]")]

MAX_RESUME_HINTS = 5


@operation("dataset ls")
def ls(here: Context, *, filters: Filters = Filters()) -> Answer[list[Entry]]:
    """List cases, in id order."""
    dataset = here.dataset
    entries = dataset.read(lambda: select(dataset, filters)).entries
    rows = ([one.id, one.rev, one.class_, one.complexity, one.verdict, _marked_input(one)] for one in entries)
    text = Table(["id", "rev", "class", "complexity", "verdict", "input"], rows) if entries else "No case matches."
    return Answer(entries, lambda: [dataset.case_of(entry).to_json() for entry in entries], [text])


def _marked_input(entry: Entry) -> str:
    mark = "(retired) " if entry.status == "retired" else "(held back) " if entry.held_back else ""
    return mark + one_line(entry.asked[:400], 60)


@operation("dataset show")
def show(here: Context, *references: CaseReference, sample: SampleName = None) -> Answer[list[Case]]:
    """Show whole cases, as they are or as they were at a revision."""
    dataset = here.dataset
    dataset.read(dataset.manifest)
    cases = dataset.read(lambda: list(map(dataset.version, named(here, references, sample))))
    return Answer(cases, [case.to_json() for case in cases], ["\n\n".join(map(describe_case, cases))])


def describe_case(case: Case) -> str:
    tags = [f"#{tag}" for tag in case.tags]
    facts = [f"{case.id}@{case.rev}", case.status, case.class_, case.complexity, " ".join(tags)]
    fields = {
        "input": transcript(messages_of(case.input)),
        "media": "\n".join(f"{media.kind} {one_line(media.location, 200)}" for media in media_of(case.input)),
        "vars": "\n".join(f"{name} = {as_text(value)}" for name, value in case.vars.items()),
        **described(case.dialogue),
        **case.lines,
        "expected": case.expected,
        "notes": case.notes,
        "source": case.source and f"{case.source.file}: {label(case.source.anchor)}",
        "overrides": ", ".join(case.overrides),
    }
    lines = [f"  {name:<10}{indent(text, ' ' * 12).lstrip()}" for name, text in fields.items() if text]
    return "\n".join([" · ".join(filter(None, facts)), *lines])


@operation("dataset log")
def log(here: Context, *ids: CaseId, sample: SampleName = None) -> Answer[None]:
    """Every change and note, with who made it."""
    dataset = here.dataset

    def look() -> list[tuple[str, LogRow]]:
        dataset.manifest()
        asked = dict.fromkeys(named(here, ids, sample) if sample else ids)
        chosen = [dataset.case(case_id).id for case_id in asked] or dataset.ids()
        return [(case_id, row) for case_id in chosen for row in dataset.history(case_id).rows]

    def text() -> Iterator[Passage]:
        yield from (_describe_row(case_id, row) for case_id, row in rows)
        hints = dict.fromkeys(row.by.resume_hint(here.project.root) for _, row in reversed(rows) if row.by.session)
        yield from [f"resume: {hint}" for hint in hints if hint][:MAX_RESUME_HINTS]

    rows = sorted(dataset.read(look), key=lambda pair: (pair[1].at, pair[0]))
    data = [
        {"id": case_id} | {key: value for key, value in row.to_json().items() if key != "case"} for case_id, row in rows
    ]
    return Answer(None, data, text())


def _describe_row(case_id: str, row: LogRow) -> str:
    from casewright.operations.dataset.revisions import describe_change  # It imports all that revises cases.

    if isinstance(row, Change):
        what, details = f"@{row.rev} {row.op}: {one_line(row.why)}", list(map(describe_change, row.changes))
        if row.was and not details:
            details = ["A merge kept what was here. With --json, `was` has the case as its branch had it."]
    else:
        marks = [f"{line}={mark}" for line, mark in (row.rubric | row.checks).items() if line not in row.kept]
        words = [
            "taken back" if row.withdraws else row.kind,
            row.verdict,
            *marks,
            *row.modes,
            row.run and f"in {row.run}",
        ]
        what, details = f"@{row.case_rev} note: {' '.join(filter(None, words))}", row.text.splitlines()
    by = f"  ({row.by})" if str(row.by) else ""
    return "\n    ".join([f"{row.at[:16].replace('T', ' ')}  {case_id}{what}{by}", *details])


@operation("dataset overrides")
def overrides(here: Context) -> Answer[None]:
    """List the fields that are kept in place of what their source says."""
    cases = map(here.dataset.case_of, ls(here, filters=Filters(overridden=True)).value)
    held = [
        {"id": case.id, "field": name, "value": content_of(case).get(name)} for case in cases for name in case.overrides
    ]
    rows = [[one["id"], one["field"], one_line(as_text(one["value"]), 70)] for one in held]
    return Answer(None, held, [Table(["id", "field", "value"], rows) if held else "No case has an override."])
