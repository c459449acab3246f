"""An edit as hunks of one sentence each, any of which can be applied without the others."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from typing import Literal, NamedTuple, Self

from casewright.base.errors import UsageError

MAX_HUNKS = 150
HunkKind = Literal["added", "removed", "changed", "moved", "layout"]

# A list's marker counts as layout, so that renumbering a list does not change its every item.
_GAP = re.compile(
    r"""( (?<![^\S\n])[^\S\n]*\n\s*(?:(?:[-*+•]|\d{1,3}[.)])[ \t]+)?
        | (?:(?<=[.!?])|(?<=[.!?]["'”’)*]))(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)[ \t]++(?!\s)
        | (?<=[。！？])[ \t]*+(?=\S) )""",
    re.VERBOSE,
)


class _Sentence(NamedTuple):
    gap: str
    """The space, and any list marker, before it."""
    text: str
    line: int

    def __str__(self) -> str:
        return (self.gap + self.text).strip()


_Pair = tuple[_Sentence | None, _Sentence | None]


@dataclass(frozen=True)
class Hunk:
    number: int
    """From 1, in the order of the text."""
    kind: HunkKind
    old: str
    new: str
    old_line: int | None
    new_line: int | None


@dataclass(frozen=True)
class Edit:
    hunks: Sequence[Hunk]
    _pairs: Sequence[tuple[_Pair, int]]
    """Each sentence before and after, with the number of the hunk that chooses between the two."""

    @classmethod
    def between(cls, old: str, new: str) -> Self:
        pairs, moved = _aligned(_sentences(old), _sentences(new))
        numbers: dict[object, int] = {}
        members: dict[int, list[_Pair]] = {}
        numbered, previous = [], 0
        for index, (before, after) in enumerate(pairs):
            is_kept = before and after and before.text == after.text
            if before and after and is_kept and (previous or before.gap == after.gap):
                number = previous  # The gap after a hunk goes with it.
            else:
                text = (before or after or _Sentence("", "", 0)).text
                key = None if is_kept else text if text in moved else index
                number = numbers.setdefault(key, len(numbers) + 1)
                members.setdefault(number, []).append((before, after))
            numbered.append(((before, after), number))
            previous = 0 if is_kept else number
        _require_few(len(members))
        return cls([_hunk(number, own) for number, own in members.items()], numbered)

    def with_only(self, applied: Collection[int]) -> str:
        """The old text with those hunks applied. With none or all, it is exactly the old or the new."""
        parts, line_starts = [], ["", ""]
        for pair, number in self._pairs:
            side = int(number in applied)
            if sentence := pair[side]:
                # A sentence opens its line if those before it are left out.
                parts += [sentence.gap if "\n" in sentence.gap else line_starts[side] or sentence.gap, sentence.text]
                line_starts = ["", ""]
            elif (absent := pair[1 - side]) and "\n" in absent.gap:
                line_starts[1 - side] = absent.gap
        return "".join(parts).removeprefix("\n").removesuffix("\n")


def _sentences(text: str) -> list[_Sentence]:
    """With a line end put on each side, so that the first sentence has a gap and the last is empty."""
    pieces, line, found = _GAP.split(f"\n{text}\n"), 0, []
    for gap, sentence in zip(pieces[1::2], pieces[2::2], strict=True):
        line += gap.count("\n")
        found.append(_Sentence(gap, sentence, line))
    return found


def _aligned(old: list[_Sentence], new: list[_Sentence]) -> tuple[list[_Pair], set[str]]:
    """And the sentences that only moved."""
    texts = [one.text for one in old[:-1]], [one.text for one in new[:-1]]
    blocks = SequenceMatcher(None, *texts, autojunk=False).get_opcodes()
    gone = Counter(text for tag, a, b, _, _ in blocks if tag != "equal" for text in texts[0][a:b])
    come = Counter(text for tag, _, _, c, d in blocks if tag != "equal" for text in texts[1][c:d])
    _require_few(max(gone.total(), come.total()))
    moved, pairs = {text for text in gone if gone[text] == come[text]}, list[_Pair]()
    for tag, a, b, c, d in blocks:
        pairs += zip(old[a:b], new[c:d], strict=True) if tag == "equal" else _paired(old[a:b], new[c:d], moved)
    return [*pairs, (old[-1], new[-1])], moved


def _paired(old: list[_Sentence], new: list[_Sentence], moved: set[str]) -> Iterator[_Pair]:
    """Each sentence with its rewording: the pairing, in order, that shares the most words."""
    words = {one.text: set(re.findall(r"\w+", one.text.lower())) for one in (*old, *new)}

    @cache
    def best(i: int, j: int) -> tuple[float, int, int]:
        """The score from here on, and how many old and new sentences the next pair takes."""
        if i == len(old) or j == len(new):
            return 0, i < len(old), j < len(new)
        steps = [(best(i + 1, j)[0], 1, 0), (best(i, j + 1)[0], 0, 1)]
        if not {old[i].text, new[j].text} & moved:
            ours, theirs = words[old[i].text], words[new[j].text]
            steps.append((best(i + 1, j + 1)[0] + 0.01 + len(ours & theirs) / (len(ours | theirs) or 1), 1, 1))
        return max(steps)

    i = j = 0
    while i < len(old) or j < len(new):
        _, takes_old, takes_new = best(i, j)
        yield old[i] if takes_old else None, new[j] if takes_new else None
        i, j = i + takes_old, j + takes_new


def _hunk(number: int, pairs: list[_Pair]) -> Hunk:
    old, new = ([one for pair in pairs if (one := pair[side])] for side in (0, 1))
    kind: HunkKind = "added" if not old else "removed" if not new else "changed"
    if old and new and old[0].text == new[0].text:
        kind = "layout" if all(pairs[0]) else "moved"
    texts = ("\n".join(map(str, side)) for side in (old, new))
    return Hunk(number, kind, next(texts), next(texts), old[0].line if old else None, new[0].line if new else None)


def _require_few(count: int) -> None:
    if count > MAX_HUNKS:
        cause = f"the prompts differ in {count:,} sentences, and at most {MAX_HUNKS} can be told apart"
        raise UsageError(cause, remedy="Run a version that lies between the two, and blame each half of the edit.")
