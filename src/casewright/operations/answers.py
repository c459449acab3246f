"""What an operation gives back, in a form that every face can show."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Generic, Literal, TypeVar

T = TypeVar("T", covariant=True)
Tone = Literal["plain", "strong", "good", "bad", "caution", "new"]

MAX_NAMES_LISTED = 10


class Status(IntEnum):
    """The exit code."""

    DONE = 0
    NO = 1
    BAD_INPUT = 2
    INVALID_DATA = 3
    OVERFIT = 3
    INCONCLUSIVE = 4
    UNFINISHED = 5
    BUG = 70

    @classmethod
    def of_decision(cls, decision: str) -> "Status":
        return {"REVERT": cls.NO, "OVERFIT": cls.OVERFIT, "INCONCLUSIVE": cls.INCONCLUSIVE}.get(decision, cls.DONE)


@dataclass(frozen=True)
class Line:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Iterable[Sequence[object]]


Passage = str | Line | Table | bytes
"""Bytes are a document, such as an export, and are printed exactly."""


@dataclass(frozen=True)
class Answer(Generic[T]):
    value: T
    """For the panes, and for other operations."""
    data: Any
    """What `--json` prints. A function puts off work that only scripts need."""
    text: Iterable[Passage] = ()
    """For people. A generator is run only if it is shown."""
    status: Status = Status.DONE

    def to_json(self) -> Any:
        return self.data() if callable(self.data) else self.data


def strong(text: str) -> Line:
    return Line(text, "strong")


def decided(decision: str, reason: str) -> Line:
    tones: dict[str, Tone] = {"KEEP": "good", "REVERT": "bad", "OVERFIT": "bad"}
    return Line(f"{decision}  {reason}", tones.get(decision, "strong"))


def diff_lines(diff: str, indent: str = "") -> Iterator[Line]:
    tones: dict[str, Tone] = {"-": "bad", "+": "good"}
    return (Line(indent + line, tones.get(line[:1], "plain")) for line in diff.split("\n"))


def some(names: Sequence[str]) -> str:
    rest = len(names) - MAX_NAMES_LISTED
    return ", ".join(names[:MAX_NAMES_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")
