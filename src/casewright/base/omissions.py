"""What a reader leaves out of a user's file. Readers name it here, and each face listens."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from casewright.base.errors import refuse_all

SHORTEST_SLIP = 4
RECORDS_NAMED = 3
LIKENESS = 0.7
REMARKS = ("$schema", "description", "note", "notes", "comment", "reason")
"""Keys for people and editors, in a file that stays in use as it is."""


class Unread(NamedTuple):
    what: str
    nearest: str | None = None

    @classmethod
    def key(cls, key: object, known: Iterable[str], path: str = "") -> "Unread":
        return cls(f"{path}{key}", nearest_key(str(key), known))

    @property
    def fault(self) -> str:
        return f'"{self.what}" is not known. Did you mean "{self.nearest}"?'

    @property
    def is_slip(self) -> bool:
        return self.nearest is not None and is_slip(re.split(r"[. ]", self.what)[-1], self.nearest)


def is_slip(written: str, meant: str) -> bool:
    """One letter is added, dropped or changed, or two have changed places. Short words are too alike to tell."""
    from rapidfuzz.distance import OSA

    return len(meant) >= SHORTEST_SLIP and OSA.distance(written.casefold(), meant.casefold()) <= 1


def slips_among(unread: Iterable[Unread]) -> list[Unread]:
    """In a file that has remarks: a misspelt remark loses nothing."""
    return [one for one in unread if one.is_slip and one.nearest not in REMARKS]


def refuse_slips(place: str | Path, unread: Iterable[tuple[str, Iterable[Unread]]], remedy: str) -> None:
    """A key that is all but one of ours was meant as ours, and its case would go without it."""
    slips = {one: where for where, found in reversed(list(unread)) for one in found if one.is_slip}
    if faults := [f"{where}: {one.fault}" if where else one.fault for one, where in slips.items()]:
        raise refuse_all(faults, place=place, remedy=remedy)


@dataclass(frozen=True)
class Omission:
    place: str
    what: str
    nearest: str | None
    records: tuple[str, ...]

    def __str__(self) -> str:
        from casewright.base.text import one_line, printable

        rest = len(self.records) - RECORDS_NAMED
        where = ", ".join(self.records[:RECORDS_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")
        said = f'{self.place}: left out "{one_line(self.what, 100)}"' + (f" ({where})." if where else ".")
        return printable(said + (f' Did you mean "{self.nearest}"?' if self.nearest else ""))

    def to_json(self) -> dict[str, Any]:
        return {"place": self.place, "what": self.what, "nearest": self.nearest, "records": list(self.records)}


def nearest_key(key: str, known: Iterable[str], likeness: float = LIKENESS) -> str | None:
    from difflib import get_close_matches

    names = {name.casefold(): name for name in known if name != key}
    return next((names[one] for one in get_close_matches(key.casefold(), names, n=1, cutoff=likeness)), None)


def unread_keys(row: object, known: Collection[str], path: str = "") -> list[Unread]:
    """A key with an empty value says nothing that could be lost."""
    items = row.items() if isinstance(row, Mapping) else ()
    return [
        Unread.key(key, known, path) for key, value in items if key not in known and value not in (None, "", [], {})
    ]


def name_omissions(
    place: str | Path, whole: Iterable[Unread] = (), records: Iterable[tuple[str, Iterable[Unread]]] = ()
) -> None:
    """Once for each thing, however many of the file's records have it."""
    found = defaultdict[Unread, dict[str, None]](dict, {one: {} for one in whole})
    for record, unread in records:
        for one in unread:
            found[one][record] = None
    for one, where in found.items():
        _listeners[-1](Omission(str(place), *one, tuple(where)))


def _log(omission: Omission) -> None:
    """For a program that uses the API. Python prints this on stderr unless the program has set logging up."""
    import logging

    logging.getLogger("casewright").warning("%s", omission)


_listeners: list[Callable[[Omission], object]] = [_log]


@contextmanager
def listening(hear: Callable[[Omission], object]) -> Iterator[list[Omission]]:
    """Hear each omission once, from any thread. The list holds those heard so far."""
    heard: list[Omission] = []

    def once(omission: Omission) -> None:
        if omission not in heard:
            heard.append(omission)
            hear(omission)

    _listeners.append(once)
    try:
        yield heard
    finally:
        _listeners.remove(once)
