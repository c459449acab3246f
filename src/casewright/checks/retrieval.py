"""The ready-made rubric lines for retrieval-augmented generation. A case holds a line's text, by which it is known."""

from collections.abc import Iterable, Iterator
from typing import Any

PREFIX = "rag:"

SUPPORTED = "Each claim in the reply is supported by the retrieved passages."
SUFFICIENT = "The retrieved passages hold what is needed to answer the question, whatever the reply says."
RELEVANT = "The reply answers the question that was asked, whether or not the retrieved passages bear it out."

# Stored cases hold these words, so a change to them needs a migration.
RAG_LINES = {"supported": SUPPORTED, "sufficient": SUFFICIENT, "relevant": RELEVANT}


def spelt_out(lines: Iterable[Any]) -> Iterator[Any]:
    """A rubric as it was written, with the ready-made lines in place of `rag:NAME` and `rag:all`."""
    given = list(lines)
    held = [line.get("text") if isinstance(line, dict) else line for line in given]
    for line, text in zip(given, list(held), strict=True):
        if not (isinstance(text, str) and text.strip().startswith(PREFIX) and len(text.split()) == 1):
            yield line
            continue
        if (name := text.strip().removeprefix(PREFIX)) not in (*RAG_LINES, "all"):
            known = ", ".join(PREFIX + one for one in (*RAG_LINES, "all"))
            raise ValueError(f"there is no ready-made line {text.strip()!r}; use one of {known}")
        new = [one for key, one in RAG_LINES.items() if name in (key, "all") and one not in held]
        held += new
        yield from (line | {"text": one} if isinstance(line, dict) else one for one in new)
