"""Words, slugs and safe display of text in any script."""

import re
import unicodedata
from collections.abc import Sequence

from casewright.base.secrets import scrubbed

# Scripts written without spaces, in which each character counts as a word: Thai, kana and Han.
UNSPACED = "\u0e01-\u0e5b\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_FULL_WIDTH_PUNCTUATION = "\u3001-\u303f\uff01-\uff0f\uff1a-\uff20"
# Such wide classes are slow to compile, so that waits for their first use.
_WORD = rf"[{UNSPACED}]|[^\s{UNSPACED}{_FULL_WIDTH_PUNCTUATION}]+"
_TOKEN = rf"[{UNSPACED}]|[^\W{UNSPACED}]+"
# C0 and C1 controls but newline and tab, the overrides that reverse text, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e\ud800-\udfff]")


def count_words(text: str) -> int:
    return sum(1 for _ in re.finditer(_WORD, text))


def tokens(text: str) -> list[str]:
    """The words of a text without case or punctuation, for comparing wordings."""
    return re.findall(_TOKEN, unicodedata.normalize("NFKC", text).casefold())


def fold_case(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())


def has_words(text: str, query: str) -> bool:
    """Whether each word of the query is somewhere in the text, whatever their case."""
    folded = fold_case(text)
    return all(word in folded for word in fold_case(query).split())


def one_line(text: str, limit: int | None = None) -> str:
    line = " ".join(text.split())
    if limit is not None and len(line) > limit:  # What a cut leaves of a key could no longer be recognised.
        line = scrubbed(line)
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


def slug(text: str, limit: int) -> str:
    """Lower-case ASCII words joined by dashes; empty for a script that has no such spelling."""
    plain = unicodedata.normalize("NFKD", text[: limit * 8].replace("'", "").replace("’", "")).casefold()
    joined = "-".join(re.findall("[a-z0-9]+", re.sub("[\u0300-\u036f]", "", plain)))
    return joined if len(joined) <= limit else joined[: limit + 1].rpartition("-")[0] or joined[:limit]


def printable(text: str) -> str:
    """Text as a terminal, the workbench or a report may show it."""
    return without_controls(scrubbed(text))


def without_controls(text: str) -> str:
    """Text that cannot drive a terminal: control characters become visible symbols."""
    return _UNPRINTABLE.sub(_symbol, text.replace("\r\n", "\n"))


def _symbol(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def first_of(names: Sequence[str], noun: str) -> str:
    """As in "a and 2 other cases"."""
    return names[0] + (f" and {counted(len(names) - 1, f'other {noun}')}" if names[1:] else "")


def money(cost: float, places: int = 4) -> str:
    """A small cost must not look like none."""
    least = 10**-places
    return f"<{least:.{places}f}" if 0 < cost < least else f"{cost:.{places}f}"


def percent(share: float, places: int = 0) -> str:
    """With as many more places as it takes for only none to look like 0%, and only all like 100%."""
    while 0 < share < 1 and round(share * 100, places) in (0, 100) and places < 6:
        places += 1
    return f"{share:.{places}%}"


def cut_short(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "\n[cut short]"


def both_ends(text: str, limit: int) -> str:
    """For a text whose end matters: a question follows its system prompt, and an answer its reasoning."""
    return text if len(text) <= limit else f"{text[: limit // 2]}\n[the middle is left out]\n{text[-limit // 2 :]}"
