"""What stands in a masked value's place, and which spellings count as one value."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import lru_cache

KINDS = ("secret", "email", "phone", "card", "iban", "national_id", "ip", "name", "address", "birth_date")
PLACEHOLDER = re.compile(r"(\[[a-z_]+-[0-9a-f]{10}\])")
KIND_ONLY = re.compile(rf"\[(?:{'|'.join(KINDS)})\]")
WORD = re.compile(r"[^\W\d_](?:[^\W\d_]|[\u0300-\u036f\u0900-\u0dff])*")
"""A name is masked a word at a time, so that a full name agrees with a call's `first_name` and `last_name`."""
ADDRESS_PART = re.compile(r"(?![A-Z]{2}(?: \d{5}\b|,|$))\b\w(?:(?! \d{5}(?:-\d{4})?(?:,|$))[^,\n])*(?<=\w)")
"""Likewise an address is masked by its lines, its town and its ZIP code. A state's two letters stay."""

_ESCAPED_LETTER = re.compile(r"(?<!\\)\\++u(?!00[0-7])([0-9a-fA-F]{4})")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH, _DAY = rf"(?i:{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?", r"\d\d?(?:st|nd|rd|th)?"
DATE = (
    r"\b(?=[\dJFMASONDjfmasond])(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)?"
    rf"|(?:{_MONTH} {_DAY}|{_DAY} (?:of )?{_MONTH}),? \d{{4}})(?!\d)"
)


def outside_placeholders(text: str, rule: Callable[[str], str]) -> str:
    if "[" not in text:
        return rule(text)
    return "".join(part if position % 2 else rule(part) for position, part in enumerate(PLACEHOLDER.split(text)))


def through_escapes(text: str, rule: Callable[[str], str]) -> str:
    """JSON spells an accented letter as an escape. Text that the rule leaves alone keeps that spelling."""
    if "\\u" not in text:
        return rule(text)
    plain = _ESCAPED_LETTER.sub(lambda one: letter if (letter := chr(int(one[1], 16))).isprintable() else one[0], text)
    return text if (changed := rule(plain)) == plain else changed


def without_hashes(text: str) -> str:
    return PLACEHOLDER.sub(lambda found: found[0].rpartition("-")[0] + "]", text)


def folded(text: str) -> str:
    """In lower case, with every character at its old position."""
    return text.replace("İ", "I").lower().replace("ς", "σ") if not text.isascii() else text.lower()


def normal_form(kind: str, value: str) -> str:
    """What is hashed. Changing it for a kind changes the placeholders that projects have stored."""
    match kind:
        case "email":
            return value.lower().replace("%40", "@")
        case "card":
            return re.sub(r"\D", "", value) or value
        case "phone":  # However it is spaced, and with or without its country and its extension.
            return re.sub(r"\D", "", re.split(r"(?i)x|ext", value)[0])[-9:] or value
        case "iban" | "national_id":
            return re.sub(r"[\W_]", "", value).upper()
        case "name" | "address" | "ip":
            return folded(value)
        case "birth_date":
            return readings(value)[0]
    return value


@lru_cache(4096)
def readings(written: str) -> list[str]:
    """The days that a date may mean, in ISO's form, or else the text itself."""
    numbers = [int(one) for one in re.findall(r"\d{1,4}", written)]
    months = [number for number, name in enumerate(_MONTHS, 1) if name in written.lower()]
    orders, days = [], []
    if months and len(numbers) == 2:
        orders = [(numbers[1], months[0], numbers[0])]
    elif len(numbers) >= 3:
        first, second, third = numbers[:3]
        orders = [(first, second, third)] if first > 31 else [(third, first, second), (third, second, first)]
    for order in orders:
        with suppress(ValueError):
            days.append(date(*order).isoformat())
    return days or [written]
