"""A row's options and its answer key, as one question whose answer is a letter."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from casewright.base.errors import DataError
from casewright.base.text import one_line
from casewright.files.formats.documents import as_text, digest, parse_json

KEYS = {
    "letter": "the option's letter or label",
    "index0": "an index from 0",
    "index1": "an index from 1",
    "text": "the option's text",
    "marks": "a 1 or a 0 for each option",
}
CHOOSE_ONE = 'Choose one option. End with "Answer: " and its letter.'
CHOOSE_ALL = 'Choose every right option. End with "Answer: " and their letters, separated by commas.'

_QUOTED = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_FROM_NUMPY = re.compile(rf"""({_QUOTED}|\d++)(\s+(?=['"\d]))?|array\(|(?<=\])(?:,\s*dtype=[^)]*)?\)""")
_BETWEEN_KEYS = re.compile(r"(?:[\s,;|&]|\band\b)+")
_MARKS = {"1": True, "true": True, "0": False, "false": False}


@dataclass(frozen=True)
class Options:
    texts: Sequence[str]
    labels: Sequence[str] = ()
    """The file's own names for them, if it has any."""
    marks: Sequence[Any] = ()
    """Which are right, where the options say so themselves."""


def structure_in(cell: Any) -> Any:
    """A list or an object that a table holds as JSON, or as pandas writes one. Any other cell as it is."""
    if not (isinstance(cell, str) and cell.lstrip().startswith(("[", "{"))):
        return cell
    with suppress(DataError):
        return parse_json(cell, "", literal=True)
    # NumPy puts no commas between items, and Python would join such strings into one.
    source = _FROM_NUMPY.sub(lambda found: (found[1] or "") + "," * bool(found[2]), cell.strip())
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return parse_json(as_text(ast.literal_eval(source)), "")
    return cell


def _texts(values: Any) -> list[str]:
    return ["" if one is None else as_text(one).strip() for one in values]


def options_in(cells: Sequence[Any]) -> Options | None:
    """From a cell for each option, or from one cell that holds them all."""
    if len(cells) > 1:
        texts = _texts(cells)
        while texts and not texts[-1]:
            texts.pop()
        return Options(texts) if texts else None
    match value := structure_in(cells[0]):
        case {"text": list(texts), "label": list(labels)} if len(texts) == len(labels):
            return Options(_texts(texts), _texts(labels))
        case {"choices": list(texts), "labels": list(marks)}:
            return Options(_texts(texts), marks=marks)
        case {"choices": inner}:
            return options_in([inner])
        case [dict(), *_] if all(isinstance(one, dict) and {"text", "label"} <= one.keys() for one in value):
            return Options(_texts(one["text"] for one in value), _texts(one["label"] for one in value))
        case [_, *_] if not any(isinstance(one, dict | list) for one in value):
            return Options(_texts(value))
        case dict() if value and all(re.fullmatch(r"[A-Za-z]|\d\d?", label) for label in value):
            if not _are_marks(list(value.values())) or ascii_uppercase.startswith("".join(value).upper()):
                return Options(_texts(value.values()), list(value))
    if isinstance(value, dict) and value and _are_marks(list(value.values())):
        return Options(_texts(value), marks=list(value.values()))
    return None


def _are_marks(values: Sequence[Any]) -> bool:
    return all(text.lower() in _MARKS for text in _texts(values))


def right_options(options: Options, cell: Any, key: str) -> list[int] | None:
    """The positions that the cell names when it is read in this way, or None if it cannot be read so."""
    if key == "text" and (whole := as_text(cell).strip()) in options.texts:
        return [options.texts.index(whole)]
    given = structure_in(cell)
    if isinstance(given, list):
        items = _texts(given)
    else:
        items = [as_text(given)] if key == "text" else _BETWEEN_KEYS.split(as_text(given).strip())
    if key == "marks":
        fits = isinstance(given, list) and len(items) == len(options.texts) and _are_marks(items)
        return [at for at, item in enumerate(items) if fits and _MARKS[item.lower()]] or None
    names = options.texts
    if key == "letter":
        names = [label.upper() for label in options.labels or ascii_uppercase[: len(options.texts)]]
        if len(items) == 1 and items[0] not in names and re.fullmatch("[A-Z]+", items[0]):
            items = list(items[0])
        items = [item.strip("().").upper() for item in items]
    elif key != "text":
        names = [str(at + (key == "index1")) for at in range(len(options.texts))]
        items = [item.removesuffix(".0") for item in items]
    if not items or len(set(items)) < len(items) or not set(items) <= set(names):
        return None
    found = sorted(map(names.index, items))
    return found if all(options.texts[at] for at in found) else None


def require_right_options(options: Options, cell: Any, key: str) -> list[int]:
    if found := right_options(options, cell, key):
        return found
    cause = f"the answer {one_line(as_text(cell), 60)!r}, read as {KEYS[key]}, is none of {len(options.texts)} options"
    remedy = f"Correct it, or say how to read it with --key {'|'.join(KEYS)}. With --choices '' no options are read."
    raise DataError(cause, remedy=remedy)


def posed(question: str, texts: Sequence[str], right: Sequence[int], *, shuffle: bool = False) -> tuple[str, str]:
    """The question with its lettered options, and the letters of the right ones."""
    if len(texts) > len(ascii_uppercase):
        raise DataError(f"has {len(texts)} options, and only 26 can have a letter", remedy="Leave some of them out.")
    order = list(range(len(texts)))
    if shuffle:  # By the words alone, so that every import and every clone asks the same question.
        order.sort(key=lambda at: digest([question, texts[at]]))
    lettered = list(zip(ascii_uppercase, order, strict=False))
    lines = "".join(f"\n{letter}) {texts[at]}" for letter, at in lettered)
    return f"{question}\n{lines}", ", ".join(letter for letter, at in lettered if at in right)
