"""The details that free text gives away by their shape, or by the words beside them."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from casewright.base.secrets import WIDE_RULES
from casewright.conversations.personal.fields import CAPITALISED, FULL_NAME, PHONE_NAME
from casewright.conversations.personal.numbers import (
    NATIONAL_IDS,
    iban_at_start,
    is_card,
    is_ip,
    is_national_id,
    is_phone,
)
from casewright.conversations.personal.placeholders import DATE, folded

_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_WORD_CHARACTERS = bytes.maketrans(b"abcdefghijklmnopqrstuvwxyz0_-", b"w" * 29)


@dataclass(frozen=True)
class Rule:
    kind: str
    sign: str
    """A cheap test of the text in lower case, with every digit as 0."""
    written: str
    """The pattern. Its last group, if it has one, is the value."""
    confirmed: Callable[[str, re.Match[str]], str | bool] = lambda value, match: True
    """Whether the value is one, or the start of it that is."""

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(self.written)

    def replaced(self, change: Callable[[re.Match[str]], str], text: str) -> str:
        """In a long text, a number is looked for only around its signs."""
        if len(text) < 1000 or not self.sign.startswith("0"):
            return self.pattern.sub(change, text)
        outline, sign, parts = outline_of(text), re.compile(self.sign), []
        done, searched, reach = 0, 0, 200 if self.kind == "address" else 60
        while hit := sign.search(outline, searched):
            found = self.pattern.search(text, max(done, hit.start() - 40), hit.end() + reach)
            if found and found.start() < hit.end():
                parts += [text[done : found.start()], change(found)]
                done, searched = found.end(), max(found.end(), hit.start())
            else:
                searched = hit.end()
        return "".join([*parts, text[done:]])


class Signs:
    """Which rules a text may need. A sign that several rules share is looked for once."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._words, self._runs = defaultdict[str, list[int]](list), defaultdict[bytes, list[int]](list)
        self._patterns = defaultdict[re.Pattern[str], list[int]](list)
        for position, rule in enumerate(rules):
            if re.fullmatch(r"[\w @%:/'’|]+", rule.sign):  # Looking for each word is many times as quick as a pattern.
                for word in rule.sign.split("|"):
                    self._words[word].append(position)
            elif run := re.fullmatch(r"(?:\\w|\[\\w-\])\{(\d+)\}", rule.sign):  # And so is looking for a long word.
                self._runs[b"w" * int(run[1])].append(position)
            else:
                self._patterns[re.compile(rule.sign)].append(position)

    def rules_for(self, outline: str) -> list[Rule]:
        """In their order."""
        runs = outline.encode().translate(_WORD_CHARACTERS)
        found = [positions for word, positions in self._words.items() if word in outline]
        found += [positions for run, positions in self._runs.items() if run in runs]
        found += [positions for pattern, positions in self._patterns.items() if pattern.search(outline)]
        return [self._rules[position] for position in sorted(set[int]().union(*found))] if found else []


@cache
def signs_of(*, personal: bool) -> Signs:
    return Signs(SECRETS + PERSONAL * personal)


def outline_of(text: str) -> str:
    """What signs are looked for in. Each character keeps its position."""
    return folded(text).encode(errors="replace").translate(_ZEROS).decode()


# Scripts that are written without spaces would make a whole sentence part of an address.
_LETTER = r"\w\u00c0-\u024f\u0300-\u052f"
_GAP = r" .\xa0\u202f\u2010-\u2013-"
_START = r"(?:\\[nrt]|(?<!\w)(?<!\w[.-]))"
_END = r"(?!\w|[.-]\d)"
_IS = r"(?i:['’]s| is| was)?[\s:=#*?]{1,6}"
_EXTENSION = r"(?: ?(?:x|ext\.? ?)\d{1,6})?"
_USUAL_PHONE = (
    rf"(?:1[{_GAP}])?(?:\(\d{{3}}\)[ \xa0]?|\d{{3}}[{_GAP}])\d{{3}}[{_GAP}]\d{{4}}"
    r"|\(?0[1-9]\d{0,3}\)? \d{3,4} ?\d{3,4}|0[1-9](?:[ .]\d\d){4}"
)
_PHONE_WORDS = rf"{PHONE_NAME}|\b(?:call(?:ed|ing|back)?|ring|dial|text|sms|messages?|reach|contact|answer(?:ing)?)\b"
_PHONE_LABELS = r"phone|mobile|cell|tel|fax|office|desk|home|work"
OTHER_NUMBER = r"\b(?:order|invoice|tracking|parcel|ticket|ref|reference|booking|serial|sku|isbn|id|version|code)\b"
_ID_WORDS = (
    r"ssn|social security|social insurance|national (?:id|identity|insurance)|passport|driv(?:er['’]?s?|ing) licen[cs]e"
    r"|tax(?:payer)? (?:id|identification|file)|id card|identity (?:card|number)|nhs|nino|aadhaa?r|pesel|bsn|cpf|dni"
)
STREETS = (
    "Street|St|Avenue|Ave|Road|Rd|Drive|Dr|Lane|Ln|Boulevard|Blvd|Court|Ct|Place|Way|Terrace|Square|Crescent|Close"
    "|Parkway|Highway"
)
_STREET_ENDINGS = "straße|strasse|gasse|platz|weg|straat|laan|gatan|vägen|gade|vej|veien|katu"
_FLAT = r"(?:,?\s{1,3}(?:Apt|Apartment|Suite|Unit|Flat)\.? #?\d\w{0,5})?"
_TOWN = rf"(?:,\s(?:{CAPITALISED},? ){{1,4}}(?:\d{{5}}(?:-\d{{4}})?|[A-Z]{{1,2}}\d[A-Z\d]? \d[A-Z]{{2}})\b)?"


def _before(match: re.Match[str]) -> str:
    start = match.start(match.lastindex or 0)
    return match.string[max(0, start - 40) : start].lower()


def _is_a_card(value: str, match: re.Match[str]) -> bool:
    """What is called a card is one, even with a digit mistyped."""
    return is_card(value) or bool(re.search(r"\b(?:card|cc)(?: number| no)?(?: is)?\W{1,4}$", _before(match)))


def _is_a_phone(value: str, match: re.Match[str]) -> bool:
    if len(value) < 7:
        return False
    number, before = re.split(" ?[ex]", value)[0], _before(match)
    digits = re.sub(r"\D", "", number)
    if not 7 <= len(digits) <= 15 or re.search(r"\d{4}([-.])\d\d?\1\d\d?\b|\b\d\d?([-.])\d\d?\2\d{4}\b", number):
        return False
    if re.fullmatch(r"\d+\.\d+|\d{1,3}(?:\.\d{1,3}){3}|(?:19|20)\d\d\W(?:19|20)\d\d", number):
        return False
    if any(usual.end() < len(number) for usual in re.finditer(rf"\b(?:{_USUAL_PHONE})\b", number)):
        return False  # Another number follows it. The next rule takes the phone's alone.
    if re.search(rf"(?:{OTHER_NUMBER})\D{{0,12}}$|[$€£#] ?$", before):
        return False
    if re.search(rf"\b(?:{_PHONE_LABELS})\W{{1,4}}$", before):
        return True
    if number == digits:
        return bool(re.search(rf"(?:{PHONE_NAME}|\b(?:call|ring|dial)\b)[a-z ]{{0,20}}\W{{0,3}}$", before))
    if re.search(rf"(?:{_PHONE_WORDS})\D{{0,25}}$", before):
        return True
    if re.match(rf"(?i)[ (-]{{1,3}}(?:{_PHONE_LABELS})\b", match.string[match.end() : match.end() + 12]):
        return True
    if re.match(r"\(0\d{1,4}\)", number):  # An area code.
        return len(digits) >= 9
    is_amount = re.fullmatch(r"[1-9]\d{0,2}(?:[ .]\d{3})*[ .]000|[1-9]\d?(?:[ .]\d{3})+", number)
    return len(digits) >= 9 and not is_amount and is_phone(number)


SECRETS = [Rule("secret", sign, pattern) for sign, pattern in WIDE_RULES]
PERSONAL = [
    Rule(
        "email",
        "@|%00",
        rf"(?a)(?:\\[nrt]|(?<![{_LETTER}.+%-]))(?!git@[\w.-]+[:/]\w)"
        rf"([{_LETTER}.+%-][{_LETTER}.+%'-]{{0,63}}(?:@|%40)(?!\dx\.(?:png|jpe?g|webp|gif|svg)\b)"
        rf"(?:[{_LETTER}-]{{1,63}}\.){{1,8}}(?:[A-Za-z]{{2,24}}|рф))",
    ),
    Rule(
        "iban",
        r"00(?<=[a-z][a-z]00) ?[a-z0]{4} ?[a-z0]{4}",
        rf"(?a){_START}([A-Za-z]{{2}}\d\d(?: ?[A-Za-z\d]{{4}}){{2,7}}(?: ?[A-Za-z\d]{{1,3}})?)\b",
        lambda value, _: iban_at_start(value),
    ),
    Rule("iban", "iban", rf"(?a)(?i:iban){_IS}([A-Z]{{2}}\d\d(?: ?[A-Z\d]{{4}}){{2,7}}(?: ?\d{{1,3}})?)\b"),
    Rule(
        "card",
        rf"0000[{_GAP}]?0000",
        rf"(?a)(?:\\[nrt]|(?<!\w)(?<!\d[.-]))(\d{{4}}(?:[{_GAP}]\d{{4}}){{3}}[{_GAP}]\d{{3}})(?!\w|-\d)",
        lambda value, _: is_card(value) and not is_card(value[:19]),  # Else the last three are its security code.
    ),
    Rule(
        "card",
        rf"0000[{_GAP}]?0000",
        rf"(?a)(?:\\[nrt]|(?<!\w)(?<!\d[.-]))(?!(?<=\+)\d{{12}}\b)"
        rf"(\d{{12,19}}|\d{{4}}(?:[{_GAP}]\d{{4}}){{3}}|\d{{4}}[{_GAP}]\d{{6}}[{_GAP}]\d{{4,5}})(?!\w|-\d)",
        _is_a_card,
    ),
    Rule(
        "phone",
        r"\+0",
        r"(?a)(?:\\[nrt]|(?<![\w+]))(?!\+\d+\.\d{1,8}(?![\d]|[.-]\d))"
        rf"(\+[1-9](?:[(){_GAP}]{{0,2}}\d){{7,14}}{_EXTENSION})(?!\d)",
    ),
    Rule(
        "national_id",
        "ssn|social |national |passport|licen|tax|id card|identity|nhs|nino|aadha|pesel|bsn|cpf|dni",
        rf"(?a)(?i:\b(?:{_ID_WORDS})\b)[^\d\n.]{{0,25}}?\n?"
        r"\b((?=(?:[A-Z .-]{0,6}\d){5})(?!\d{4}-\d\d-\d\d\b)[A-Z]{0,5}-?\d[A-Z\d]*(?:[ .-]\d[A-Z\d]*){0,6})\b",
    ),
    Rule(
        "national_id",
        r"00(?:0000|-00-0000|\.00\.00-|0\.000|00 0000| 000 000|[a-z]000[a-z])",
        rf"(?a){_START}({'|'.join(f'(?:{shape}){_END}' for shape in NATIONAL_IDS.values())})",
        lambda value, _: is_national_id(value),
    ),
    # A British National Insurance number has no check digit.
    Rule("national_id", r"00 ?00 ?00 ?[a-d]\b", r"\b[A-CEGHJ-PR-TW-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]\b"),
    Rule(
        "ip",
        r":(?::|[0a-f]{1,4}:[0a-f]{1,4}:[0a-f]{1,4}:)",
        r"(?a)(?:\\[nrt]|(?<!\w))((?:[\da-fA-F]{0,4}:){2,7}(?:\d{1,3}(?:\.\d{1,3}){3}|[\da-fA-F]{1,4}|(?<=::)))(?!\w)",
        lambda value, _: is_ip(value),
    ),
    Rule(
        "ip",
        r"0\.0{1,3}\.0{1,3}\.0",
        r"(?a)(?:\\[nrt]|(?<!\w)(?<!\d\.))(\d{1,3}(?:\.\d{1,3}){3})(?!\w|\.\d)",
        lambda value, match: is_ip(value) and not re.search(r"(?:version|section|chrome/|==)\W{0,3}$", _before(match)),
    ),
    Rule("birth_date", "born|birth|dob", rf"(?i:\b(?:born|birth(?:day|date)?|dob)\b)[^\d\n]{{0,20}}?({DATE})"),
    Rule(
        "phone",
        rf"0(?:[(){_GAP}]{{0,2}}0){{6}}",
        rf"(?a){_START}(?<!\d[:,/])((?:\(\d{{1,5}}\) ?|\d)\d{{0,14}}(?:(?:[{_GAP}]| ?\(\d{{1,4}}\) ?)\d{{1,10}}){{0,6}}"
        rf"{_EXTENSION})(?!\w|[:/.-]\d)",
        _is_a_phone,
    ),
    Rule("phone", rf"00[{_GAP}]00", rf"(?a){_START}((?:{_USUAL_PHONE}){_EXTENSION}){_END}"),
    Rule(
        "phone",
        "phone|mobile|tel|fax|cell|whatsapp|call me|text me|reach me",
        rf"(?ia)(?:{PHONE_NAME}|(?:call|text|reach) me)(?: is| at| on)?\W{{1,4}}(\d(?:[ .-]?\d){{6,14}})\b",
    ),
    Rule(
        "address",
        rf"0[a-z]? (?:\S+ ){{1,4}}(?:{STREETS.lower()})\b",
        rf"\b\d{{1,6}}[A-Za-z]? (?:(?:{CAPITALISED}\.?|\d{{1,3}}(?:st|nd|rd|th)) ){{1,4}}(?:{STREETS})\b"
        rf"{_FLAT}{_TOWN}",
        lambda value, _: not re.search(r"(?i)\b(?:hard|flash|disk|usb|thumb|ssd|state|wheel) drive$", value),
    ),
    Rule("address", _STREET_ENDINGS, rf"\b{CAPITALISED}(?:{_STREET_ENDINGS}) \d{{1,4}}[a-z]?\b{_FLAT}"),
    Rule(
        "address",
        "address|live",
        r"(?i:\b(?:my|our|home|new|billing|shipping|delivery|postal) address(?: is:?|:)|\blives? at)\s{1,3}"
        r"((?=[^\n.?!]{0,40}\d)(?=[^\n.?!]{0,40}[^\W\d]{3})\w(?:[^\n.?!\"]|\.(?= ?\d)){4,120}(?<=\w))",
    ),
    Rule(
        "address",
        "zip|post",
        rf"(?i:\b(?:zip|post(?:al)?) ?code|\bzip(?=:)|(?-i:\bZIP)){_IS}"
        r"((?=[A-Z]{0,2}\d)[A-Z\d]{2,6}(?:[ -](?:\d[A-Z\d]{1,3}|[A-Z]{2}))?)\b",
    ),
    Rule(
        "name",
        "name(?: is|['’:*])",
        r"(?i:\b(?:my|his|her) (?:(?:full|first|last|maiden) |sur)?name(?: is|['’]s)"
        rf"|\b(?:(?:full|first|last|customer|passenger|patient) |sur)name\**:\**) ({FULL_NAME})",
    ),
]
