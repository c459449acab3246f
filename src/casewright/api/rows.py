"""Flat rows, from which pandas or Polars makes a frame."""

from collections.abc import Mapping, Sequence
from typing import Any

from casewright.conversations.inputs import asked_in
from casewright.dataset.case import Case
from casewright.files.formats.documents import as_text
from casewright.results.figures.confusion import expected_of

Row = dict[str, Any]


def case_columns(case: Case) -> Row:
    row = {"case": case.id, "class": case.class_, "input": asked_in(case.input), "expected": expected_of(case) or None}
    variables = {name: as_text(one) if isinstance(one, list | dict) else one for name, one in case.vars.items()}
    return row | {"tags": ", ".join(case.tags)} | prefixed("var_", variables)


def prefixed(prefix: str, values: Mapping[str, Any]) -> Row:
    return {prefix + name: value for name, value in values.items()}


def joined(rows: Sequence[Row], metrics: Sequence[Mapping[str, Any]]) -> list[Row]:
    """Every row gets every key. A metric keeps its own name, unless that is a column's already."""
    columns = dict.fromkeys(key for row in rows for key in row)
    keys: dict[str, str] = {}
    for name in sorted({name for own in metrics for name in own}):
        keys[name] = name
        while keys[name] in columns:
            keys[name] = f"metric_{keys[name]}"
        columns[keys[name]] = None
    return [
        columns | row | {keys[name]: value for name, value in own.items()}
        for row, own in zip(rows, metrics, strict=True)
    ]
