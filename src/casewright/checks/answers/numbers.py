"""Numbers as people and LaTeX write them, and the one that a reply gives as its answer."""

import re
import unicodedata
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from casewright.checks.answers.statements import (
    AND,
    LONGEST_STATEMENT,
    OR,
    TAKEN_BACK,
    NoAnswerError,
    Statement,
    ambiguous,
    plain,
    spoken,
    stated,
    unopposed,
)

_SCALES = {"thousand": 3, "million": 6, "billion": 9, "trillion": 12, "万": 4, "萬": 4, "亿": 8, "億": 8}
_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_DIGITS = (
    r"(?P<english>(?!0)\d{1,3}(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?)(?!,?\d)"
    r"|(?P<continental>\d{1,3}(?:(?:\.\d{3})+,\d+|(?:\.\d{3}){2,}))(?!\d)"
    r"|(?P<simple>\d{1,3}(?:[ '’]\d{3})+(?![\d/])(?:[.,]\d+)?"
    r"|(?<!\d,)(?<![(\[{])\d+,\d+(?!,?\d)|\d+(?:\.\d+)?|(?<![\w.])\.\d+)"
)
_NUMBER = re.compile(
    r"(?P<sign>(?<![A-Za-z\d)])-)?(?<![A-Za-z_\d])"
    r"(?:(?:(?P<whole>\d+) )?(?P<over>\d+(?:\.\d+)?) ?/ ?(?P<under>\d+(?:\.\d+)?)(?!,?\d)"
    rf"|(?:{_DIGITS})(?:(?:[eE]| ?[x×*·] ?10\^)(?P<power>[-+]?\d{{1,3}})(?!\d))?)"
    rf"(?: ?(?P<scale>{'|'.join(_SCALES)}))?(?P<percent> ?(?:%|per ?cent\b))?"
)
_FRACTION = re.compile(r"(-?)(\d*) ?\\[dtc]?frac ?(?:\{(-?)([\d., ]+)\}|(\d))(?:\{([\d., ]+)\}|(\d))")
_SIGNS = str.maketrans("−–\u00a0\u202f\u2009⁄٫٬٪", "--   /.,%", "€£¥₹")
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_REWRITES = (
    (r"(?<=\d)\\,(?=\d{3})|\\!|\^ ?\{?\\circ\}?|\\(?=%)", ""),
    (r"\{,\}", ","),
    (r"\\,", " "),
    (r"\\(?:mu|Omega)\b", " "),
    (r"(?<=\d) (?:Million(?:en)?|mill[oó]n(?:es)?|milh(?:ão|ões)|milion[ei]|млн|миллион\w*)\b", " million"),
    (r"\\times|\\cdot", "×"),
    (r"\\approx|≈", "="),
    (r"\^\{([-+]?\d+)\}", r"^\1"),
    (r"((?<![A-Za-z\\])(?:[ckm]?m|s|ft|in|yd|mi)|[A-Za-z]{4})\^-?\d", r"\1"),
    (r"(?<![\d.×x*·])(?<![×x*·] )10\^", "1×10^"),
    (r"(?<![A-Za-z])(?:Rs\.?|USD|EUR|GBP|US|R)(?=\d)", ""),
)
_PART_BEFORE = re.compile(r"(?:[\^√{/]|\\sqrt ?|sqrt ?\(|\d:|[\da-z)] ?[+×] ?|\d ?[*-] ?|[<>≤≥±] ?|\\[a-z]+ ?)\Z")
_PART_AFTER = re.compile(r" ?(?:[\^√π+×]|\\[a-z]|[*/:-] ?\d)|[xyzi]\b|\.\\|\.\.\.\d|!\B(?=.*=)")
_ALTERNATIVE = re.compile(rf"(?: ?[^\W\d]+)?,? ?\(?{OR} ?(?:[a-z] ?= ?)?| to ")
_ASIDE = re.compile(r"(?<=\S) \((?!or )[^()\n]*\)(?! ?[=+×*/-])")
_CLAUSE_END = re.compile(r"[.!?](?:\s|\Z)|[。\n]|,? (?:because|since|which)\b")
_OFFER = re.compile(
    r"(?i)\b(?:let me know|feel free|would you like|do you want|want me to|shall I|if you(?:'d| would)? (?:like|want)"
    r"|hope th(?:is|at) helps)\b(?:[^.!?\n]|\.(?=\d))*"
)
_CONCLUSION = re.compile(
    r"(?i)=|[.!?]\s|。|\b(?:so|therefore|thus|hence|which (?:is|makes|gives|leaves))\b(?! far)"
    r"|(?<=\d) (?:is|makes?|gives?|equals?|leaves?) (?=-?\d)"
)
_BEFORE_A_DETAIL = re.compile(
    r"(?i)(?:\b(?:\w+ing|and|not|than|from|for|by|at|per|with|(?<!total )of|after|in|on|over|across|every|each)|[,;(])"
    r"(?: (?:the|her|his|their|its|all|those|these|only))* ?[$€£¥]?$"
)
"""What follows may only qualify an earlier number, as in "$18 from 9 eggs"."""


class Quantity(NamedTuple):
    digits: str
    """In plain decimals."""
    is_percent: bool = False

    def __str__(self) -> str:
        return self.digits + "%" * self.is_percent

    @property
    def value(self) -> float:
        return float(self.digits)


def _fraction(found: re.Match[str]) -> str:
    sign, whole = "-" * (found[1] != (found[3] or "")), found[2] and f"{found[2]} "
    over, under = (re.sub("[, ]", "", part) for part in (found[4] or found[5], found[6] or found[7]))
    return f" {sign}{whole}{over}/{under}"


def _normal(text: str) -> str:
    text = re.sub("[¼-¾⅐-⅞]", lambda found: " " + unicodedata.normalize("NFKC", found[0]), text)
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda found: "^" + found[0].translate(_RAISED), text)
    text = plain(text.replace("{,}", ",")).translate(_SIGNS)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return re.sub(" +", " ", _FRACTION.sub(_fraction, text) if "frac" in text else text)


def _quantity(found: re.Match[str]) -> Quantity | None:
    """None for a part of a formula, a range or a time."""
    text, (start, end) = found.string, found.span()
    if _PART_BEFORE.search(text[max(start - 12, 0) : start]) or _PART_AFTER.match(text[end : end + 12]):
        return None
    if found["over"]:
        if not Decimal(found["under"]):
            return None
        value = Decimal(found["whole"] or 0) + Decimal(found["over"]) / Decimal(found["under"])
    elif found["english"]:
        value = Decimal(found["english"].replace(",", ""))
    else:
        written = found["simple"] or found["continental"].replace(".", "")
        value = Decimal(re.sub("[ '’]", "", written).replace(",", "."))
    if power := int(found["power"] or 0) + _SCALES.get(found["scale"], 0):
        value = value.scaleb(power)
    return Quantity(f"{found['sign'] or ''}{value:f}", bool(found["percent"]))


def only_number(text: str) -> Quantity | None:
    """The number that a text holds, if it holds exactly one."""
    if re.search(r"\d{400}", text):
        return None
    found = list(_NUMBER.finditer(_normal(text).replace("**", "")))
    return _quantity(found[0]) if len(found) == 1 else None


def _chosen(line: str, index: int) -> Quantity:
    """One of the numbers of a line, unless the line offers another in its place."""
    found = list(_NUMBER.finditer(line))
    index %= len(found)
    near = found[max(index - 1, 0) : index + 2]
    for left, right in pairwise(near):
        gap, opening = line[left.end() : right.start()], line[: left.start()]
        is_range = opening.endswith("between ") or (gap == " to " and not opening.endswith("from "))
        if (is_range or (gap != " to " and _ALTERNATIVE.fullmatch(gap))) and not _are_alike(left, right):
            raise ambiguous(line[left.start() : right.end()])
    if not (quantity := _quantity(found[index])):
        raise NoAnswerError(f"the answer is not one number: {line.strip()[-60:]!r}")
    return quantity


def _are_alike(left: re.Match[str], right: re.Match[str]) -> bool:
    """As in "3/4, or 75%"."""
    values = [one.value / (100 if one.is_percent else 1) for one in map(_quantity, (left, right)) if one]
    return len(values) == 2 and abs(values[0] - values[1]) < 1e-12


def _emphasised(line: str) -> Quantity | None:
    bold = [one for one in re.findall(r"\*\*([^*]*[^*:])\*\*(?!:)", line) if _NUMBER.search(one)]
    is_one = len(bold) == 1 and not re.search(rf"{OR}|(?i:step) \d", line)
    return only_number(bold[0].rpartition("=")[2]) if is_one else None


def _in_statement(statement: Statement) -> Quantity | None:
    text = re.sub(r"\A[\s*:\"]+", "", _normal(statement.text))
    if re.match(r"(?:1[.)]|Step 1\W*) +\D.*\n", text) and "\n" in statement.text[:4]:
        return None
    sentence, *rest = _CLAUSE_END.split(text.partition("\n\n")[0], maxsplit=1)
    clause = _ASIDE.sub("", sentence.replace("**", "")).strip()
    if clause.lower() in _WORDS:
        return Quantity(str(_WORDS.index(clause.lower())))
    if not re.search(OR, clause):
        clause = re.sub(r"\A[^,;]*= ?", "", clause)
    if not (found := list(_NUMBER.finditer(clause))):
        if statement.is_boxed and "=" not in statement.text and re.search(r"\\|\d", clause):
            raise NoAnswerError(f"the answer is not one number: {clause[:60]!r}")
        return None
    if re.match(r"not\b", clause):
        raise ambiguous(clause)
    if re.fullmatch(r"(?:about|approximately|roughly|exactly)? ?", clause[: found[0].start()]):
        if found[1:] and re.fullmatch(rf",? ?{AND}? ?(?:[a-z] ?= ?)?", clause[found[0].end() : found[1].start()]):
            raise ambiguous(clause)
        return _chosen(clause, 0)
    if not statement.is_final and rest and _NUMBER.search(rest[0]):  # "Answer:" has only opened the working.
        return None
    if found[1:] and not (bold := _emphasised(sentence)):
        raise ambiguous(clause)
    return bold if found[1:] else _chosen(clause, 0)


def number_in(reply: str) -> Quantity:
    """With no stated answer: a first line that is only a number, or else the last line's bold or only result."""
    text = spoken(reply).strip()
    if re.search(r"\d{400}", text):
        raise NoAnswerError("the output has a number of 400 digits or more")
    if answer := stated(text, _in_statement, "number"):
        return unopposed(text, answer, number_in)
    lines = [line for line in _OFFER.sub("", _normal(text)).splitlines() if _NUMBER.search(line)]
    if not lines:
        raise NoAnswerError("the output has no number")
    alone = [one for line in (lines[-1], lines[0]) if (one := _NUMBER.fullmatch(line.strip("*. ")))]
    if alone and (quantity := _quantity(alone[0])):
        return quantity
    line = lines[-1][-LONGEST_STATEMENT:] if _NUMBER.search(lines[-1][-LONGEST_STATEMENT:]) else lines[-1]
    shorter = _ASIDE.sub("", line)
    line = shorter if _NUMBER.search(shorter) else line
    return _emphasised(line) or _concluded(line.replace("**", " ").replace("  ", " "))


def _concluded(line: str) -> Quantity:
    """The last number, unless it may be a detail of another since the last full stop, equals sign or "so"."""
    quantity, (*others, last) = _chosen(line, -1), _NUMBER.finditer(line)
    start = max((one.end() for one in _CONCLUSION.finditer(line) if one.end() <= last.start()), default=0)
    rivals = (one for one in others if one.start() >= start and _quantity(one) and not _are_alike(one, last))
    is_detail = _BEFORE_A_DETAIL.search(line, max(start, last.start() - 60), last.start())
    if (is_detail and any(rivals)) or TAKEN_BACK.search(line, last.end()):
        raise ambiguous(line[start:])
    return quantity
