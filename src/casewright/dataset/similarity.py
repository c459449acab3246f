"""Finding texts that are the same, or nearly."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from casewright.base.text import tokens

NEAR = 92
"""Percent of characters in common, once case, spacing and punctuation are set aside."""
MAX_COMPARED_WHOLE = 4000
RARE_WORDS_INDEXED = 3
NEIGHBOURS = 100
MAX_LENGTH = 2000


def near_duplicates(texts: Sequence[str]) -> list[list[int]]:
    """The positions of each group of two or more. Texts whose numbers differ ask different things."""
    positions = defaultdict(list)
    for position, text in enumerate(texts):
        if folded := " ".join(tokens(text)) or text.strip():
            positions[folded].append(position)
    by_numbers = defaultdict(list)
    for folded in sorted(positions):
        by_numbers[tuple(re.findall(r"\d+", folded))].append(folded)
    leaders = {folded: folded for folded in positions}

    def leader(folded: str) -> str:
        while leaders[folded] != folded:
            leaders[folded] = leaders[leaders[folded]]
            folded = leaders[folded]
        return folded

    for alike in by_numbers.values():
        for one, other in _near_pairs(alike):
            leaders[leader(one)] = leader(other)
    groups: dict[str, list[int]] = defaultdict(list)
    for folded, found in positions.items():
        groups[leader(folded)] += found
    return [sorted(group) for group in groups.values() if len(group) > 1]


def _near_pairs(texts: list[str]) -> Iterator[tuple[str, str]]:
    from rapidfuzz import fuzz, process

    exhaustive = len(texts) <= MAX_COMPARED_WHOLE
    for block in [texts] if exhaustive else _sharing_a_rare_word(texts):
        ends = [text[-MAX_LENGTH:] for text in block]  # Long inputs often share a preamble.
        for position, end in enumerate(ends[:-1]):
            others = ends[position + 1 : None if exhaustive else position + 1 + NEIGHBOURS]
            for _, _, offset in process.extract(end, others, scorer=fuzz.ratio, score_cutoff=NEAR, limit=None):
                yield block[position], block[position + 1 + offset]


def _sharing_a_rare_word(texts: list[str]) -> Iterator[list[str]]:
    frequency = Counter(word for text in texts for word in set(text.split()))
    blocks = defaultdict(list)
    for text in texts:
        shared = sorted((frequency[word], word) for word in set(text.split()) if frequency[word] > 1)
        for _, word in shared[:RARE_WORDS_INDEXED]:
            blocks[word].append(text)
    return (block for block in blocks.values() if len(block) > 1)
