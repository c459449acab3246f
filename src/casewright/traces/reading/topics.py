"""Sorting requests into kinds by their words: spherical k-means over TF-IDF, with no model."""

import heapq
import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from operator import itemgetter

from casewright.base.text import tokens

Vector = dict[str, float]

MAX_FITTED = 4000
MAX_TOPICS = 150
MAX_LENGTH = 600
STEM = 5
"""Words that start with the same letters count as one, which needs no knowledge of the language."""
WORDS_KEPT = 40
ROUNDS = 8


def _words(text: str) -> list[str]:
    """Numbers and codes tell one request from another, but not one kind."""
    return [word for word in tokens(text[:MAX_LENGTH]) if not any(map(str.isdigit, word))]


def _unit(weights: Iterable[tuple[str, float]]) -> Vector:
    vector = dict(weights)
    length = math.hypot(*vector.values())
    return {stem: weight / length for stem, weight in vector.items()}


class Topics:
    def __init__(self, texts: Sequence[str], wanted: int, seed: int = 0) -> None:
        chance = random.Random(seed)
        fitted = list(map(_words, chance.sample(texts, min(len(texts), MAX_FITTED))))
        frequency = Counter(stem for words in fitted for stem in {word[:STEM] for word in words})
        self._rarity = {stem: math.log((1 + len(fitted)) / count) for stem, count in frequency.items()}
        self._unseen = math.log(1 + len(fitted) or 1)
        spellings = Counter(word for words in fitted for word in words).most_common()
        self._spelling = {word[:STEM]: word for word, _ in reversed(spellings)}
        vectors = [vector for words in fitted if (vector := self._vector(words))]
        self._centre_on(_spread(vectors, min(wanted, MAX_TOPICS), chance))
        for _ in range(ROUNDS if wanted else 0):
            sums = defaultdict[int, defaultdict[str, float]](lambda: defaultdict(float))
            for vector in vectors:
                total = sums[self._nearest(vector)[0]]
                for stem, weight in vector.items():
                    total[stem] += weight
            heaviest = (heapq.nlargest(WORDS_KEPT, one.items(), itemgetter(1, 0)) for one in sums.values())
            self._centre_on(list(map(_unit, heaviest)))

    def place(self, text: str) -> tuple[int, float]:
        """Its topic, and how like that it is, from 0 to 1. A text that is like none has the topic -1."""
        return self._nearest(self._vector(_words(text)))

    def cosines(self, text: str, others: Sequence[str]) -> list[float]:
        found = _likeness(self._vector(_words(text)), _by_stem([self._vector(_words(one)) for one in others]))
        return [found.get(position, 0.0) for position in range(len(others))]

    def telling_words(self, texts: Sequence[str]) -> list[str]:
        """Of any texts, as `words` gives those of a topic."""
        total = defaultdict[str, float](float)
        for text in texts:
            for stem, weight in self._vector(_words(text)).items():
                total[stem] += weight
        return [self._spelling.get(stem, stem) for stem in heapq.nlargest(4, total, total.__getitem__)]

    def words(self, topic: int) -> list[str]:
        """The most telling ones."""
        return [self._spelling[stem] for stem in list(self._centres[topic])[:4]] if topic >= 0 else []

    def _vector(self, words: Sequence[str]) -> Vector:
        stems = dict.fromkeys(word[:STEM] for word in words)
        return _unit((stem, self._rarity.get(stem, self._unseen)) for stem in stems)

    def _centre_on(self, centres: list[Vector]) -> None:
        self._centres, self._by_stem = centres, _by_stem(centres)

    def _nearest(self, vector: Vector) -> tuple[int, float]:
        return max(_likeness(vector, self._by_stem).items(), key=itemgetter(1), default=(-1, 0.0))


def _by_stem(vectors: Sequence[Vector]) -> dict[str, list[tuple[int, float]]]:
    index = defaultdict(list)
    for position, vector in enumerate(vectors):
        for stem, weight in vector.items():
            index[stem].append((position, weight))
    return index


def _likeness(vector: Vector, index: dict[str, list[tuple[int, float]]]) -> dict[int, float]:
    """The cosine with each indexed vector that shares a word."""
    found = defaultdict[int, float](float)
    for stem, weight in vector.items():
        for position, other in index.get(stem, ()):
            found[position] += weight * other
    return found


def _spread(vectors: Sequence[Vector], wanted: int, chance: random.Random) -> list[Vector]:
    """Starting points as k-means++ draws them: each the likelier, the further it is from those before."""
    index, distances, starts = _by_stem(vectors), [1.0] * len(vectors), list[Vector]()
    while len(starts) < wanted and any(distances):
        starts += chance.choices(vectors, distances)
        for position, likeness in _likeness(starts[-1], index).items():
            distances[position] = min(distances[position], round((1 - likeness) ** 2, 6))
    return starts
