"""Other mentions of a value that was masked in one place, such as a call's `phone`.

They are found from the placeholders alone, since the value itself is stored nowhere and a later process may meet it.
"""

import re
from collections.abc import Callable, Iterator, Mapping

from casewright.conversations.personal.fields import NO_VALUES
from casewright.conversations.personal.patterns import OTHER_NUMBER, STREETS
from casewright.conversations.personal.placeholders import DATE, PLACEHOLDER, WORD, folded, readings, through_escapes

BY_TEXT = ("name", "address", "secret")
_BY_DIGITS = ("phone", "card", "iban", "national_id")
MOST_WORDS = 8
"""Of an address's line, or of a passphrase, that an earlier process masked."""
_NUMBER = re.compile(r"(?a)[A-Za-z]{0,5}\d[A-Za-z\d]*(?:(?:[ .-]|\) ?)\d[A-Za-z\d]*){0,8}")
_DATE = re.compile(DATE)
_DATE_SIGN = re.compile(r"[0-9](?:[0-9]{3}|[-/.][0-9]+[-/.])")
_STREET = re.compile(rf"\d|\b(?:{STREETS.lower()})$")
# Names that are words too. Beside another part of the name they are masked in any case.
_WORDS = {
    *("will", "may", "mark", "bill", "grant", "rose", "hope", "long", "young", "white", "black", "brown", "green"),
    *("price", "page", "day", "book", "case", "chase", "best", "good", "love", "can", "van", "von", "der", "the"),
    *("and", "new", "user", "test", "customer", "guest", "assistant", "system", "tool", "support", "agent", "name"),
    *("admin", "root", "anonymous", "default"),
}
_MONTHS = ("april", "may", "june", "august")

Found = tuple[int, int, str]


class Mentions:
    def __init__(self, known: set[str], values: Mapping[str, str], placeholder: Callable[[str, str], str]) -> None:
        """`values` has what this process remembers of the placeholders' values."""
        self._known, self._placeholder = known, placeholder
        kinds = {one: one[1:].partition("-")[0] for one in known}
        self._numbers = [kind for kind in _BY_DIGITS if kind in kinds.values()]
        born = [values.get(one, "") for one, kind in kinds.items() if kind == "birth_date"]
        self._years = {day[:4].lstrip("0") if re.fullmatch(r"\d{4}-\d\d-\d\d", day) else "" for day in born}
        """Only a text with one of these can hold a date of birth. One that is not remembered is empty."""
        self._forgotten = {kind for one, kind in kinds.items() if kind in BY_TEXT and one not in values}
        self._texts = [
            (kinds[one], values[one], one) for one in sorted(known) if one in values and kinds[one] in BY_TEXT
        ]
        self._texts = [(kind, value, one) for kind, value, one in self._texts if _is_telling(kind, value)]

    def __bool__(self) -> bool:
        return bool(self._numbers or self._years or self._forgotten or self._texts)

    def replaced(self, text: str) -> str:
        return through_escapes(text, self._replaced)

    def _replaced(self, text: str) -> str:
        lower = folded(text)
        texts = [one for one in self._texts if one[1] in (text if one[0] == "secret" else lower)]
        texts += self._recovered(text) if self._forgotten else ()
        found = [*_by_text(text, lower, texts)] if texts else []
        found += self._by_digits(text) if len(text) >= 6 else ()
        if not found:
            return text
        kept = [one.span() for one in PLACEHOLDER.finditer(text)]
        taken = bytearray(len(text))
        for start, end in kept:
            taken[start:end] = b"\1" * (end - start)
        parts, done = [], 0
        for start, end, placeholder in sorted(found, key=lambda one: (one[0], -one[1])):
            if start >= done and 1 not in taken[start:end]:
                parts += [text[done:start], placeholder]
                done = end
        return "".join([*parts, text[done:]])

    def _recovered(self, text: str) -> set[tuple[str, str, str]]:
        return {
            (kind, value, placeholder)
            for kind in self._forgotten
            for value in set(_candidates(kind, text))
            if (placeholder := self._placeholder(kind, value)) in self._known and _is_telling(kind, value)
        }

    def _by_digits(self, text: str) -> Iterator[Found]:
        for match in _NUMBER.finditer(text) if self._numbers else ():
            if len(match[0]) < 6:
                continue
            groups = [one.span() for one in re.finditer(r"\w+", match[0])]
            for start, end in ((a[0], b[1]) for n, a in enumerate(groups) for b in groups[n:] if b[1] - a[0] >= 6):
                written = match[0][start:end]
                for kind in self._numbers:
                    is_shaped = kind in ("iban", "national_id") or re.fullmatch(r"[\d ().-]{7,23}", written)
                    if is_shaped and (placeholder := self._placeholder(kind, written)) in self._known:
                        yield match.start() + start, match.start() + end, placeholder
        for sign in _DATE_SIGN.finditer(text) if any(map(text.__contains__, self._years)) else ():
            for match in _DATE.finditer(text, max(0, sign.start() - 20), sign.end() + 8):
                for day in readings(match[0]) if match.start() <= sign.start() < match.end() else ():
                    if (placeholder := self._placeholder("birth_date", day)) in self._known:
                        yield *match.span(), placeholder


def _by_text(text: str, lower: str, values: list[tuple[str, str, str]]) -> Iterator[Found]:
    sure: list[Found] = []
    doubtful: list[Found] = []
    for kind, value, placeholder in values:
        within, wanted = (text, value) if kind == "secret" else (lower, value)
        end = 0
        while (start := within.find(wanted, end)) >= 0:
            end = start + len(wanted)
            if not _stands_alone(kind, text, start, end) or (
                kind == "address" and _is_another_number(lower, start, end)
            ):
                continue
            is_sure = _reads_as_a_name(text, start, end) if kind == "name" else not _is_a_town(kind, value)
            (sure if is_sure else doubtful).append((start, end, placeholder))
    yield from sure
    if doubtful:
        yield from _beside_their_kind(text, doubtful, sure)


def _is_telling(kind: str, value: str) -> bool:
    """A house number or an initial is masked where it is named. Elsewhere it would be any number or letter."""
    if value.lower() in NO_VALUES:
        return False
    if kind == "secret":
        return len(value) >= (6 if value.isalpha() else 4)
    return len(value) >= (4 if kind == "address" else 2)


def _candidates(kind: str, text: str) -> Iterator[str]:
    if kind == "name":
        yield from WORD.findall(folded(text))
        return
    if kind == "secret":
        for pattern in (r"\S+", r"[\w!@#$%^&*+-]+", r"\w+"):
            for word in re.findall(pattern, text):
                yield from (word, word.strip("!*#"), word.strip("\"'`.,;:?()"))
    within = text if kind == "secret" else folded(text)
    words = [one.span() for one in re.finditer(r"\w+", within)]
    for position, (start, _) in enumerate(words):
        yield from (within[start:end] for _, end in words[position : position + MOST_WORDS])


def _stands_alone(kind: str, text: str, start: int, end: int) -> bool:
    """A name also counts within an id such as `ann_lee42`, and any value within a script that has no spaces."""
    before, after = text[max(0, start - 2) : start], text[end : end + 2]
    if text[start:end].isdigit() and (re.fullmatch(r"\d[-.:/]", before) or re.fullmatch(r"[-.:/]\d", after)):
        return False
    joins = str.isalpha if kind == "name" else str.isalnum
    edges = "" if before in ("\\n", "\\t", "\\r") else before[-1:], after[:1]
    return not any(joins(one) and one < "\u0e00" for one in edges)


def _is_another_number(lower: str, start: int, end: int) -> bool:
    """An order or an amount may have the digits of a ZIP code."""
    return lower[start:end].isdigit() and bool(
        re.search(rf"(?:{OTHER_NUMBER}(?<!code)|\btotal)\W{{1,4}}$|[$€£]$", lower[max(0, start - 20) : start])
        or re.match(r" ?(?:dollars|euros|pounds|usd|eur|gbp)\b", lower[end : end + 10])
    )


def _is_a_town(kind: str, value: str) -> bool:
    """Alone it tells of nobody, and a flight to it must keep its meaning."""
    return kind == "address" and value.count(" ") < 2 and not _STREET.search(value)


def _beside_their_kind(text: str, doubtful: list[Found], sure: list[Found]) -> Iterator[Found]:
    everything = [*doubtful, *sure, *((*one.span(), one[0]) for one in PLACEHOLDER.finditer(text))]
    starts, ends = ({(one[side], one[2][:5]) for one in everything} for side in (0, 1))
    for start, end, placeholder in doubtful:
        kind = placeholder[:5]
        gaps = (1,) if kind == "[name" else range(1, 7)
        if any((start - gap, kind) in ends or (end + gap, kind) in starts for gap in gaps):
            yield start, end, placeholder


def _reads_as_a_name(text: str, start: int, end: int) -> bool:
    word = text[start:end]
    if word.lower() in _MONTHS and (re.match(r" \d", text[end : end + 2]) or text[start - 2 : start - 1].isdigit()):
        return False
    if word.lower() in _WORDS or len(word) == 2:
        is_first = not (before := text[max(0, start - 4) : start].strip()) or before[-1] in ".?!"
        return (word.istitle() and not (is_first and word.lower() in _WORDS)) or word.lower() == word.upper()
    return len(word) > 3 or not word.isupper()  # MIA is an airport.
