"""Finding an answer in a reply as whole words and whole numbers, in any script."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from regex import Pattern

# Nothing shows where a word of these scripts ends. A run of katakana is one word.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_KATAKANA = r"[\p{Katakana}ー]"
_LETTER = rf"[[\p{{L}}\p{{M}}]--{_UNSPACED}--{_KATAKANA}--\p{{Variation_Selector}}]"
_WORD = rf"[{_LETTER}\p{{N}}]"
_NUMERAL = r"[\p{N}〇零一二三四五六七八九十百千万萬亿億]"
_MAGNITUDE = "dozen|hundred|thousand|lakh|million|crore|billion|trillion|mn|bn"
_HYPHEN = r"[\-\u2010\u2011]"
_IN_NUMBER = rf"[.,:/'’\u066b\u066c\uff0e\u2013{_HYPHEN}]"

# What stands before and after a place that is inside a word or a number.
_INSIDE = (
    (_WORD, rf"[{_WORD}--\p{{Hangul}}]"),
    (r"\p{Hangul}", r"\p{Hangul}"),  # After a number or a foreign word, Hangul is a counter or a particle.
    (_KATAKANA, _KATAKANA),
    (r"\S", r"[\p{M}--\p{Variation_Selector}]"),
    (_NUMERAL, _NUMERAL),
    (_WORD, rf"_+{_WORD}"),  # card_arrival
    (rf"{_WORD}_+", _WORD),
    (_LETTER, rf"{_HYPHEN}{_WORD}"),  # non-refundable
    (rf"{_WORD}{_HYPHEN}", _WORD),
    (_WORD, rf"[.@]{_LETTER}|@\d"),  # example.com and a@b.com
    (rf"{_WORD}[.@]", _LETTER),
    (rf"{_WORD}[.+%'@]", r"[\w.+%\-]{1,64}@\w"),
    (_LETTER, r"\+\+|[+#](?!\w)"),  # C++, C# and A+
    (rf"{_LETTER}\+", r"\+"),
    (_WORD, rf" (?i:{_MAGNITUDE})\b"),  # £4 million
    (r"\d", r" (?:\d/\d|[¼-¾⅐-⅞])|\^\d"),  # 4 1/2 and 4^2
    (r"[nN]", r"['’][tT]\b"),  # can't
    (r"\d", rf"(?!\.00?(?!{_IN_NUMBER}?\d| (?i:{_MAGNITUDE})\b)){_IN_NUMBER}\d"),  # 4.50 and 4,000, not 4.00
    (rf"\d{_IN_NUMBER}", r"\d"),
    (r"(?<!\d)\d{1,3}", r" \d{3}(?!\d)"),  # 4 000
    (r"(?<!\d)\d{1,3} ", r"\d{3}(?!\d)"),
    (r"(?<![\w.])\.", r"\d"),  # .5
    (rf"(?<!{_WORD}|-)[\-\u2212]\p{{Sc}}?", r"\p{Sc}?\d"),  # -8 and -£4
)


@cache
def _inside() -> "Pattern[str]":
    import regex

    return regex.compile("|".join(f"(?<={before})(?={after})" for before, after in _INSIDE), regex.VERSION1)


def has_whole(text: str, answer: str) -> bool:
    """Whether the answer is in the text, and neither starts nor ends in the middle of a word or a number."""
    text, answer = ("\n".join(" ".join(line.split()) for line in one.strip().splitlines()) for one in (text, answer))
    unwrapped, answer = text.replace("\n", " "), answer.replace("\n", " ")
    start = unwrapped.find(answer) if answer else -1
    while start >= 0 and (_inside().match(text, start) or _inside().match(text, start + len(answer))):
        start = unwrapped.find(answer, start + 1)
    return start >= 0
