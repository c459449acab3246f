"""Differences between two texts, line by line and word by word."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest

from casewright.base.text import UNSPACED

_PIECE = rf"[{UNSPACED}]|[^\W{UNSPACED}]+|\s+|."  # Slow to compile, so that waits for its first use.

Spans = tuple[tuple[str, bool], ...]
"""A line in pieces, each with whether it differs from the other side."""


@dataclass(frozen=True)
class DiffRow:
    """One line of each side. A side is None where the line was added or removed."""

    old: Spans | None
    new: Spans | None
    changed: bool


def diff_hunks(old: str, new: str, context: int = 3) -> list[list[DiffRow]]:
    before, after = old.split("\n") if old else [], new.split("\n") if new else []
    return [
        [
            _row(old_line, new_line)
            for _, old_start, old_end, new_start, new_end in group
            for old_line, new_line in zip_longest(before[old_start:old_end], after[new_start:new_end])
        ]
        for group in SequenceMatcher(None, before, after).get_grouped_opcodes(context)
    ]


def pieces_of(text: str) -> list[str]:
    """Its words, spaces and signs, by which texts are compared."""
    return re.findall(_PIECE, text)


def _row(old: str | None, new: str | None) -> DiffRow:
    if old is None or new is None or old == new:
        changed = old != new
        return DiffRow(None if old is None else ((old, changed),), None if new is None else ((new, changed),), changed)
    from rapidfuzz.distance import Indel

    before, after = pieces_of(old), pieces_of(new)
    steps = Indel.opcodes(before, after)
    return DiffRow(
        tuple(("".join(before[step.src_start : step.src_end]), step.tag != "equal") for step in steps),
        tuple(("".join(after[step.dest_start : step.dest_end]), step.tag != "equal") for step in steps),
        changed=True,
    )


def unified(hunk: list[DiffRow]) -> list[tuple[str, Spans]]:
    """A hunk as lines marked ' ', '-' or '+', each block's removals before its additions."""
    lines: list[tuple[str, Spans]] = []
    added: list[tuple[str, Spans]] = []
    for row in hunk:
        if not row.changed:
            lines += added
            added = []
        if row.old is not None:
            lines.append(("-" if row.changed else " ", row.old))
        if row.changed and row.new is not None:
            added.append(("+", row.new))
    return lines + added


def diff_text(old: str, new: str) -> str:
    return "\n…\n".join(
        "\n".join(mark + "".join(text for text, _ in spans) for mark, spans in unified(hunk))
        for hunk in diff_hunks(old, new)
    )
