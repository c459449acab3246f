"""The address of a section. A case with no anchor comes from its whole file."""

from typing import Any, Self

from pydantic import PositiveInt, field_validator, model_validator

from casewright.base.text import one_line
from casewright.files.formats.models import Model

SEPARATOR = " > "
WHOLE_FILE = "(whole file)"


class Anchor(Model):
    heading: tuple[str, ...] | None = None
    pointer: str | None = None
    nth: PositiveInt | None = None
    """Which match is meant, from 1, where even the full heading path has several."""
    instruction: str | None = None
    """The words of one instruction of a prompt, wherever in the file it stands."""

    @field_validator("heading", mode="before", json_schema_input_type=list[str] | str | None)
    @classmethod
    def _split_path(cls, value: Any) -> Any:
        if isinstance(value, str):
            return tuple(name for part in value.split(SEPARATOR) if (name := part.strip()))
        return value

    @model_validator(mode="after")
    def _is_one_address(self) -> Self:
        if bool(self.heading) + (self.pointer is not None) + bool(self.instruction) != 1:
            raise ValueError("needs either a heading or a pointer, or else an instruction")
        if self.pointer and not self.pointer.startswith("/"):
            raise ValueError("a pointer starts with a slash, as in /cases/3")
        return self

    @property
    def is_positional(self) -> bool:
        """Whether inserting a section above this one makes the anchor name another."""
        return bool(self.pointer or self.nth)

    def __str__(self) -> str:
        if self.heading:
            return SEPARATOR.join(self.heading) + (f" ({self.nth})" if self.nth else "")
        return f"“{one_line(self.instruction, 60)}”" if self.instruction else self.pointer or ""


def label(anchor: Anchor | None) -> str:
    return WHOLE_FILE if anchor is None else str(anchor)


def pointer_steps(pointer: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def child_pointer(parent: str, key: str | int) -> str:
    return f"{parent}/{str(key).replace('~', '~0').replace('/', '~1')}"


def parent_pointer(pointer: str) -> str:
    return pointer.rpartition("/")[0]
