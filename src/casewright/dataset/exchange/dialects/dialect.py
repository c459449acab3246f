"""What it takes to read another tool's records."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from casewright.base.omissions import Unread, unread_keys
from casewright.base.text import one_line
from casewright.files.formats.documents import as_text

Row = dict[str, Any]


@dataclass
class Translation:
    fields: dict[str, Any]
    left_behind: list[Unread] = field(default_factory=list)
    """What the record says that a case cannot."""
    input_from: str | None = None
    """The variable that was taken for the input, in a format that does not say which it is."""

    def leave(self, what: str, value: Any = None) -> None:
        self.left_behind.append(Unread(what if value is None else f"{what} {one_line(as_text(value), 60)}"))

    def leave_all_but(self, row: object, *read: str, path: str = "") -> None:
        self.left_behind += unread_keys(row, read, path)


@dataclass(frozen=True)
class Dialect:
    recognises: Callable[[Row, Any], object]
    """Given a record and the whole document. One such record is enough."""
    translate: Callable[[Row, Any], Translation]
    recognises_table: Callable[[list[str]], bool] = lambda columns: False
    """Given a table's columns. Most formats have no such form."""
    beside: tuple[str, ...] = ()
    """The keys beside the list of records that it reads, or that only name the file."""
    with_input: Callable[[Row, Any, str | None, Path | None, str], Translation] | None = None
    """As `translate`, given also the variable that `--input` names, the project's folder and the file's name."""


def as_list(value: Any) -> list[Any]:
    return [] if value in (None, "") else value if isinstance(value, list) else [value]
