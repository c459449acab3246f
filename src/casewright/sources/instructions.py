"""Splitting a prompt or a skill into the instructions that can be taken away one by one.

Front matter, headings, tags, labels and placeholders that stand alone are no instructions, and so always stay.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from casewright.files.formats.documents import digest
from casewright.sources.sentences import continues, sentences

Kind = Literal["sentence", "item", "example"]
Piece = tuple[Kind, int, int]

MAX_LABEL_WORDS, MAX_LABEL_LENGTH = 3, 30
_FRONT_MATTER = re.compile(r"---[ \t]*\r?\n(?=[\w-]+:).*?^---[ \t\r]*$", re.DOTALL | re.MULTILINE)
MARKER = re.compile(r"[ \t]*(?:(?:[-*+•–]|\(?(?:\d{1,3}|[a-z])[.)])[ \t]+|・|\d{1,3}[、．])")
_PLACEHOLDER = re.compile(r"\{\{\s*[^\W\d][\w .-]*\}\}")
_INPUT = re.compile(r"(?<!\\)\{\{\s*input\s*\}\}")
_WRAPPING = re.compile(r"</?[\w-]+>|(?:`{3,}|~{3,})\w*|[\"'“”`]")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_EXAMPLE_TAG = re.compile(r"\s*<((?:\w+[_-])?example(?:[_-]?\d+)?)(?:\s[^<>]*)?>", re.IGNORECASE)
_EXAMPLE = re.compile(r"\W*(?:example(?: \d+)?|q|question|user|customer|human|input)\**\s*:", re.IGNORECASE)
_ANSWER = re.compile(r"\W*(?:a|answer|assistant|agent|output|reply|response)\**\s*:", re.IGNORECASE)
_TAGS_AROUND = re.compile(r"(?:\s*<[\w-]+>)?(.*?)(?:</[\w-]+>\s*)?", re.DOTALL)
_LAYOUT = re.compile(r"(?:#{1,6}(?:\s.*)?|</?[\w-]+(?:\s[^<>]*)?>|<!--.*-->|\*\*[^*.!?]{1,30}\*\*:?|[\W_]*)")
_UNDERLINE = re.compile(r"={3,}|[|:\s]*---[-|:\s]*")


@dataclass(frozen=True, slots=True)
class Instruction:
    key: str
    """The hash of its words, which stays the same when it is moved or wrapped anew."""
    text: str
    kind: Kind
    line: int
    """From 1."""
    last_line: int
    start: int
    """`text` is `prompt[start:end]`."""
    end: int

    @property
    def request(self) -> str:
        """Its `{{input}}`, if it has one. That must stay when its words go, or the case would not be asked."""
        return found[0] if (found := _INPUT.search(self.text)) else ""


def split(prompt: str) -> list[Instruction]:
    lines, found, seen = _Lines(prompt), [], Counter[str]()
    for kind, start, end in lines.pieces():
        text = prompt[start:end].strip()
        start = prompt.index(text, start)
        if _says_nothing(text) or _is_slot(text):
            continue
        seen[words := " ".join(text.split())] += 1
        end, key = start + len(text), digest([words, seen[words]])[:16]
        found.append(Instruction(key, text, kind, lines.number_at(start), lines.number_at(end - 1), start, end))
    return found


def _says_nothing(text: str) -> bool:
    return _is_label(text) or not any(map(str.isalnum, text))


def _is_slot(text: str) -> bool:
    """Such as `Context: {{context}}`, which only brings a case's data."""
    rest, placeholders = _PLACEHOLDER.subn("\n", text)
    return bool(placeholders) and all(_says_nothing(line.strip()) for line in _WRAPPING.sub("", rest).split("\n"))


def _is_label(text: str) -> bool:
    is_short = len(text.split()) <= MAX_LABEL_WORDS and len(text) <= MAX_LABEL_LENGTH
    return is_short and text.rstrip("*_").endswith((":", "："))


class _Lines:
    """Not a Markdown parser, to which a prompt's indented or tagged prose would be code or HTML."""

    def __init__(self, prompt: str) -> None:
        self._prompt, self._lines = prompt, prompt.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]

    def number_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def pieces(self) -> Iterator[Piece]:
        front = _FRONT_MATTER.match(self._prompt)
        at = front[0].count("\n") + 1 if front else 0
        while at < len(self._lines):
            line, start, after = self._lines[at], self._starts[at], at + 1
            if example_end := self._end_of_example(at):
                after = example_end
                yield "example", start, self._starts[after] - 1
            elif self._is_layout(at):
                pass
            elif line.lstrip().startswith("|"):
                yield "item", start, start + len(line)
            else:
                after = self._end_of_prose(at)
                pieces = self._prose(at, after)
                if pieces and (example_end := self._end_of_introduced(after)):
                    pieces[-1], after = ("example", pieces[-1][1], self._starts[example_end] - 1), example_end
                yield from pieces
            at = after

    def _line(self, at: int) -> str:
        return self._lines[at] if at < len(self._lines) else ""

    def _is_layout(self, at: int) -> bool:
        line = self._line(at)
        is_title = len(line) < 200 and not (MARKER.match(line) or line.rstrip().endswith((".", "!", "。")))
        return bool(_LAYOUT.fullmatch(line.strip()) or (is_title and _UNDERLINE.fullmatch(self._line(at + 1).strip())))

    def _end_of_example(self, at: int) -> int | None:
        line, rest = self._line(at), range(at + 1, len(self._lines))
        if fence := _FENCE.match(line):
            closing = (
                n for n in rest if (text := self._lines[n].strip()).startswith(fence[1]) and not text.strip("`~")
            )
            return next(closing, len(self._lines) - 1) + 1
        if tag := _EXAMPLE_TAG.match(line):
            return next((n + 1 for n in range(at, len(self._lines)) if f"</{tag[1]}>" in self._lines[n]), None)
        if line.lstrip().startswith(">"):
            return next((n for n in rest if not self._lines[n].lstrip().startswith(">")), len(self._lines))
        if _EXAMPLE.match(line) and not MARKER.match(line) and not _PLACEHOLDER.search(line):
            answered = False
            for n in rest:
                if not answered and _EXAMPLE.match(self._lines[n]) and "example" not in line.lower():
                    return None
                if self._is_layout(n) or self._opens_block(n) or (answered and not self._goes_on(n)):
                    return n if answered or "example" in line.lower() else None
                answered = answered or bool(_ANSWER.match(self._lines[n]))
            return len(self._lines) if answered or "example" in line.lower() else None
        return None

    def _goes_on(self, at: int) -> bool:
        return continues(self._lines[at - 1], self._lines[at]) and not _EXAMPLE.match(self._lines[at])

    def _opens_block(self, at: int) -> bool:
        line = self._lines[at]
        starts = (MARKER, _FENCE, _EXAMPLE_TAG)
        return line.lstrip().startswith(("|", ">")) or any(one.match(line) for one in starts)

    def _end_of_prose(self, at: int) -> int:
        is_item = MARKER.match(self._lines[at])
        for n in range(at + 1, len(self._lines)):
            if self._is_layout(n) or self._opens_block(n) or _EXAMPLE.match(self._lines[n]):
                return n
            if is_item and not (self._lines[n][0].isspace() or self._goes_on(n)):
                return n
        return len(self._lines)

    def _prose(self, at: int, after: int) -> list[Piece]:
        start, end = self._starts[at], self._starts[after] - 1
        if marker := MARKER.match(self._lines[at]):
            start += marker.end()
            if not _PLACEHOLDER.search(self._prompt[start:end]):
                return [("item", start, end)]
        if inside := _TAGS_AROUND.fullmatch(self._prompt, start, min(end, len(self._prompt))):
            start, end = inside.span(1)
        return [("sentence", start + a, start + b) for a, b in sentences(self._prompt[start:end])]

    def _end_of_introduced(self, after: int) -> int | None:
        """A block belongs with the sentence that announces it, unless it has a placeholder and so may have to stay."""
        if not self._lines[after - 1].rstrip().endswith((":", "：")):
            return None
        at = after if self._line(after).strip() else after + 1
        end = self._end_of_example(at) if _FENCE.match(self._line(at)) else None
        return end if end and not _PLACEHOLDER.search("\n".join(self._lines[at:end])) else None
