"""Edits made to the example's specification after its import, one for each way that a source can drift."""

import re

from casewright.base.project import ProjectFolder
from casewright.base.storage.files import read_text, write_atomic
from casewright.demo.history import SPECIFICATION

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
