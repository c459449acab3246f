"""Telling a function that a program hands over from an earlier one of the same name."""

import dis
import inspect
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import partial
from numbers import Number
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType
from typing import Any

from casewright.files.formats.documents import digest
from casewright.programs.functions import Function

MAX_DEPTH = 30
_MUTATORS = frozenset(("append", "appendleft", "add", "extend", "insert", "update", "setdefault", "pop", "clear"))


def name_of(function: Function) -> str:
    """As `module:function`."""
    named = function.func if isinstance(function, partial) else function
    names = (getattr(named, key, None) or getattr(type(named), key) for key in ("__module__", "__qualname__"))
    return ":".join(re.sub(r"[^\w.]", "", one) for one in names)


def hash_of(function: Function, *, with_values: bool) -> str:
    """Of its code and that of the user's functions that it names, and perhaps of the plain values that they read.

    The same text gives the same hash, wherever it was defined.
    """
    return digest(_Reader(with_values).read(function, MAX_DEPTH))[:12]


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        yield from _codes(inner) if isinstance(inner, CodeType) else ()


def _names_read(code: CodeType) -> list[str]:
    """Without those that it writes to, as it does to a counter or a cache, which differ after every run."""
    steps = [step for one in _codes(code) for step in dis.get_instructions(one)]

    def start(step: dis.Instruction) -> object:
        return step.positions and (step.positions.lineno, step.positions.col_offset)

    changed = {
        start(step)
        for step in steps
        if step.opname == "STORE_SUBSCR" or (step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval in _MUTATORS)
    }
    loads = [step for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_DEREF")]
    written = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    written |= {step.argval for step in loads if start(step) in changed}
    return sorted({step.argval for step in loads} - written)


def _is_installed(thing: Any) -> bool:
    module = sys.modules.get(thing.__module__)
    if module is None or thing.__module__ == "__main__":
        return False
    is_known = thing.__module__.partition(".")[0] in {*sys.stdlib_module_names, "casewright"}
    return is_known or "-packages" in (getattr(module, "__file__", None) or "")


class _Reader:
    def __init__(self, with_values: bool) -> None:
        self._with_values = with_values
        self._seen: dict[int, tuple[int, object]] = {}

    def read(self, value: Any, room: int) -> object:
        if isinstance(value, str | bytes | Number | date | timedelta | PurePath | None):
            return ascii(value) if self._with_values else None
        if isinstance(value, re.Pattern):
            return self.read([value.pattern, value.flags], room)
        if not (self._with_values or callable(value)) or not room:
            return None
        if isinstance(value, tuple | frozenset):  # Python may or may not share equal ones.
            return self._parts(value, room - 1)
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        return self._parts(value, room - 1)

    def _parts(self, value: Any, room: int) -> object:
        def each(*parts: Any) -> list[object]:
            return [self.read(part, room) for part in parts]

        if isinstance(value, list | tuple):
            return each(*value)
        if isinstance(value, set | frozenset):
            return sorted(map(str, each(*value)))
        if isinstance(value, dict):
            return each(*value, *value.values())
        if isinstance(value, partial):
            return each(value.func, *value.args, *value.keywords, *value.keywords.values())
        if isinstance(value, MethodType):
            return each(value.__func__, value.__self__)
        if isinstance(value, FunctionType) and not _is_installed(value):
            defaults = (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
            return [*map(_code, _codes(value.__code__)), each(*defaults, *_used_by(value))]
        if inspect.isclass(value) and not _is_installed(value):
            own = (one for name, one in vars(value).items() if inspect.isroutine(one) or not name.startswith("_"))
            return each(*value.__bases__, *own)
        if inspect.isroutine(value) or inspect.isclass(value):
            wrapped = getattr(value, "__wrapped__", None)
            return [getattr(value, "__qualname__", ""), each(wrapped)]
        attributes = getattr(value, "__dict__", {})
        return each(type(value), attributes.get("__wrapped__") if _is_installed(type(value)) else attributes)


def _code(code: CodeType) -> object:
    constants = (one for one in code.co_consts if not isinstance(one, CodeType))
    written = [sorted(map(ascii, one)) if isinstance(one, frozenset) else ascii(one) for one in constants]
    return [code.co_code.hex(), code.co_names, code.co_varnames, written]


def _used_by(function: FunctionType) -> Iterator[object]:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    for name in _names_read(function.__code__):
        with suppress(KeyError, ValueError):  # It is a built-in, or is not set yet.
            yield cells[name].cell_contents if name in cells else function.__globals__[name]
