"""The headings of a Markdown file and the lines that each one governs.

`#` headings and fences follow the dataset format's own rules, which differ from CommonMark's at the edges
and which stored hashes depend on. Underlined headings and front matter, which that format does not know,
come from markdown-it.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, cached_property
from typing import TYPE_CHECKING

from casewright.sources.hashes import SPACE

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_ATX = re.compile(r" {0,3}(#{1,6})[ \t](.*)", re.DOTALL)
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_UNDERLINE = re.compile(r" {0,3}(=+|-+)[ \t]*")
_ATTRIBUTES = re.compile(r"\{(#[^\s{}]+)(?:\s[^{}]*)?\}$")
_SPACES = re.compile(f"[{SPACE}]+")


@dataclass(eq=False)
class Heading:
    level: int
    title: str
    start: int
    body_start: int
    end: int = 0
    parent: "Heading | None" = None

    @property
    def ancestors(self) -> list["Heading"]:
        return [*self.parent.ancestors, self.parent] if self.parent else []

    @property
    def names(self) -> set[str]:
        """What an anchor may call it: its whole title, its words or its `#id`."""
        return {self.title, *filter(None, words_and_id(self.title))}

    @property
    def path(self) -> tuple[str, ...]:
        return (*(ancestor.title for ancestor in self.ancestors), self.title)


class Outline:
    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self._hashed = list(_hash_headings(self.lines))
        self.headings = _nest(_with_underlined(self._hashed, text, self.lines), len(self.lines))
        self._found: dict[tuple[str, ...], list[Heading]] = {}
        self._by_title: dict[str, list[Heading]] = defaultdict(list)
        for heading in self.headings:
            self._by_title[heading.title].append(heading)

    def find(self, names: tuple[str, ...]) -> list[Heading]:
        """Headings with the last name, under the earlier names in that order, with any between.

        Whole titles come first, so that a heading's words never take an anchor from the heading that it spells.
        A title with an `{#id}` still finds the one heading that has that id, however it was renamed or moved.
        """
        if names not in self._found:
            *parents, title = map(clean_title, names)
            titled = self._by_title.get(title, [])
            exact = [one for one in titled if _in_order(parents, ({name} for name in one.path[:-1]))]
            named = exact or [
                one for one in self._by_name.get(title, []) if _in_order(parents, (up.names for up in one.ancestors))
            ]
            self._found[names] = named or self._with_id_of(title)
        return self._found[names]

    def _with_id_of(self, title: str) -> list[Heading]:
        holders = self._by_name.get(heading_id, []) if (heading_id := words_and_id(title)[1]) else []
        return holders if len(holders) == 1 else []

    def own_text(self, heading: Heading) -> str:
        """What stands between a heading and the next one, of any level."""
        after = bisect_left(self.headings, heading.body_start, key=lambda other: other.start)
        end = self.headings[after].start if after < len(self.headings) else len(self.lines)
        return self.text(heading.body_start, end).strip("\n")

    @cached_property
    def _by_name(self) -> dict[str, list[Heading]]:
        by_name = defaultdict(list)
        for heading in self.headings:
            for name in heading.names:
                by_name[name].append(heading)
        return by_name

    def nearest(self, name: str) -> list[str]:
        """The names most like one that finds nothing, one for each heading."""
        folded = {known.casefold(): known for known in self._by_name}
        close = [folded[one] for one in get_close_matches(name.casefold(), folded, n=9, cutoff=0.5)]
        best: dict[Heading, str] = {}
        for known in close:
            best.setdefault(self._by_name[known][0], known)
        return list(best.values())[:3]

    def text(self, start: int, end: int) -> str:
        return "\n".join(self.lines[start:end])

    def end_by_hashes_alone(self, heading: Heading) -> int:
        """Where zen, which sees no underlined heading, ends this section."""
        first = bisect_left(self._hashed, heading.end, key=lambda other: other.start)
        later = (self._hashed[index] for index in range(first, len(self._hashed)))
        return next((other.start for other in later if other.level <= heading.level), len(self.lines))

    def uncovered(self, covered: Sequence[Heading], levels: set[int]) -> list[Heading]:
        """Headings at these levels that are not one of `covered`, inside one, or around one."""
        taken = set(covered)
        around = {ancestor for heading in taken for ancestor in heading.ancestors}
        return [
            heading
            for heading in self.headings
            if heading.level in levels and heading not in around and taken.isdisjoint([heading, *heading.ancestors])
        ]


def clean_title(title: str) -> str:
    return _SPACES.sub(" ", title).strip(" ")


def words_and_id(title: str) -> tuple[str, str | None]:
    """`Do not lie {#do_not_lie authority=user}` gives `Do not lie` and `#do_not_lie`."""
    match = _ATTRIBUTES.search(title)
    return (title[: match.start()].rstrip(), match[1]) if match else (title, None)


def level_of(section_text: str) -> int:
    """0 for an underlined heading."""
    first = section_text.lstrip()
    return len(first) - len(first.lstrip("#"))


def body_of(section_text: str) -> str:
    """What stands under a section's heading."""
    return re.sub(r"\A {0,3}(=+|-+)(\n|\Z)", "", section_text.partition("\n")[2]).strip()


def unfenced(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The numbered lines that are outside code fences."""
    fence = ""
    for number, line in enumerate(lines):
        marker = match[1] if (match := _FENCE.match(line)) else ""
        if fence:
            fence = "" if marker.startswith(fence) else fence
        elif marker:
            fence = marker
        else:
            yield number, line


@cache
def block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt
    from mdit_py_plugins.front_matter import front_matter_plugin

    return MarkdownIt("commonmark", {"html": False}).use(front_matter_plugin).disable("inline")


def _hash_headings(lines: Sequence[str]) -> Iterator[Heading]:
    for number, line in unfenced(lines):
        if match := _ATX.match(line):
            title = clean_title(match[2])
            if (bare := title.rstrip("#")).endswith(" "):
                title = bare.rstrip(" ")
            if title:
                yield Heading(len(match[1]), title, number, number + 1)


def _with_underlined(hashed: list[Heading], text: str, lines: Sequence[str]) -> list[Heading]:
    if not any(_UNDERLINE.fullmatch(line) and number and lines[number - 1].strip() for number, line in unfenced(lines)):
        return hashed  # The usual file, spared a parse that is fifty times slower.
    tokens = block_parser().parse(text)
    body_start = tokens[0].map[1] if tokens[0].type == "front_matter" and tokens[0].map else 0
    underlined = [
        Heading(int(token.tag[1]), clean_title(tokens[index + 1].content), token.map[0], token.map[1])
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.markup in ("=", "-") and token.level == 0 and token.map
    ]
    in_body = [heading for heading in hashed if heading.start >= body_start]
    return sorted(in_body + underlined, key=lambda heading: heading.start)


def _nest(headings: list[Heading], line_count: int) -> list[Heading]:
    unclosed: list[Heading] = []
    for heading in headings:
        while unclosed and unclosed[-1].level >= heading.level:
            unclosed.pop().end = heading.start
        heading.parent = unclosed[-1] if unclosed else None
        heading.end = line_count
        unclosed.append(heading)
    return headings


def _in_order(names: Sequence[str], ancestors: Iterable[set[str]]) -> bool:
    remaining = iter(ancestors)
    return all(any(name in known for known in remaining) for name in names)
