"""An operation's parameters, read from its signature, and the one check of what a user gives for them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from inspect import Parameter as Declared
from os import PathLike
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from casewright.base.errors import MissingValueError, UsageError, choices
from casewright.base.flags import Flag
from casewright.operations.context import Context

Shape = Literal["one", "two", "many", "pairs"]
SHAPES: dict[object, Shape] = {tuple: "two", Sequence: "many", Mapping: "pairs"}
TextOrObject = str | Mapping[str, object]
"""Typed as text, or given whole by a program. The operation checks it."""


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Any
    kind: type = str
    """Of each value: str, int, float, bool, Path or `TextOrObject`."""
    shape: Shape = "one"
    flag: Flag = Flag()
    is_positional: bool = False
    group: str = ""
    """The parameter whose dataclass it is a field of."""
    may_be_stored: bool = False
    """A preset may give it a value, so a switch that is left out differs from one that is turned off."""
    label: str = ""
    """What a refusal calls it, where it was not given as a flag."""

    @classmethod
    def of(cls, declared: Declared, hint: Any, group: str = "") -> "Parameter":
        if declared.kind is Declared.VAR_POSITIONAL:
            return cls(declared.name, (), shape="many", is_positional=True)._typed(hint)
        is_positional = not group and declared.kind is not Declared.KEYWORD_ONLY
        return cls(declared.name, declared.default, is_positional=is_positional, group=group)._typed(hint)

    def _typed(self, hint: Any) -> "Parameter":
        origin, parts = get_origin(hint), get_args(hint)
        if origin is Annotated:
            inner = self._typed(parts[0])
            return replace(inner, flag=_merged(inner.flag, *parts[1:]))
        if hint == TextOrObject:
            return replace(self, kind=hint)
        if origin in (Union, UnionType):
            return self._typed(next(part for part in parts if part is not NoneType))
        if origin is Literal:
            return replace(self, flag=replace(self.flag, choices=parts))
        if origin in SHAPES:
            return replace(self, shape=SHAPES[origin])._typed(parts[-1])
        return replace(self, kind=hint)

    @property
    def is_required(self) -> bool:
        """A list of arguments is required by `least=1`."""
        return self.default is Declared.empty or (self.is_positional and self.shape == "many" and bool(self.flag.least))

    @property
    def spellings(self) -> list[str]:
        return self.flag.names.split() or ["--" + self.name.rstrip("_").replace("_", "-")]

    def __str__(self) -> str:
        if self.label:
            return self.label
        return (self.flag.metavar or self.name.upper()) if self.is_positional else self.spellings[-1]

    def read(self, given: Any, here: Context) -> Any:
        """From what was typed, or from a program's own value."""
        if given is None or (self.shape != "one" and not given):
            if self.is_required:
                raise MissingValueError(f"{self} is missing", remedy="Give it a value.")
            return self.default
        if self.shape == "one":
            return self._value(given, here)
        if isinstance(given, Mapping) and self.shape == "pairs":
            return {key: self._value(value, here) for key, value in given.items()}
        if isinstance(given, Mapping):
            raise UsageError(f"{self} cannot be {given!r}", remedy="Give it as a list.")
        items: list[Any] = [given] if isinstance(given, str | Path) or not isinstance(given, Iterable) else list(given)
        if self.flag.commas:
            items = [part for item in items for part in (_between_commas(item) if isinstance(item, str) else [item])]
        if self.shape == "pairs":
            return self._pairs(items, here)
        if self.shape == "two" and len(items) != 2:
            raise UsageError(f"{self} takes two values", remedy=f"Write it as {self.flag.metavar}.")
        return tuple(self._value(item, here) for item in items)

    def _pairs(self, items: Sequence[Any], here: Context) -> dict[str, Any]:
        pairs: dict[str, Any] = {}
        for key, value in map(self._pair, items):
            if key in pairs:
                raise UsageError(f"{self} gives {key!r} more than once", remedy="Give each name once.")
            pairs[key] = self._value(value, here)
        return pairs

    def _pair(self, text: str) -> tuple[str, str]:
        if not isinstance(text, str) or "=" not in text:
            raise UsageError(f"{self} cannot read {text!r}", remedy=f"Write it as {self.flag.metavar}.")
        key, _, value = text.partition("=")
        return key.strip(), value

    def _value(self, given: Any, here: Context) -> Any:
        if self.kind is Path:
            if not isinstance(given, str | PathLike):
                raise UsageError(f"{self} cannot be {given!r}", remedy="Give it as a path.")
            return here.path(Path(given)) if given or self.default is not None else None
        if self.kind in (int, float):
            return self._number(given)
        if self.flag.choices and given not in self.flag.choices:
            raise UsageError(f"{self} cannot be {given!r}", remedy=choices(str(given), self.flag.choices))
        if self.kind in (str, bool) and not isinstance(given, self.kind):
            remedy = "Give it as text." if self.kind is str else "Give True or False."
            raise UsageError(f"{self} cannot be {given!r}", remedy=remedy)
        return given

    def _number(self, given: Any) -> Any:
        least, most = self.flag.least, self.flag.most
        try:
            number = self.kind(str(given))
        except ValueError:
            number = math.nan
        if (-math.inf if least is None else least) <= number <= (math.inf if most is None else most):
            return number
        bounds = "" if least is None else f", {least:g} or more" if most is None else f" from {least:g} to {most:g}"
        remedy = f"Write a {'whole number' if self.kind is int else 'number'}{bounds}."
        raise UsageError(f"{self} cannot be {given!r}", remedy=remedy)


def _between_commas(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _merged(*flags: Flag) -> Flag:
    """A later flag adds to an earlier one, so that a shared type can be given its own help."""
    given = {
        one.name: value for flag in flags for one in fields(Flag) if (value := vars(flag)[one.name]) != one.default
    }
    return Flag(**given)
