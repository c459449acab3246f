"""How older data in a dataset is read: a table of no recorded encoding, and a case's own use of one of our keys.

zen leaves those keys free, and so did earlier releases. Such a value stays among the case's unknown keys, so it is
written back as it was and enters no hash. A key's validator runs only where a case has that key.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationInfo, ValidatorFunctionWrapHandler, WrapValidator

from casewright.dataset.dialogue import DIALOGUE_FIELDS
from casewright.files.formats.documents import digest


@dataclass(frozen=True)
class _Own:
    value: Any


def _ours_if(is_ours: Callable[[Any, dict[str, Any]], bool]) -> WrapValidator:
    """`is_ours` is given the value, and the fields that are declared before it."""

    def read(value: Any, parse: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        return parse(value) if is_ours(value, info.data) else _Own(value)

    return WrapValidator(read)


IF_MARKED = _ours_if(lambda _, case: case.get("dialogue_format") is not None)
IF_TRUE = _ours_if(lambda value, _: value is True)
IF_IT_GAVE_THE_ID = _ours_if(lambda name, case: case.get("id", "").endswith(f"-{digest(name)[:6]}"))

ONCE_FREE = frozenset({"turns", "user", "tool_results", "name_in_suite", "verbatim"})


def set_own_keys_aside(case: BaseModel) -> None:
    """The last step of validating a case that was given any of those fields."""
    fields, values = type(case).model_fields, vars(case)
    for name in [name for name, value in values.items() if isinstance(value, _Own)]:
        case.__pydantic_extra__ = {**(case.model_extra or {}), fields[name].alias or name: values[name].value}
        values[name] = fields[name].default
        case.model_fields_set.discard(name)


def shadowed_fields(case: BaseModel) -> dict[str, Any]:
    """What its writer keeps under the keys of a dialogue, in a case that is not marked as one."""
    own = case.model_extra or {}
    return {key: own[key] for key in DIALOGUE_FIELDS if key in own}


def former_encoding(kept_texts: Iterable[str]) -> str | None:
    """Earlier releases read in cp1252, unasked, any table that was not Unicode. The text that they kept shows it."""
    text = "".join(kept_texts)
    return "cp1252" if not text.isascii() and text.encode("cp1252", "ignore").decode("cp1252") == text else None
