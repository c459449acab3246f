"""Base classes for what crosses a file boundary, and validation errors in plain words."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from casewright.base.errors import DataError, refuse_all
from casewright.base.files import read_bytes

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

RESTORE_IT = "Restore the file from version control, or see what `casewright doctor` can do."
CONFLICT_MARKER = re.compile(rb"^(?:<{7}|\|{7}|={7}|>{7})(?: .*)?\r?$", re.MULTILINE)


class Model(BaseModel):
    """Something that a user writes. An unknown key is a typing mistake."""

    model_config = ConfigDict(frozen=True, extra="forbid", populate_by_name=True, defer_build=True)

    def to_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)

    def replace(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)


class Record(Model):
    """Something that we store. An unknown key belongs to another version, and survives a rewrite."""

    model_config = ConfigDict(extra="allow")


def validated(parse: Callable[[Any], T], data: Any, place: str | Path, remedy: str = "Correct it.") -> T:
    try:
        return parse(data)
    except ValidationError as error:
        raise refuse_all(problems(error), place=place, remedy=remedy) from None


def stored(parse: Callable[[bytes], T], data: bytes, place: str | Path) -> T:
    """Parse one of our own files, or one line of it."""
    try:
        return parse(data.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        if CONFLICT_MARKER.search(data):
            remedy = "In dataset/, `casewright dataset merge` finishes the merge. Elsewhere, keep one side."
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
    if found != known:
        cause = f"is in format version {found}, and this Casewright reads version {known}"
        raise DataError(cause, place=place, remedy="Upgrade Casewright.")


def problems(error: ValidationError) -> list[str]:
    return [_problem(details) for details in error.errors(include_url=False)]


def _problem(details: ErrorDetails) -> str:
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in details["loc"])
    context = details.get("ctx", {})
    match details["type"]:
        case "missing":
            cause = "is missing"
        case "extra_forbidden":
            cause = "is not a known key"
        case "union_tag_invalid":
            cause = f"{context['tag']!r} is not one of {context['expected_tags']}"
        case "union_tag_not_found":
            cause = f"needs a {context['discriminator']}"
        case "tuple_type":
            cause = "should be a list"
        case "model_type" | "model_attributes_type" | "dict_type":
            cause = "should be an object with named keys"
        case _:
            cause = details["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"{where.lstrip('.')}: {cause}" if where else cause
