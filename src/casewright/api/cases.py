"""Cases that a program gives as dictionaries or as a data frame, with functions as their checks."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from casewright.base.errors import DataError, UsageError
from casewright.base.omissions import is_slip
from casewright.checks.given import GivenCheck
from casewright.dataset.case import Case
from casewright.dataset.content import Content, media_hashes, standalone_case
from casewright.dataset.dialogue import DIALOGUE_FIELDS
from casewright.dataset.exchange.rows import derive_id, guess_mapping, id_from_cell, read_row, unused_columns
from casewright.dataset.store.manifest import ColumnMapping
from casewright.engine.plans.cases import GRADED_BY
from casewright.files.formats.models import validated
from casewright.files.formats.storable import json_of
from casewright.files.project import ProjectFolder
from casewright.programs.functions import Function

AnyCheck = Function | Mapping[str, Any] | str
"""A function, a check as a case's file has it, or just its type."""


def items_in(cases: Any) -> list[Any]:
    """A frame is known by its methods, so that neither pandas nor Polars is imported."""
    if hasattr(cases, "to_dicts"):
        return list(cases.to_dicts())
    if hasattr(cases, "columns") and hasattr(cases, "convert_dtypes"):
        named = cases.reset_index() if cases.index.name == "id" and "id" not in cases.columns else cases.copy()
        # One gap turns a column of whole numbers into floats, and no reply of 4 equals 4.0.
        for column in named.columns[named.isna().any()]:
            named[column] = named[column].convert_dtypes()
        return list(named.to_dict("records"))
    if isinstance(cases, str | Mapping | Case) or not isinstance(cases, Iterable):
        remedy = "Give a list of cases, of ids or of dictionaries, or a data frame."
        raise UsageError(f"a {type(cases).__name__} is not a list of cases", remedy=remedy)
    return list(cases)


class Checks:
    """Reads each function once, however many cases have it."""

    def __init__(self, wrap: Callable[[Function], Function] = lambda function: function) -> None:
        self._wrap = wrap
        self._read: dict[int, tuple[Function, GivenCheck]] = {}

    def of(self, given: Any) -> list[Any]:
        listed = [] if given is None else given if isinstance(given, list | tuple) else [given]
        return [self._one(one) for one in listed]

    def _one(self, given: Any) -> Any:
        if not callable(given):
            return {"type": given} if isinstance(given, str) else given
        if id(given) not in self._read:
            self._read[id(given)] = given, GivenCheck.of(given).replace(call=self._wrap(given))
        return self._read[id(given)][1]


def with_checks(case: Case, checks: Sequence[Any]) -> Case:
    if not checks:
        return case
    fields = {"input": case.input, "expected": case.expected, "checks": checks}
    return case.replace(checks=case.checks + validated(Content.model_validate, fields, case.id).checks)


def cases_from(
    rows: Sequence[Mapping[Any, Any]], shared: Sequence[Any], checks: Checks, project: ProjectFolder
) -> list[Case]:
    """Keys are read as an import reads columns, and any other is a variable."""
    columns = list(dict.fromkeys(str(key) for row in rows for key in row if key not in DIALOGUE_FIELDS))
    mapping = guess_mapping(columns, ColumnMapping())
    others = unused_columns(mapping, columns)
    if rows and not mapping.input:
        cause = f"cannot tell which key is the input; they have {', '.join(map(repr, columns)) or 'none'}"
        raise UsageError(cause, place="the cases", remedy='Name it "input".')
    for key, meant in ((key, name) for key in others for name in GRADED_BY if is_slip(key, name)):
        if not getattr(mapping, meant):
            raise UsageError(f'"{key}" is not known. Did you mean "{meant}"?', place="the cases", remedy="Rename it.")
    cases, repeats = dict[str, Case](), Counter[str]()
    for number, row in enumerate(rows, 1):
        fields = _fields(row, mapping, others, checks, place := f"case {number}")
        fields["checks"] += shared
        if fields.get("expected") and not (fields["checks"] or fields.get("rubric") or fields.get("turns")):
            fields["checks"] = [{"type": "equals"}]
        written = fields.pop("id", None)
        case = standalone_case("unnamed", fields, place)
        repeats[derived := derive_id(fields)] += 1
        unique = derived if repeats[derived] == 1 else f"{derived}-{repeats[derived]}"
        case_id = id_from_cell(written) if written else unique
        if case_id in cases:
            raise DataError(f"has the id {case_id}, as an earlier case does", place=place, remedy="Give each its own.")
        cases[case_id] = case.replace(id=case_id, media=media_hashes(case.input, project))
    return list(cases.values())


def _fields(
    row: Mapping[Any, Any], mapping: ColumnMapping, others: Sequence[str], checks: Checks, place: str
) -> dict[str, Any]:
    given = {str(key): value for key, value in row.items() if not _is_missing(value)}
    written = given.get(mapping.checks or "")
    is_json = isinstance(written, str) and written.lstrip().startswith(("[", "{"))
    own = [] if is_json else checks.of(given.pop(mapping.checks or "", None))
    cells = {key: _plain(value, key, place) for key, value in given.items()}
    try:
        fields = read_row(cells, mapping)
    except DataError as error:
        raise DataError(error.cause, place=place, remedy=error.remedy) from None
    if not fields["input"]:
        raise DataError(f"has no {mapping.input}", place=place, remedy="Fill it in, or leave the case out.")
    if not isinstance(variables := fields.get("vars") or {}, dict):
        raise DataError("vars: should be an object with named keys", place=place, remedy="Correct it.")
    fields |= {key: cells[key] for key in DIALOGUE_FIELDS if key in cells}
    variables = {key: cells[key] for key in others if key in cells} | variables
    return fields | {"vars": variables, "checks": fields.get("checks") or own}


def _is_missing(value: object) -> bool:
    is_nan = isinstance(value, float) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def _plain(value: object, key: str, place: str) -> Any:
    try:
        return json_of(value, fallback=lambda one: one.tolist())
    except (AttributeError, TypeError, ValueError):
        cause = f"{key}: a {type(value).__name__} cannot be stored as JSON"
        raise DataError(cause, place=place, remedy="Convert it, or leave that key out.") from None
