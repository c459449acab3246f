"""Two edits of one text, as one."""

from difflib import SequenceMatcher
from typing import NamedTuple


class _Hunk(NamedTuple):
    start: int
    end: int
    lines: tuple[str, ...]


def merged(base: str, ours: str, theirs: str) -> str | None:
    """None if they change the same lines, or add different ones at the same place. It ends as `ours` does."""
    before = _lines(base)
    hunks: list[_Hunk] = []
    for hunk in sorted({*_hunks(before, _lines(ours)), *_hunks(before, _lines(theirs))}, key=_order):
        last = hunks[-1] if hunks else None
        if last and last.start == last.end == hunk.start == hunk.end:
            if last.lines not in (hunk.lines[: len(last.lines)], hunk.lines[-len(last.lines) :]):
                return None
            hunks.pop()  # One side has added the same, and more.
        elif last and hunk.start < last.end:
            return None
        hunks.append(hunk)
    for hunk in reversed(hunks):
        before[hunk.start : hunk.end] = hunk.lines
    return "\n".join(before) + ours[len(ours.rstrip("\n")) :]


def _order(hunk: _Hunk) -> tuple[int, int, int]:
    return hunk.start, hunk.end, len(hunk.lines)


def _lines(text: str) -> list[str]:
    return text.rstrip("\n").split("\n")


def _hunks(before: list[str], after: list[str]) -> list[_Hunk]:
    steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [_Hunk(start, end, tuple(after[new:stop])) for kind, start, end, new, stop in steps if kind != "equal"]
