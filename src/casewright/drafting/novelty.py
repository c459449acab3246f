"""Telling a draft from the cases and the drafts that there already are."""

from collections.abc import Iterable

from casewright.base.text import tokens
from casewright.embeddings.embedder import Embedder, embed

SAME_WORDS = 0.8


class Novelty:
    """Compares words, and with an embedder meanings too."""

    def __init__(self, known: Iterable[str], embedder: Embedder | None, same_meaning: float) -> None:
        self._words = {text: tokens(text) for text in known if text.strip()}
        self._embedder, self._same_meaning = embedder, same_meaning

    def admit(self, text: str) -> bool:
        """Whether it is unlike all that is known. If so, it is known from now on."""
        from rapidfuzz.distance.Indel import normalized_similarity

        words = tokens(text)
        if any(normalized_similarity(words, other) >= SAME_WORDS for other in self._words.values()):
            return False
        if self._embedder and self._words:
            vectors = embed(self._embedder, [text, *self._words])
            if (vectors[1:] @ vectors[0]).max() >= self._same_meaning:
                return False
        self._words[text] = words
        return True
