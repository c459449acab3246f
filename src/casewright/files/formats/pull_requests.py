"""Keeping Markdown short enough for a pull request's comment, of which GitHub takes 65,536 characters."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

from casewright.base.text import counted

LONGEST_COMMENT = 64_000
"""The rest is room for what is masked or added on the way."""
LONGEST_DIFF = 20_000
"""A build's report leaves this much of its comment for `dataset diff`."""
SHORTEST_CUT = 600
_NOTE_LENGTH = 100


def fitted(blocks: Iterable[str], limit: int = LONGEST_COMMENT) -> str:
    """One document. The longest blocks lose their last lines first, so that every heading and verdict stays."""
    whole = [block for block in blocks if block]

    def length_with(cap: int) -> int:
        return sum(min(len(block), cap) + 2 for block in whole)

    cap = max(SHORTEST_CUT, bisect_right(range(limit + 1), limit - _NOTE_LENGTH, key=length_with) - 1)
    cut = [_cut(block, cap) for block in whole]
    if rest := cut[(count := _fitting(cut, limit - _NOTE_LENGTH, gap=2)) :]:
        cut[count:] = [_note(sum(block.count("\n") + 1 for block in whole[-len(rest) :]))]
    return "\n\n".join(cut) + "\n"


def _fitting(parts: list[str], room: int, *, gap: int) -> int:
    return bisect_right(list(accumulate(len(part) + gap for part in parts)), room)


def _cut(block: str, cap: int) -> str:
    if len(block) <= cap:
        return block
    lines = block.split("\n")
    fence = [lines.pop()] if block.startswith("```") else []
    kept = lines[: _fitting(lines, cap - _NOTE_LENGTH - sum(map(len, fence)), gap=1)]
    return "\n".join([*kept, *(fence if kept else []), "", _note(len(lines) - len(kept))]).lstrip()


def _note(lines: int) -> str:
    return f"*Left out here, to fit in a comment: {counted(lines, 'more line')}.*"
