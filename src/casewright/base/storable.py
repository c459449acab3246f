"""Making what a user's code or a model gave into JSON that can be stored, and read back."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, TypeVar

from pydantic import BaseModel, JsonValue
from pydantic_core import to_jsonable_python

from casewright.base.formats.documents import MAX_NESTING

MAX_YIELDED = 1_000_000
T = TypeVar("T")


def valid_text(text: str) -> str:
    """Half of a surrogate pair, as in a file name that is not UTF-8, becomes the replacement character."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def storable(value: T, room: int = MAX_NESTING) -> T:
    """With valid text throughout. Raises `ValueError` if it is nested too deeply, as what holds itself is."""
    if isinstance(value, str):
        return _valid_or_same(value)
    parts: Any = vars(value) if isinstance(value, BaseModel) else value
    if not (isinstance(parts, dict | list | tuple) and parts):
        return value
    if not room:
        raise ValueError(f"it is nested more than {MAX_NESTING} levels deep")
    if isinstance(parts, dict):
        made: Any = {storable(key): storable(one, room - 1) for key, one in parts.items()}
    else:
        made = (tuple if isinstance(parts, tuple) else list)([storable(one, room - 1) for one in parts])
    if made == parts:
        return value
    return value.model_copy(update=made) if isinstance(value, BaseModel) else made


def _valid_or_same(text: Any) -> Any:
    return text if (valid := valid_text(text)) == text else valid


def json_of(value: Any, fallback: Callable[[Any], Any] | None = None) -> JsonValue:
    """It runs a generator to its end, and so may raise whatever that does."""
    if isinstance(value, Iterator) and len(value := list(islice(value, MAX_YIELDED + 1))) > MAX_YIELDED:
        raise ValueError(f"it yielded more than {MAX_YIELDED:,} items")
    made: JsonValue = to_jsonable_python(storable(value), fallback=fallback)
    return storable(made)
