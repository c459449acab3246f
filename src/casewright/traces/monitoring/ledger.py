"""What a project's watchers have spent today, in `traces/.watch/spent.json`."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic import Field

from casewright.files.formats.models import Record, read_versioned
from casewright.files.storage.files import write_atomic
from casewright.files.storage.locks import locked

VERSION = 1
_SECONDS_TO_WAIT = 30


class Spent(Record):
    version: int
    day: str
    calls: dict[str, int] = Field(default_factory=dict)
    """By mode."""
    cost: float = 0
    price: float = 0
    """Of a call, when one was last known."""


@dataclass(frozen=True)
class Ledger:
    folder: Path

    def read(self, now: float) -> Spent:
        path, day = self.folder / "spent.json", datetime.fromtimestamp(now, UTC).date().isoformat()
        spent = read_versioned(path, Spent, VERSION) if path.exists() else Spent(version=VERSION, day=day)
        return spent if spent.day >= day else Spent(version=VERSION, day=day, price=spent.price)

    def add(self, now: float, mode: str, calls: int, cost: float, price: float = 0) -> None:
        """Calls are entered before they are made and corrected afterwards, so that a crash frees none."""
        with locked(self.folder / "spent.lock", wait=_SECONDS_TO_WAIT):
            spent = self.read(now)
            by_mode = spent.calls | {mode: max(0, spent.calls.get(mode, 0) + calls)}
            spent = spent.replace(calls=by_mode, cost=max(0, spent.cost + cost), price=price or spent.price)
            write_atomic(self.folder / "spent.json", spent.to_line())
