"""Working out which column of a table gives which field of a case."""

import re
from collections.abc import Sequence
from typing import Any

from casewright.base.errors import UsageError, choices
from casewright.base.omissions import Unread
from casewright.dataset.store.manifest import Mapping

# For each field, the names that obviously mean it, likeliest first.
USUAL_NAMES = {
    "input": "input question query prompt text messages conversation instruction utterance userinput usermessage",
    "expected": "expected expectedoutput expectedanswer ideal groundtruth gold reference target answer label output",
    "id": "id caseid testid",
    "class": "class category intent topic label",
    "complexity": "complexity",
    "tags": "tags tag",
    "rubric": "rubric rubrics criteria",
    "checks": "checks asserts",
    "notes": "notes note",
    "media": "media image audio attachment",
}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def find_column(name: str, columns: Sequence[str]) -> str | None:
    """The column with this name, or the only one that has it apart from case and punctuation."""
    alike = [name] if name in columns else [column for column in columns if _plain(column) == _plain(name)]
    return alike[0] if len(alike) == 1 else None


def _obvious(field: str, columns: Sequence[str]) -> list[str]:
    return [column for name in USUAL_NAMES[field].split() if (column := find_column(name, columns))]


def guess_mapping(columns: Sequence[str], given: Mapping) -> Mapping:
    """Fill in what `given` leaves open. An empty name there means that no column gives the field."""
    chosen: dict[str, Any] = given.to_json()
    named = [name for field in USUAL_NAMES if (name := chosen.get(field))] + list(given.vars)
    free = [column for column in columns if column not in {find_column(name, columns) for name in named}]
    for field in USUAL_NAMES:
        candidates = _obvious(field, free)
        is_toss_up = field == "input" and len(candidates) > 1 and _plain(candidates[0]) != "input"
        if field not in chosen and candidates and not is_toss_up:
            chosen[field] = candidates[0]
    if not given.vars and "vars" in free:
        chosen["vars"] = ["vars"]
    return Mapping.model_validate(chosen)


def resolve_mapping(mapping: Mapping, columns: Sequence[str], file: str) -> Mapping:
    """The mapping with each column spelt as the file spells it."""

    def spelt(name: str) -> str:
        if column := find_column(name, columns):
            return column
        raise UsageError(f"has no column {name!r}", place=file, remedy=choices(name, columns))

    if not mapping.input:
        cause = f"cannot tell which column is the input; its columns are {', '.join(map(repr, columns))}"
        raise UsageError(cause, place=file, remedy="Name it with --input COLUMN.")
    chosen = mapping.to_json()
    chosen |= {field: spelt(chosen[field]) for field in USUAL_NAMES if chosen.get(field)}
    return Mapping.model_validate(chosen | {"vars": [spelt(name) for name in mapping.vars]})


def unread_column(column: str, mapping: Mapping) -> Unread:
    """The nearest name is one that would have filled a field that no column gives."""
    given = mapping.to_json()
    return Unread.key(
        column, (name for field in USUAL_NAMES if field not in given for name in USUAL_NAMES[field].split())
    )


def unused_columns(mapping: Mapping, columns: Sequence[str]) -> list[str]:
    used = [*(mapping.to_json().get(field) for field in USUAL_NAMES), *mapping.vars]
    return [column for column in columns if column not in used]
