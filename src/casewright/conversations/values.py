"""Plain values out of what another program wrote, which may have any shape."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from casewright.files.formats.documents import as_text

_LAST_SECOND = 253_402_300_799
# As counts since 1970, these would lie before 1977 or after 2500.
_DIGITS = re.compile(r"((?:19|20)\d{6})(\d{4}|\d{6}|\d{9})?")
_ZONE_NAME = re.compile(r"(?:(?<=[+-]\d\d:\d\d)|(?<=Z))\[[\w/+-]+\]$|(?<=[+-]\d{4}) [A-Z]{3,5}$")
_RFC_2822 = re.compile(r"(?:\w{3}, )?\d\d? \w{3} \d{4} [\d:]+ (?:[+-]\d{4}|GMT|UTC?|Z)")


def parsed(value: Any) -> Any:
    """Exports often hold JSON as text, and sometimes twice over."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        with suppress(ValueError, RecursionError):
            return parsed(json.loads(value))
    return value


def table(value: Any) -> dict[str, Any]:
    return found if isinstance(found := parsed(value), dict) else {}


def first(record: Mapping[str, Any], *names: str) -> Any:
    for name in names:
        if name in record and record[name] not in (None, ""):
            return record[name]
    return None


def label(value: Any) -> str | None:
    return None if value in (None, "") else as_text(value)


def present(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def seconds(time: Any) -> float:
    """From ISO 8601 or RFC 2822, in UTC unless it says otherwise, or from a count of any unit since 1970. Else 0."""
    if isinstance(time, str | int) and (digits := _DIGITS.fullmatch(str(time))):
        clock = (digits[2] or "").ljust(9, "0")
        time = f"{digits[1]}T{clock[:6]}.{clock[6:]}"
    with suppress(ValueError, TypeError, OverflowError):
        number = float(time)
        return next((one for power in (0, 3, 6, 9) if 0 <= (one := number / 10**power) < 1e11), 0)
    with suppress(ValueError, TypeError, AttributeError):
        moment = _moment(time.strip().upper())
        return min(max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 0), _LAST_SECOND)
    return 0


def _moment(text: str) -> datetime:
    if _RFC_2822.fullmatch(text):
        from email.utils import parsedate_to_datetime

        return parsedate_to_datetime(text)
    return datetime.fromisoformat(re.sub(r" ?(?:UTC|GMT)$", "Z", _ZONE_NAME.sub("", text)))


def number(value: Any) -> float | None:
    try:
        return found if 0 <= (found := float(value)) < 1e15 else None
    except (ValueError, TypeError, OverflowError):
        return None
