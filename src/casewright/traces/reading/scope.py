"""Which traffic is meant: of which batches, from when, and with what metadata."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import Annotated

from casewright.base.errors import UsageError
from casewright.base.flags import Flag

_AGE = re.compile(r"(\d{1,9}(?:\.\d+)?)([mhdw])")
_SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


@dataclass(frozen=True)
class Scope:
    """Which traffic"""

    batch: Annotated[Sequence[str], Flag("Only this batch. With none named, all are read.", "RUN", offers="runs")] = ()
    since: Annotated[str | None, Flag("From this date or time, in UTC, or age such as 7d.", "WHEN")] = None
    until: Annotated[str | None, Flag("Up to this time or age, or to the end of this date.", "WHEN")] = None
    meta: Annotated[Mapping[str, str], Flag("Has this metadata.", "KEY=VALUE")] = field(default_factory=dict)

    def times(self) -> tuple[float | None, float | None]:
        """In seconds since 1970: the first moment that is in it, and the first that is past it."""
        start, end = _moment(self.since, "--since", 0), _moment(self.until, "--until", 1)
        if start is not None and end is not None and start >= end:
            raise UsageError(f"--since {self.since} is not before --until {self.until}", remedy="Swap them.")
        return start, end


def _moment(text: str | None, flag: str, days_on: int) -> float | None:
    if not text:
        return None
    if age := _AGE.fullmatch(text):
        return datetime.now(UTC).timestamp() - float(age[1]) * _SECONDS[age[2]]
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        remedy = "Write a date (2026-03-09), a time (2026-03-09T14:30, 2026-03-09T14:30+01:00) or an age (12h, 7d, 2w)."
        raise UsageError(f"{text!r} is no date, time or age", place=flag, remedy=remedy) from None
    is_date = len(text) <= len(date.min.isoformat())
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() + timedelta(days_on * is_date).total_seconds()
