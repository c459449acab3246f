"""Finding a case's wording in a prompt, verbatim or lightly altered, in any script. No I/O."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from rapidfuzz import fuzz
from rapidfuzz.distance import OSA, LCSseq

from casewright.base.text import UNSPACED, one_line, tokens

# Lengths are in words; two characters of a script without spaces make one.
SHORTEST_PHRASE = 4
"""Anything shorter may be in a prompt by chance, and leaks only when it is quoted as an example."""
SHORTEST_ALTERED = 5
SHORTEST_TELLING = 8
"""Short questions on one subject often differ by only a word, though neither was copied."""
PECULIAR_PAIRS = 4
LONG_RUN = 10
LETTERS_ALIKE = 88
WORDS_ALIKE = 0.8
QUOTE_ALIKE = 83

_UNSPACED = re.compile(f"[{UNSPACED}]")
_EXAMPLE_EDGES = re.compile(r"""["“”«»「」『』`|\n:：]|(?<!\w)['‘]|['’](?!\w)|->|=>|[→⇒]|\s[-–—=]\s""")
_PLACEHOLDER = re.compile(r"(?<!\\)\{\{.*?\}\}")


@dataclass(frozen=True)
class Wording:
    case: str
    split: str
    text: str


@dataclass(frozen=True)
class Leak:
    case: str
    split: str
    verbatim: bool
    text: str | None
    """Never given for a test case."""

    def __str__(self) -> str:
        shown = f": {one_line(self.text, 80)!r}" if self.text else ""
        return f"{self.split} case {self.case}, {'verbatim' if self.verbatim else 'lightly altered'}{shown}"


def find_leaks(
    prompt: str, wordings: Iterable[Wording], *, parent: str = "", labels: Iterable[str] = (), doubtful: bool = False
) -> list[Leak]:
    """The cases that `prompt` contains, and that `parent` did not already contain as fully.

    `doubtful` adds those that it resembles no more than a new question on the same subject might.
    """
    allowed = {_joined(_words(label)) for label in labels}
    new, old = _Haystack(prompt, allowed), _Haystack(parent, allowed)
    worded = [(wording, _words(wording.text)) for wording in wordings]
    users = cache(lambda: Counter(pair for _, words in worded for pair in set(pairwise(words))))
    leaks: dict[str, Leak] = {}
    for wording, words in worded:
        found = new.likeness(words) if words and _joined(words) not in allowed else 0
        if found and found > old.likeness(words) and (doubtful or new.has_copy(wording.text, users())):
            text = wording.text if wording.split == "train" else None
            leaks.setdefault(wording.case, Leak(wording.case, wording.split, found == 1, text))
    return list(leaks.values())


def _words(text: str) -> list[str]:
    return tokens(re.sub("['’\u00ad\u200b-\u200f\u2060\ufeff]", "", text).replace("_", " "))


def _joined(words: Sequence[str]) -> str:
    return f" {' '.join(words)} "


def _length(words: Sequence[str]) -> float:
    return sum(0.5 if _UNSPACED.match(word) else 1 for word in words)


class _Haystack:
    def __init__(self, prompt: str, labels: set[str]) -> None:
        self._prompt = prompt = _PLACEHOLDER.sub("\n", prompt)
        # A name such as card_not_working stays one word here, so that a list of labels spells no sentence.
        self._words = _words(re.sub(r"(?<=\w)_(?=\w)", "", prompt))
        self._text = _joined(self._words)
        self._counts = Counter(self._words)
        self._examples = [
            words for piece in _EXAMPLE_EDGES.split(prompt) if (words := _words(piece)) and "_" not in piece
        ]
        # A label with a word before or after it resembles its cases, and copies none of them.
        self._free_examples = [
            words for words in self._examples if labels.isdisjoint(map(_joined, (words, words[1:], words[:-1])))
        ]

    def likeness(self, words: list[str]) -> float:
        """1 for the very words, less for an altered copy, and 0 for no copy."""
        length = _length(words)
        if words in self._examples and length >= 1.5:
            return 1
        if length < SHORTEST_PHRASE:
            return 0
        if _joined(words) in self._text:
            return 1
        if runs := sum(_joined(run) in self._text for run in _runs(words)):
            return 0.5 + 0.49 * runs / len(words)
        if (Counter(words) & self._counts).total() * 2 < len(words):
            return 0
        return min(0.99, max(self._as_example(words), self._within_prose(words) if length >= SHORTEST_ALTERED else 0))

    def has_copy(self, wording: str, users: Counter[tuple[str, str]]) -> bool:
        """Whether a likeness is more than chance. `users` says how many wordings have each pair of adjacent words."""
        words = _words(wording)
        if wording.strip() in self._prompt or _is_among(words, self._examples):
            return True
        pairs, present = set(pairwise(words)), set(pairwise(self._words))
        peculiar, is_short = {pair for pair in pairs if users[pair] == 1}, _length(words) < SHORTEST_TELLING
        if is_short and not peculiar:
            return False  # A stock phrase, which many a longer sentence holds.
        stretches = (self._words[start : start + len(words)] for start in range(len(self._words)))
        if "".join(words) in "".join(self._words) or _is_among(words, stretches):
            return True
        is_telling = not is_short and len(peculiar & present) >= max(PECULIAR_PAIRS, len(pairs - present))
        return is_telling or any(_joined(run) in self._text for run in _runs(words))

    def _as_example(self, words: list[str]) -> float:
        """A quotation or a line that is much the same as the whole case, in any order."""
        text = " ".join(words)
        scorers = (fuzz.ratio, fuzz.token_sort_ratio)
        scores = (
            scorer(text, " ".join(one), score_cutoff=QUOTE_ALIKE) for one in self._free_examples for scorer in scorers
        )
        return max(scores, default=0) / 100

    def _within_prose(self, words: list[str]) -> float:
        text = " ".join(words)
        letters = fuzz.partial_ratio(text, self._text.ljust(len(text)), score_cutoff=LETTERS_ALIKE) / 100
        width, first = len(words) + max(1, len(words) // 4), set(words[: len(words) // 4 + 1])
        windows = (self._words[start : start + width] for start, word in enumerate(self._words) if word in first)
        shared = max((LCSseq.similarity(words, window) for window in windows), default=0)
        is_alike = shared >= WORDS_ALIKE * len(words) and _length(words[:shared]) >= SHORTEST_ALTERED
        return max(letters, shared / len(words) if is_alike else 0)


def _is_among(words: list[str], others: Iterable[list[str]]) -> bool:
    """Letter for letter, but for one typing mistake."""
    return any(OSA.distance("".join(words), "".join(other), score_cutoff=1) <= 1 for other in others)


def _runs(words: list[str]) -> Iterator[list[str]]:
    """Each stretch of a long case that is long enough to be no accident."""
    size = round(LONG_RUN * len(words) / _length(words))
    return (words[start : start + size] for start in range(len(words) - size + 1))
