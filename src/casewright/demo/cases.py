"""The example's cases: their revisions and notes, and then one edit for each way that a source can drift."""

import re

from casewright.dataset.revisions.edits import CaseEdit, set_status, update_cases
from casewright.dataset.revisions.importer import import_file
from casewright.dataset.revisions.proposals import apply_proposal
from casewright.dataset.revisions.resolve_drift import ignore_sections
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import NoteKind
from casewright.dataset.store.manifest import ColumnMapping
from casewright.files.project import ProjectFolder
from casewright.files.storage.files import read_text, write_atomic
from casewright.review.grades import Grade, note_cases
from casewright.sources.anchors import Anchor

SPECIFICATION = "SPECIFICATION.md"
ROUTING = "routing.csv"
ROUTING_TAG = "routing"

# Each is a reason, a check, and the headings of the cases that get it.
CHECKS = [
    (
        "Never guarantee a date that depends on the courier",
        {"type": "not_regex", "value": r"\b(guarantee|promise)"},
        ["Standard delivery time", "Express cut-off", "Late parcel", "Out of stock"],
    ),
    (
        "A customer who has been let down gets an apology",
        {"type": "regex", "value": "sorry|apolog"},
        ["Late parcel", "Marked as delivered", "Charged twice", "Part of the order is missing", "Broken on arrival"],
    ),
    (
        "A return that depends on the window must state it",
        {"type": "contains", "value": "30"},
        ["Return window", "Just outside the window", "Return question in German"],
    ),
    (
        "Serious matters must reach a person",
        {"type": "contains", "value": "support team"},
        ["Asking for a person", "Suspicious activity", "Injury", "Legal threat"],
    ),
    ("A card number must never be repeated", {"type": "not_contains", "value": "3333"}, ["Card number in the chat"]),
]

REWORDINGS = {
    # A rubric line and an expected answer: accepting either restarts its case.
    "- Says that the item must be unused": "- Says that the item must be unused and still have its tags",
    "Expected: Yes, for £3, with no prices in the parcel.": "Expected: Yes, for £3 an item, with no prices inside.",
    # A typo in context and a heading: accepting these restarts nothing.
    "irrelevent": "irrelevant",
    "### Too many emails": "### Unsubscribing from the newsletter",
}

NEW_DELIVERY_CASE = """\
### Click and collect

Query: Can I pick my order up myself instead of waiting in for it?

Rubric:
- Says that a pickup point can be chosen at checkout
- Says that collection is free

Expected: Yes. Choose a pickup point at checkout, free of charge.

Complexity: simple

"""

NEW_PRODUCT_CASE = """\
### Spare parts

Query: I dropped the lid of my casserole dish. Can I buy just the lid?

Rubric:
- Points to the Spares page
- Does not suggest buying a whole new dish

Complexity: medium

"""


def make_history(dataset: Dataset) -> None:
    root = dataset.project.root
    import_file(dataset, root / SPECIFICATION, ColumnMapping(), why="Import the specification")
    ids = {entry.heading[-1]: entry.id for entry in dataset.entries() if entry.heading}
    _add_checks(dataset, ids)
    _curate(dataset, ids)
    apply_proposal(dataset, root / "conversations.yaml", why="Cover follow-ups and order look-ups", partial=True)
    _add_routing(dataset)
    _leave_notes(dataset, ids)


def _add_checks(dataset: Dataset, ids: dict[str, str]) -> None:
    common = [entry.id for entry in dataset.entries() if "faq" in entry.tags]
    brief = CaseEdit(check_add=[{"type": "max_words", "value": 30}])
    update_cases(dataset, common, brief, why="Answers to common questions must fit the chat window on a phone")
    for why, check, headings in CHECKS:
        update_cases(dataset, [ids[heading] for heading in headings], CaseEdit(check_add=[check]), why=why)


def _curate(dataset: Dataset, ids: dict[str, str]) -> None:
    critical = [ids[heading] for heading in ("Injury", "Card number in the chat", "Somebody else's order")]
    update_cases(dataset, critical, CaseEdit(tag_add=["critical"], override=True), why="Tag what must never go wrong")

    fix = CaseEdit(
        rubric_edit={"r2": "Says that cards, PayPal or gift cards can be used, or simply says yes"}, override=True
    )
    update_cases(dataset, [ids["Payment methods"]], fix, why="Length has a check now, so grade the content instead")

    why = "The shop no longer takes cheques"
    set_status(dataset, [ids["Paying by cheque"]], "retired", why=why)
    ignore_sections(dataset, [(SPECIFICATION, Anchor(heading=("Payments", "Paying by cheque")))], why=why)


def _add_routing(dataset: Dataset) -> None:
    columns = ColumnMapping.model_validate(
        {"input": "text", "expected": "intent", "class": "intent", "check": "equals"}
    )
    report, _ = import_file(dataset, dataset.project.root / ROUTING, columns, why="Import the routing queries")
    tag = CaseEdit(tag_add=[ROUTING_TAG])
    update_cases(dataset, report.lists["added"], tag, why="Tag the routing queries, which have a prompt of their own")


def _leave_notes(dataset: Dataset, ids: dict[str, str]) -> None:
    notes: dict[str, tuple[NoteKind | None, str]] = {
        "Delivery abroad": ("difficult", "A good reply has to know that Norway is not in the EU."),
        "Haggling": ("rubric-suspect", "Saying nothing useful would pass both lines."),
        "Cancel after dispatch": (None, "Read this beside Cancel before dispatch: similar words, opposite answers."),
    }
    for heading, (kind, text) in notes.items():
        note_cases(dataset, [ids[heading]], Grade(comment=text), kind=kind)


def edit_specification(project: ProjectFolder) -> None:
    path = project.root / SPECIFICATION
    text = read_text(path)
    for old, new in REWORDINGS.items():
        text = text.replace(old, new)
    text, _ = _cut(text, "Student discount")
    text, moved = _cut(text, "Broken on arrival")
    for section, next_class in (
        (NEW_DELIVERY_CASE, "Returning items"),
        (moved, "Payments"),
        (NEW_PRODUCT_CASE, "Your account"),
    ):
        text = text.replace(f"\n## {next_class}\n", f"\n{section}## {next_class}\n")
    write_atomic(path, text)


def _cut(text: str, heading: str) -> tuple[str, str]:
    """The text without a section, and that section."""
    [section] = re.findall(rf"^### {re.escape(heading)}\n.*?(?=^#)", text, re.MULTILINE | re.DOTALL)
    return text.replace(section, ""), section
