"""Cutting a source into parts that a model can read in one go, along its own sections where it has them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.formats.documents import as_text
from casewright.sources.anchors import child_pointer
from casewright.sources.source import MARKDOWN_SUFFIXES, RECORD_SUFFIXES, Source


@dataclass(frozen=True)
class Excerpt:
    text: str
    anchors: list[str]
    """The addresses of the sections in it."""


def excerpts(source: Source, size: int) -> list[Excerpt]:
    if source.suffix in RECORD_SUFFIXES:
        pieces = _values("", source.parse(), size)
    elif "\0" in source.text:
        raise UsageError("is not a text file", place=source.file, remedy="Convert it to text or Markdown first.")
    else:
        pieces = _sections(source, 0, len(source.outline.lines), 1 if source.suffix in MARKDOWN_SUFFIXES else 7, size)
    packed: list[Excerpt] = []
    for piece in (piece for piece in pieces if piece.text.strip()):
        if packed and len(packed[-1].text) + len(piece.text) < size:
            last = packed.pop()
            piece = Excerpt(f"{last.text}\n{piece.text}", list(dict.fromkeys(last.anchors + piece.anchors)))
        packed.append(piece)
    return packed


def _values(pointer: str, value: Any, size: int) -> Iterator[Excerpt]:
    """Records, each after its pointer. A list of records is always opened, so that each has an address."""
    text = as_text(value)
    members = list(value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ())
    if members and (not pointer or len(text) > size or (isinstance(value, list) and isinstance(value[0], dict))):
        for key, member in members:
            yield from _values(child_pointer(pointer, key), member, size)
    else:
        yield from (Excerpt(f"{pointer}: {part}", [pointer]) for part in _slices(text, size))


def _sections(source: Source, start: int, end: int, level: int, size: int) -> Iterator[Excerpt]:
    """The lines from `start` to `end` whole if they fit; otherwise cut at each heading of this level."""
    outline = source.outline
    text = outline.text(start, end)
    headings = [one for one in outline.headings if start <= one.start < end and source.suffix in MARKDOWN_SUFFIXES]
    if len(text) <= size or level > 6:
        anchors = [" > ".join(heading.path) for heading in headings]
        yield from (Excerpt(part, anchors) for part in _slices(text, size))
        return
    cuts = sorted({start, end, *(heading.start for heading in headings if heading.level == level)})
    for first, after in pairwise(cuts):
        yield from _sections(source, first, after, level + 1, size)


def _slices(text: str, size: int) -> Iterator[str]:
    """At a blank line where there is one, else at a line's end, else anywhere."""
    start = 0
    while len(text) - start > size:
        breaks = (text.rfind(mark, start + size // 2, start + size) for mark in ("\n\n", "\n"))
        cut = next((position for position in breaks if position > start), start + size)
        yield text[start:cut]
        start = cut
    yield text[start:]
