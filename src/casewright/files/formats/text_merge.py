"""Two edits of one text, as one."""

from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple


class _Hunk(NamedTuple):
    start: int
    end: int
    lines: tuple[str, ...]


def merged(base: str, ours: str, theirs: str) -> str | None:
    """None if they change the same lines, or add different ones at the same place. It ends as `ours` does."""
    lines = _lines(base)
    own, other = _hunks(lines, _lines(ours)), _hunks(lines, _lines(theirs))
    other = [hunk for hunk in other if not any(_is_part_of(hunk, one, lines) for one in own)]
    own = [hunk for hunk in own if not any(_is_part_of(hunk, one, lines) for one in other)]
    hunks = sorted({*own, *other})
    if any(later.start < one.end or one.start == later.end for one, later in pairwise(hunks)):
        return None
    for hunk in reversed(hunks):
        lines[hunk.start : hunk.end] = hunk.lines
    if Counter(_filled(lines)) - (Counter(_lines(ours)) | Counter(_lines(theirs))):
        return None  # Both have added a line, in places that cannot be matched.
    return "\n".join(lines) + ours[len(ours.rstrip("\n")) :]


def _is_part_of(hunk: _Hunk, whole: _Hunk, base: list[str]) -> bool:
    """It only adds lines that `whole` adds there too. A diff may put a new paragraph on either side of a blank line."""
    between = base[min(hunk.end, whole.end) : max(hunk.start, whole.start)]
    if hunk.start < hunk.end or _filled(between):
        return False
    rest = iter(whole.lines)
    return all(line in rest for line in _filled(hunk.lines) or hunk.lines)


def _filled(lines: Iterable[str]) -> list[str]:
    return list(filter(str.strip, lines))


def _lines(text: str) -> list[str]:
    return text.rstrip("\n").split("\n")


def _hunks(before: list[str], after: list[str]) -> list[_Hunk]:
    steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return [_Hunk(start, end, tuple(after[new:stop])) for kind, start, end, new, stop in steps if kind != "equal"]
