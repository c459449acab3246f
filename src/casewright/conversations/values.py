"""Plain values out of what another program wrote, which may have any shape."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from casewright.files.formats.documents import as_text

_LAST_SECOND = 253_402_300_799


def parsed(value: Any) -> Any:
    """Exports often hold JSON as text, and sometimes twice over."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        with suppress(ValueError, RecursionError):
            return parsed(json.loads(value))
    return value


def table(value: Any) -> dict[str, Any]:
    return found if isinstance(found := parsed(value), dict) else {}


def first(record: Mapping[str, Any], *names: str) -> Any:
    return next((record[name] for name in names if record.get(name) not in (None, "")), None)


def label(value: Any) -> str | None:
    return None if value in (None, "") else as_text(value)


def present(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def seconds(time: Any) -> float:
    """From ISO 8601, in UTC unless it says otherwise, or from a count of any unit since 1970. Else 0."""
    with suppress(ValueError, TypeError, OverflowError):
        number = float(time)
        return next((one for power in (0, 3, 6, 9) if 0 <= (one := number / 10**power) < 1e11), 0)
    with suppress(ValueError, TypeError):
        moment = datetime.fromisoformat(time)
        return min(max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 0), _LAST_SECOND)
    return 0


def number(value: Any) -> float | None:
    with suppress(ValueError, TypeError):
        return found if 0 <= (found := float(value)) < 1e15 else None
    return None
