"""Changes to Markdown that leave every word, number and sign as it was. In doubt, a change is not one of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from casewright.sources.markdown import unfenced

_PLAIN = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "…": "...", "\xa0": " ", "\u202f": " ", "\u2011": "-"})
_CODE = re.compile(r"(`+[^`]*`+|\$[^$]*\$)")
_LETTER = r"[^\W\d_]"
# Only between words, and spaced alike on both sides: anywhere else it may be a minus, a range or an option.
_BEFORE, _AFTER = (
    rf"(?:(?<={_LETTER}{{2}})|(?<={_LETTER}[*\"')\]]))",
    rf"(?=[*\"\[]{{0,2}}(?:{_LETTER}{{2}}|[aI][ '’]))",
)
_DASH = re.compile(rf"{_BEFORE}(?:—|---| (?:—|–|-{{2,3}}) ){_AFTER}")
_EM_DASH = re.compile(rf"{_BEFORE}(?:—|---| (?:—|---)[ \xa0]){_AFTER}")  # No program has one, but an example may.
_BULLET = re.compile(rf"^\* (?=\**{_LETTER}{{2}})")
_EMPHASIS = re.compile(rf"(?<!\S)_({_LETTER}(?:{_LETTER}|[ '-])*{_LETTER})_(?![\w*])")
_GOES_ON = re.compile(rf"[\"'“‘(]?{_LETTER}")
_LABELLED = re.compile(r"\w+(?: \w+)?[:：]|\w[.)] ")
_STANDS_ALONE = re.compile(r" {4}|\t|\s*[#|<]|\s*[-=]{3}")


@dataclass
class _Paragraph:
    lines: list[str]
    """With the blank ones after it."""
    is_code: bool = False

    @property
    def wording(self) -> str:
        if self.is_code:
            return _EM_DASH.sub("—", "\n".join(self.lines))
        first = self.lines[0]
        pieces = _CODE.split(" ".join(filter(None, (line.strip(" ") for line in self.lines))))
        pieces[::2] = map(_plain, pieces[::2])
        return first[: len(first) - len(first.lstrip())] + _BULLET.sub("- ", "".join(pieces))


def _plain(prose: str) -> str:
    return _EMPHASIS.sub(r"*\1*", _DASH.sub("—", re.sub(" +", " ", prose.translate(_PLAIN))))


def _paragraphs(text: str) -> Iterator[_Paragraph]:
    lines = text.split("\n")
    prose, last = dict(unfenced(lines)), None
    for number, line in enumerate(lines):
        is_code = number not in prose or line.startswith(("    ", "\t"))
        if last and number in prose and (not line or (not is_code and _continues(last, line.lstrip()))):
            last.lines.append(line)
            continue
        if last:
            yield last
        last = _Paragraph([line], is_code)
    if last:
        yield last


def _continues(paragraph: _Paragraph, line: str) -> bool:
    is_open = paragraph.lines[-1] and not paragraph.is_code and not _STANDS_ALONE.match(paragraph.lines[0])
    return bool(is_open and _GOES_ON.match(line) and not _LABELLED.match(line))


def fold_typography(old: str, new: str) -> tuple[str, int]:
    """The old text with the new one's typography wherever nothing else changed, and in how many paragraphs."""
    before, after = list(_paragraphs(old)), list(_paragraphs(new))
    matcher = SequenceMatcher(None, [one.wording for one in before], [one.wording for one in after])
    folded = 0
    for start, other, size in matcher.get_matching_blocks():
        for was, now in zip(before[start : start + size], after[other : other + size], strict=True):
            folded += list(filter(None, was.lines)) != list(filter(None, now.lines))
            was.lines = now.lines
    return "\n".join(line for one in before for line in one.lines), folded


def unwrapped(text: str) -> str:
    """Each paragraph on one line, so that wrapping it anew does not hide the one word that changed."""
    return "\n".join(
        " ".join([one.lines[0], *filter(None, map(str.strip, one.lines[1:]))]) + "\n" * one.lines[1:].count("")
        for one in _paragraphs(text)
    )


def differs_only_in_typography(old: str, new: str) -> bool:
    return old != new and [one.wording for one in _paragraphs(old)] == [one.wording for one in _paragraphs(new)]
