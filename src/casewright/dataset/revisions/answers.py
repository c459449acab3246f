"""Checks that an import made from a case's expected answer, and how they follow that answer."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from casewright.base.errors import DataError
from casewright.dataset.case import Case
from casewright.dataset.exchange.reader import check_from
from casewright.dataset.store import manifest
from casewright.files.formats.documents import as_text, parse_json

WrittenCheck = dict[str, Any]
"""A check as JSON."""


def copies_of_answer(versions: Sequence[Case], imports: Mapping[str, manifest.ColumnMapping]) -> list[WrittenCheck]:
    """The checks, in any version of a case, that hold a copy of its answer because an import put it there."""
    return [
        check
        for case in versions
        if case.expected and case.source and case.source.imported
        for check in _copies(case, imports.get(case.source.file))
    ]


def _copies(case: Case, mapping: manifest.ColumnMapping | None) -> Iterator[WrittenCheck]:
    kind, dialect = (mapping.check, mapping.dialect) if mapping else ("contains", None)
    for check in (one.to_json() for one in case.checks):
        match check:
            case {"type": "one_of", "values": [first, *_]} if dialect == "inspect" and first == case.expected:
                yield check
            case {"schema": {"const": value}} if dialect == "pydantic-evals" and as_text(value) == case.expected:
                yield check
            case {"value": value} if check == {"type": kind, "value": value} and as_text(value) == case.expected:
                yield check


def following(check: WrittenCheck, expected: str | None) -> WrittenCheck:
    """One of those checks, as an import would make it from this answer."""
    if check["type"] == "one_of":
        return check | {"values": list(dict.fromkeys(filter(None, [expected, *check["values"][1:]])))}
    if check["type"] == "json_schema":
        with suppress(DataError):
            return check | {"schema": {"const": parse_json(expected or "", "expected")}}
        return check_from("equals", expected)
    return check_from(check["type"], expected)
