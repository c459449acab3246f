"""The named numbers that a target or a check gives under `metrics`, and what else it gave that is not kept."""

import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, TypedDict

from casewright.base.text import one_line
from casewright.files.formats.storable import valid_text

KEY = "metrics"
MAX_METRICS = 100
MAX_NAME_LENGTH = 100
MAX_MAGNITUDE = 1e100
"""So that the square of one is still a number."""


class Measured(TypedDict):
    """The fields that a reply and a grade share."""

    metrics: dict[str, float]
    left_out: dict[str, str]


def measured_in(given: Mapping[Any, Any], known: Collection[str] | None = None) -> Measured:
    """With `known`, any other key that has a value is named too. A value is never quoted, since it may be private."""
    found = Measured(metrics={}, left_out={})
    others = [] if known is None else [key for key in given if key != KEY and key not in known]
    for key in (key for key in others[:MAX_METRICS] if given[key] is not None):
        found["left_out"][_name(key)] = f"is not a known key; numbers of your own go under `{KEY}`"
    if not isinstance(written := given.get(KEY), Mapping | None):
        found["left_out"][KEY] = "is not an object of names and numbers"
    elif written and len(written) > MAX_METRICS:
        found["left_out"][KEY] = f"has more than {MAX_METRICS} names"
    elif written:
        for name, value in written.items():
            if fault := _fault(name, number := as_number(value)):
                found["left_out"][f"{KEY}.{_name(name)}"] = fault
            else:
                found["metrics"][valid_text(name)] = number
    return found


def as_number(value: Any) -> Any:
    """A float of any library's number, with True as 1. Anything else becomes None, or empty text if it was text."""
    if isinstance(value, str):
        return ""
    if hasattr(value, "__float__"):
        with suppress(Exception):  # It may be the user's code.
            return float(value)
    return None


def _name(key: object) -> str:
    return one_line(valid_text(str(key)), MAX_NAME_LENGTH)


def _fault(name: object, number: object) -> str | None:
    if not (isinstance(name, str) and name.strip() and len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        return f"needs a name of 1 to {MAX_NAME_LENGTH} printable characters"
    if not isinstance(number, float):
        return "is not a number" if number is None else "is text, not a number"
    if not math.isfinite(number):
        return "is not a finite number"
    return f"is beyond ±{MAX_MAGNITUDE:g}" if abs(number) > MAX_MAGNITUDE else None


def joined(parts: Mapping[str, Measured]) -> Measured:
    """Of replies and grades, by their labels. A name that an earlier one has used gets the label before it."""
    whole = Measured(metrics={}, left_out={})
    for label, part in parts.items():
        for name, number in part["metrics"].items():
            is_taken = name in whole["metrics"] or f"{KEY}.{name}" in whole["left_out"]
            whole["metrics"][f"{label}.{name}" if is_taken else name] = number
        whole["left_out"].update(part["left_out"])
    return whole
