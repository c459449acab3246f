"""Changes to Markdown that leave every word, number and sign as it was. In doubt, a change is not one of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from casewright.files.formats.diffs import pieces_of
from casewright.sources.markdown import unfenced
from casewright.sources.source import MARKDOWN_SUFFIXES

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
_NO_NEW_BLOCK = re.compile(r"(?![-*+] |\d+[.)] |[#>|<]|[-=*_]{3}|\$\$|:::|!!!|\[[^]]*\]:).")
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

    @property
    def unwrapped(self) -> str:
        return " ".join([self.lines[0], *filter(None, map(str.strip, self.lines[1:]))]) + self._blanks

    @property
    def plain(self) -> str:
        return self.wording.rstrip("\n") + self._blanks

    @property
    def _blanks(self) -> str:
        return "\n" * self.lines[1:].count("")


def _plain(prose: str) -> str:
    return _EMPHASIS.sub(r"*\1*", _DASH.sub("—", re.sub(" +", " ", prose.translate(_PLAIN))))


def _paragraphs(text: str, goes_on: re.Pattern[str] = _GOES_ON) -> Iterator[_Paragraph]:
    lines = text.split("\n")
    prose, last = dict(unfenced(lines)), None
    for number, line in enumerate(lines):
        is_code = number not in prose or line.startswith(("    ", "\t"))
        if last and number in prose and (not line or (not is_code and _continues(last, line.lstrip(), goes_on))):
            last.lines.append(line)
            continue
        if last:
            yield last
        last = _Paragraph([line], is_code)
    if last:
        yield last


def _continues(paragraph: _Paragraph, line: str, goes_on: re.Pattern[str]) -> bool:
    is_open = paragraph.lines[-1] and not paragraph.is_code and not _STANDS_ALONE.match(paragraph.lines[0])
    return bool(is_open and goes_on.match(line) and not _LABELLED.match(line))


def fold_typography(old: str, new: str) -> tuple[str, int]:
    """The old text with the new one's typography, `unwrapped`, and in how many paragraphs that differed."""
    before, after = list(_paragraphs(old)), list(_paragraphs(new))
    matcher = SequenceMatcher(None, [one.wording for one in before], [one.wording for one in after])
    texts, folded = list[str](), 0
    for tag, start, end, other, other_end in matcher.get_opcodes():
        was, now = before[start:end], after[other:other_end]
        if tag == "equal":
            texts += [one.unwrapped for one in now]
            folded += sum([*filter(None, a.lines)] != [*filter(None, b.lines)] for a, b in zip(was, now, strict=True))
        elif was:
            texts.append(restyled := _restyled(was, now))
            own = "\n".join(one.unwrapped for one in was)
            folded += sum(a != b for a, b in zip(own.split("\n"), restyled.split("\n"), strict=False))
    return "\n".join(texts), folded


def _restyled(was: list[_Paragraph], now: list[_Paragraph]) -> str:
    """Paragraphs with a real change: the new text wherever the plain forms agree, and the old words elsewhere."""
    from rapidfuzz.distance import Indel

    old, new = (pieces_of("\n".join(one.unwrapped for one in side)) for side in (was, now))
    plain_old, plain_new = (pieces_of("\n".join(one.plain for one in side)) for side in (was, now))
    # Each piece of a plain form, as its own text has it.
    as_old, as_new = _as_written(plain_old, old), _as_written(plain_new, new)
    merged = [
        piece
        for step in Indel.opcodes(plain_old, plain_new)
        for piece in (
            as_new[step.dest_start : step.dest_end] if step.tag == "equal" else as_old[step.src_start : step.src_end]
        )
    ]
    # A dash is plain only between words, so the plain forms can differ where the texts do not.
    text = "".join(merged)
    return text if 0 < Indel.distance(pieces_of(text), new) < Indel.distance(old, new) else "".join(old)


def _as_written(plain: list[str], written: list[str]) -> list[str]:
    """For each plain piece, the text that it stands for. Together they are the whole of `written`."""
    from rapidfuzz.distance import Levenshtein

    text, owners = "".join(written), [at for at, piece in enumerate(plain) for _ in piece]
    found = [""] * len(plain)
    for step in Levenshtein.opcodes("".join(plain), text) if plain else ():
        for offset, character in enumerate(text[step.dest_start : step.dest_end]):
            at = step.src_start + offset * (step.tag != "insert")
            found[owners[min(at, len(owners) - 1)]] += character
    return found


def unwrapped(text: str) -> str:
    """Each paragraph on one line, so that wrapping it anew does not hide the one word that changed."""
    return "\n".join(one.unwrapped for one in _paragraphs(text))


def reflowed(file: str, text: str) -> str:
    """Only for reading at any width, so it also joins a line that starts with a sign or a number."""
    if not file.lower().endswith(MARKDOWN_SUFFIXES):
        return text
    return "\n".join(one.unwrapped for one in _paragraphs(text, _NO_NEW_BLOCK))


def differs_only_in_typography(old: str, new: str) -> bool:
    return old != new and [one.wording for one in _paragraphs(old)] == [one.wording for one in _paragraphs(new)]
