"""Which column gives which field of a case, and one row or record read as those fields."""

import mimetypes
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from casewright.base.errors import DataError, UsageError, choices
from casewright.base.omissions import Unread
from casewright.base.text import slug
from casewright.conversations.inputs import is_conversation, text_of
from casewright.dataset.case import is_valid_id
from casewright.dataset.store.manifest import ColumnMapping
from casewright.files.formats.documents import as_text, digest, parse_json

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


def id_from_cell(cell: str) -> str:
    return cell if is_valid_id(cell) else f"{slug(cell, 60) or 'case'}-{digest(cell)[:6]}"


def derive_id(fields: dict[str, Any], title: str = "", *salt: object) -> str:
    """`class-first-words-hash`. `salt` tells apart cases that ask the same thing."""
    words = [slug(fields.get("class") or "", 24), slug(title or text_of(fields["input"]), 32)]
    suffix = digest([fields["input"], fields.get("vars") or {}, *salt])[:6]
    return f"{'-'.join(filter(None, words)) or 'case'}-{suffix}"


_BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+")
_BLANK_EDGES = re.compile(r"\A\s*\n|\s+\Z")


def read_row(row: Any, mapping: ColumnMapping) -> dict[str, Any]:
    """Every field that the mapping gives, None where the cell is empty."""
    cells = row if isinstance(row, dict) else {"input": row}

    def cell(column: str) -> Any:
        return cells[column] if column in cells else cells.get(find_column(column, list(cells)) or "")

    fields = {
        name: None if (value := cell(column)) is None else read(value)
        for name, read in _READERS.items()
        if (column := mapping.class_ if name == "class" else getattr(mapping, name))
    }
    if mapping.vars == ("vars",) and isinstance(given := _unpacked(cell("vars"), "{"), dict | None):
        fields["vars"] = given
    elif mapping.vars:
        fields["vars"] = {column: "" if cell(column) is None else cell(column) for column in mapping.vars}
    if mapping.media and (paths := _items(cell(mapping.media) or "", r"\n")):
        fields["input"] = _with_media(fields["input"], [media_part(as_text(path).strip()) for path in paths])
    return fields


def _text(value: Any) -> str:
    """Without the stray space around a cell, but with the indentation of a block of code."""
    text = _BLANK_EDGES.sub("", as_text(value))
    return text if "\n" in text else text.lstrip()


def _input(value: Any) -> Any:
    if is_conversation(messages := _unpacked(value, "[")):
        return messages
    return value if isinstance(value, list) else _text(value)


def _unpacked(value: Any, opening: str) -> Any:
    """The JSON in a cell that starts in this way; any other cell as it is."""
    if isinstance(value, str) and value.lstrip().startswith(opening):
        with suppress(DataError):
            return parse_json(value, "")
    return value


def _items(value: Any, separator: str) -> list[Any]:
    """A list as it is, a JSON list in a cell, or text cut at the separator."""
    if isinstance(value := _unpacked(value, '["'), list):
        return value
    return [item for item in re.split(separator, as_text(value)) if item.strip()]


def _rubric(value: Any) -> list[Any]:
    lines = _items(value, r"\n")
    if isinstance(value, str) and all(isinstance(line, str) and _BULLET.match(line) for line in lines):
        return [_BULLET.sub("", line, count=1) for line in lines]
    return lines


def _checks(value: Any) -> Any:
    try:
        checks = parse_json(value, "checks") if isinstance(value, str) else value
    except DataError as error:
        raise DataError(f"checks: {error.cause}", remedy=error.remedy) from None
    return checks if isinstance(checks, list) else [checks]


def media_part(location: str) -> dict[str, str]:
    family = (mimetypes.guess_type(location)[0] or "").partition("/")[0]
    return {family if family in ("image", "audio", "video") else "file": location}


def _with_media(value: Any, media: list[dict[str, str]]) -> list[Any]:
    if is_conversation(value) and isinstance(last := value[-1], dict):
        return [*value[:-1], last | {"content": _with_media(last.get("content"), media)}]
    return [*(value if isinstance(value, list) else [value] if value else []), *media]


_READERS: dict[str, Callable[[Any], Any]] = {
    "id": _text,
    "class": _text,
    "complexity": lambda value: _text(value).lower(),
    "tags": lambda value: _items(value, r"[,;|\n]"),
    "input": _input,
    "rubric": _rubric,
    "checks": _checks,
    "expected": _text,
    "notes": _text,
}


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def find_column(name: str, columns: Sequence[str]) -> str | None:
    """The column with this name, or the only one that has it apart from case and punctuation."""
    alike = [name] if name in columns else [column for column in columns if plain_name(column) == plain_name(name)]
    return alike[0] if len(alike) == 1 else None


def _obvious(field: str, columns: Sequence[str]) -> list[str]:
    return [column for name in USUAL_NAMES[field].split() if (column := find_column(name, columns))]


def guess_mapping(columns: Sequence[str], given: ColumnMapping) -> ColumnMapping:
    """Fill in what `given` leaves open. An empty name there means that no column gives the field."""
    chosen: dict[str, Any] = given.to_json()
    named = [name for field in USUAL_NAMES if (name := chosen.get(field))] + list(given.vars)
    named += given.choices or ()
    free = [column for column in columns if column not in {find_column(name, columns) for name in named}]
    for field in USUAL_NAMES:
        candidates = _obvious(field, free)
        is_toss_up = field == "input" and len(candidates) > 1 and plain_name(candidates[0]) != "input"
        if field not in chosen and candidates and not is_toss_up:
            chosen[field] = candidates[0]
    if not given.vars and "vars" in free:
        chosen["vars"] = ["vars"]
    return ColumnMapping.model_validate(chosen)


def resolve_mapping(mapping: ColumnMapping, columns: Sequence[str], file: str) -> ColumnMapping:
    """The mapping with each column spelt as the file spells it."""

    def spelt(name: str) -> str:
        if column := find_column(name, columns):
            return column
        raise UsageError(f"has no column {name!r}", place=file, remedy=choices(name, columns))

    if not mapping.input:
        cause = f"cannot tell which column is the input; its columns are {', '.join(map(repr, columns))}"
        raise UsageError(cause, place=file, remedy="Name it with --input COLUMN.")
    chosen = mapping.to_json()
    chosen |= {field: spelt(chosen[field]) for field in (*USUAL_NAMES, "turns", "passage") if chosen.get(field)}
    if mapping.choices:
        chosen["choices"] = [spelt(name) for name in mapping.choices]
    return ColumnMapping.model_validate(chosen | {"vars": [spelt(name) for name in mapping.vars]})


def unread_column(column: str, mapping: ColumnMapping) -> Unread:
    """The nearest name is one that would have filled a field that no column gives."""
    given = mapping.to_json()
    return Unread.key(
        column, (name for field in USUAL_NAMES if field not in given for name in USUAL_NAMES[field].split())
    )


def unused_columns(mapping: ColumnMapping, columns: Sequence[str]) -> list[str]:
    used = [*map(mapping.to_json().get, (*USUAL_NAMES, "turns", "passage")), *mapping.vars, *(mapping.choices or ())]
    return [column for column in columns if column not in used]
