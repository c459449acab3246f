"""Base classes for what crosses a file boundary, and validation errors in plain words."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError, PydanticSerializationError

from casewright.base.errors import DataError, refuse_all
from casewright.base.omissions import Unread, nearest_key, unread_keys
from casewright.base.secrets import may_hold_secret, scrubbed_data
from casewright.files.formats.documents import json_line
from casewright.files.storage.files import read_bytes

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

RESTORE_IT = "Restore the file from version control, or see what `casewright doctor` can do."
_IDENTIFIERS = ("case", "attempt", "attempts", "session", "fingerprint", "judge")
CONFLICT_MARKER = re.compile(rb"^(?:<{7}|\|{7}|={7}|>{7})(?: .*)?\r?$", re.MULTILINE)


class Model(BaseModel):
    """Something that a user writes. An unknown key is a typing mistake."""

    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True, defer_build=True)

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)

    def to_line(self) -> bytes:
        """A row of a JSONL file."""
        try:
            return self.model_dump_json(by_alias=True, exclude_defaults=True).encode() + b"\n"
        except PydanticSerializationError:
            return json_line(self.to_json())  # It says what cannot be stored.

    def replace(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)


class Record(Model):
    """Something that we store. An unknown key belongs to another version, and survives a rewrite."""

    model_config = ConfigDict(extra="allow")


class ScrubbedRecord(Record):
    """A row that holds what a program or a model said. It is whole in memory, and is written without its secrets."""

    def to_line(self) -> bytes:
        line = super().to_line()
        if not may_hold_secret(line.decode()):
            return line
        row = json.loads(line)
        clean = {key: value if key in _IDENTIFIERS else scrubbed_data(value) for key, value in row.items()}
        return line if clean == row else json_line(clean)


def validated(parse: Callable[[Any], T], data: Any, place: str | Path, remedy: str = "Correct it.") -> T:
    try:
        return parse(data)
    except ValidationError as error:
        raise refuse_all(problems(error, getattr(parse, "__self__", None)), place=place, remedy=remedy) from None


def unread(data: Any, parsed: object, passed_over: Collection[str] = (), path: str = "") -> Iterator[Unread]:
    """The keys, at any depth, that `parsed` has no field for, though it was made from `data`."""
    if isinstance(parsed, BaseModel) and isinstance(data, dict):
        fields = type(parsed).model_fields
        names = {key: name for name, field in fields.items() for key in (name, field.alias or name)}
        yield from unread_keys(data, [*names, *passed_over], path)
        for key in (key for key in data if key in names):
            yield from unread(data[key], getattr(parsed, names[key]), passed_over, f"{path}{key}.")
    elif isinstance(parsed, list | tuple) and isinstance(data, list | tuple):
        for given, one in zip(data, parsed, strict=False):
            yield from unread(given, one, passed_over, path)


def stored(parse: Callable[[bytes], T], data: bytes, place: str | Path) -> T:
    """Parse one of our own files, or one line of it."""
    try:
        return parse(data.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        if CONFLICT_MARKER.search(data):
            kept = "both sides' rows" if ".jsonl" in str(place) else "one side"
            remedy = f"`casewright dataset merge` merges dataset/ and runs/. Elsewhere, keep {kept}."
            raise DataError("holds git conflict markers", place=place, remedy=remedy) from None
        raise DataError(f"is damaged ({problems(error)[0]})", place=place, remedy=RESTORE_IT) from None


class _Versioned(Record):
    version: Any


def read_versioned(path: Path, model: type[M], version: int) -> M:
    """The version is read first, so that a newer format is refused by name rather than called damaged."""
    data = read_bytes(path)
    require_version(stored(_Versioned.model_validate_json, data, path).version, version, path)
    return stored(model.model_validate_json, data, path)


def require_version(found: object, known: int, place: str | Path) -> None:
    if not isinstance(found, int):
        raise DataError(f"has the format version {found!r}, which is no number", place=place, remedy=f"Write {known}.")
    if not 1 <= found <= known:
        cause = f"is in format version {found}, and the newest that this Casewright reads is {known}"
        raise DataError(cause, place=place, remedy="Upgrade Casewright.")


def problems(error: ValidationError, model: object = None) -> list[str]:
    """Given the model that refused, an unknown key comes with the nearest known one."""
    return [_problem(details, model) for details in error.errors(include_url=False)]


def under(step: str, error: ValidationError, model: object) -> ValidationError:
    """The same problems one step further in, worded while it is still known which model refused."""
    lines = [
        InitErrorDetails(type=PydanticCustomError("worded", _cause(one, model)), loc=(step, *one["loc"]), input=None)
        for one in error.errors(include_url=False)
    ]
    return ValidationError.from_exception_data(error.title, lines)


def _models_in(annotation: object) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for part in get_args(annotation) for model in _models_in(part)]


def _keys_at(model: object, steps: Sequence[str | int]) -> list[str]:
    """A step is a field, the tag of one of several models, or a place in a list or a table."""
    models = _models_in(model)
    for step in steps:
        fields = [(one, name, field) for one in models for name, field in one.model_fields.items()]
        inner = [one for _, name, field in fields if name == step for one in _models_in(field.annotation)]
        models = inner or [one for one, _, field in fields if step in get_args(field.annotation)] or models
    return [field.alias or name for one in models for name, field in one.model_fields.items()]


def _problem(details: ErrorDetails, model: object) -> str:
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in details["loc"])
    return f"{where.lstrip('.')}: {_cause(details, model)}" if where else _cause(details, model)


def _cause(details: ErrorDetails, model: object) -> str:
    context = details.get("ctx", {})
    match details["type"]:
        case "missing":
            return "is missing"
        case "extra_forbidden":
            nearest = nearest_key(str(details["loc"][-1]), _keys_at(model, details["loc"][:-1]))
            return "is not a known key" + (f'. Did you mean "{nearest}"?' if nearest else "")
        case "union_tag_invalid":
            return f"{context['tag']!r} is not one of {context['expected_tags']}"
        case "union_tag_not_found":
            return f"needs a {context['discriminator']}"
        case "tuple_type":
            return "should be a list"
        case "model_type" | "model_attributes_type" | "dict_type":
            return "should be an object with named keys"
        case _:
            return details["msg"].removeprefix("Value error, ").removeprefix("Input ")
