"""JSON, YAML and TOML in and out, with errors that point at the line."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import pydantic_core

from casewright.base.errors import DataError
from casewright.base.omissions import Unread, name_omissions
from casewright.files.storage.files import read_text

YAML_SUFFIXES = (".yaml", ".yml")
T = TypeVar("T")
MAX_NESTING = 64
MAX_OPENINGS_TRIED = 10_000
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def read_document(path: Path) -> Any:
    text = read_text(path)
    return parse_yaml(text, path) if path.suffix.lower() in YAML_SUFFIXES else parse_json(text, path, watchful=True)


def parse_json(text: str, place: str | Path, *, line: int = 1, literal: bool = False, watchful: bool = False) -> Any:
    """With `literal`, a number that would lose its spelling (1.10) stays text. With either, a repeated key is named."""
    members = partial(_naming_repeats, place) if literal or watchful else None
    try:
        value = json.loads(text, parse_float=_float_as_written if literal else None, object_pairs_hook=members)
        return shallow(value, place)
    except json.JSONDecodeError as error:
        raise DataError(
            f"is not valid JSON ({error.msg})",
            place=f"{place}:{error.lineno + line - 1}:{error.colno}",
            remedy="Fix the syntax there.",
        ) from None
    except (RecursionError, ValueError):
        remedy = "Flatten it, and put very long numbers in quotes."
        raise DataError("is nested too deeply or holds a huge number", place=place, remedy=remedy) from None


def _naming_repeats(place: str | Path, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        name_omissions(place, [Unread(f"the first {key} of two") for key, value in pairs if value != members[key]])
    return members


def shallow(value: T, place: str | Path) -> T:
    """Refuses what is nested so deeply that it could be stored, and then not read back."""
    level: list[Any] = [value]
    for _ in range(MAX_NESTING + 1):
        if not (level := [one for one in level if isinstance(one, (dict, list, tuple))]):
            return value
        level = [item for one in level for item in (one.values() if isinstance(one, dict) else one)]
    raise DataError(f"is nested more than {MAX_NESTING} levels deep", place=place, remedy="Flatten it.")


def leaves(value: Any) -> Iterator[Any]:
    """Every value that is neither a list nor an object, at any depth."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def texts_in(value: Any) -> list[str]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, str)]


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """JSON data with every text in it changed."""
    if isinstance(value, dict):
        return {key: with_texts(one, change) for key, one in value.items()}
    if isinstance(value, list):
        return [with_texts(one, change) for one in value]
    return change(value) if isinstance(value, str) else value


def _float_as_written(text: str) -> float | str:
    return float(text) if repr(float(text)) == text else text


def parse_yaml(text: str, place: str | Path, *, literal: bool = False) -> Any:
    from casewright.files.formats.yaml import load  # ruamel is slow to import, and most commands need no YAML.

    return shallow(load(text, place, literal=literal), place)


def embedded_json(text: str) -> Iterator[tuple[str, Any]]:
    """Each outermost JSON object or array in a model's prose, as written and as parsed."""
    decoder, end = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats), 0
    for opening in islice(re.finditer(r"[{\[]", text), MAX_OPENINGS_TRIED):
        if opening.start() >= end:
            with suppress(ValueError, RecursionError):
                value, end = decoder.raw_decode(text, opening.start())
                yield text[opening.start() : end], value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return members


def pretty(value: Any, *, indent: int = 4) -> bytes:
    return _serialise(value, indent) + b"\n"


def json_line(value: Any) -> bytes:
    return _serialise(value, None) + b"\n"


def _serialise(value: Any, indent: int | None) -> bytes:
    try:
        return pydantic_core.to_json(value, indent=indent, inf_nan_mode="null")
    except pydantic_core.PydanticSerializationError as error:
        raise DataError(f"cannot be stored as JSON ({error})", remedy="Use valid Unicode text.") from None


def digest(value: Any) -> str:
    """A short hash of JSON data that key order does not affect."""
    return hashlib.sha256(_CANONICAL.encode(value).encode()).hexdigest()[:16]


def same_json(one: Any, other: Any) -> bool:
    """Python holds that 1 == True; JSON does not."""
    return digest(one) == digest(other)


def as_text(value: Any) -> str:
    """Text as it is; any other value as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return shallow(tomllib.loads(read_text(path)), path)
    except RecursionError:
        raise DataError("is nested too deeply", place=path, remedy="Flatten it.") from None
    except tomllib.TOMLDecodeError as error:
        raise DataError(f"is not valid TOML: {error}", place=path, remedy="Fix the syntax there.") from None
