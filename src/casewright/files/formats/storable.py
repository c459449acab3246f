"""Making what a user's code or a model gave into JSON that can be stored, and read back."""

import os
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, TypeVar, cast

from pydantic import BaseModel, JsonValue
from pydantic_core import to_jsonable_python

from casewright.files.formats.documents import MAX_NESTING

MAX_YIELDED = 1_000_000
MAX_INTEGER_BITS = 14_000
"""Python neither writes nor reads a number of more than 4,300 digits."""
_CONTAINERS = (dict, list, tuple, BaseModel)
T = TypeVar("T")


def valid_text(text: str) -> str:
    """Half of a surrogate pair, as in a file name that is not UTF-8, becomes the replacement character."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def stored_name(name: str) -> str:
    """A file's name as valid text, with each byte that is not UTF-8 as an escape, so that no two names become one."""
    return name if valid_text(name) == name else os.fsencode(name).decode(errors="backslashreplace")


def name_on_disk(stored: str) -> str:
    return re.sub(r"\\x([89a-f][0-9a-f])", lambda escape: chr(0xDC00 + int(escape[1], 16)), stored)


def storable(value: T, room: int = MAX_NESTING) -> T:
    """With valid text throughout. Raises `ValueError` if it is nested too deeply, as what holds itself is."""
    if isinstance(value, str):
        return value if value.isascii() or (valid := valid_text(value)) == value else cast(T, valid)
    if isinstance(value, int):
        if value.bit_length() > MAX_INTEGER_BITS:
            raise ValueError("it holds a number of more than 4,200 digits")
        return value
    if not (isinstance(value, _CONTAINERS) and value):
        return value
    if not room:
        raise ValueError(f"it is nested more than {MAX_NESTING} levels deep")
    if isinstance(value, dict):
        made: Any = {storable(key): storable(one, room - 1) for key, one in value.items()}
    elif isinstance(value, BaseModel):  # Its keys are ours, and most of its fields are empty.
        mended = {key: new for key, one in vars(value).items() if one and (new := storable(one, room - 1)) is not one}
        return cast(T, value.model_copy(update=mended)) if mended else value
    else:
        made = (tuple if isinstance(value, tuple) else list)([storable(one, room - 1) for one in value])
    return value if made == value else made


def json_of(value: Any, fallback: Callable[[Any], Any] | None = None) -> JsonValue:
    """It runs a generator to its end, and so may raise whatever that does."""
    if isinstance(value, Iterator) and len(value := list(islice(value, MAX_YIELDED + 1))) > MAX_YIELDED:
        raise ValueError(f"it yielded more than {MAX_YIELDED:,} items")
    made: JsonValue = to_jsonable_python(storable(value), fallback=fallback)
    return storable(made)
