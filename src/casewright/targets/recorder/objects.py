"""Telling things about objects whose classes cannot be imported here."""

from __future__ import annotations

import importlib
import os
from pathlib import Path
from types import CodeType
from typing import Any

_NOT_THE_APPLICATIONS = ("<", str(Path(os.__file__).parent), str(Path(__file__).parent) + os.sep)


def plain(value: Any) -> Any:
    """As JSON has it. All three frameworks depend on pydantic."""
    return importlib.import_module("pydantic_core").to_jsonable_python(value, fallback=repr, bytes_mode="base64")


def is_a(value: Any, package: str, name: str | None = None) -> bool:
    """Without a name, any class of the package will do."""
    return any(name in (None, one.__name__) and one.__module__.split(".")[0] == package for one in type(value).__mro__)


def field_of(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else getattr(value, "__dict__", {}).get(name)


def is_the_applications(code: CodeType) -> bool:
    path = code.co_filename
    return not (path.startswith(_NOT_THE_APPLICATIONS) or "-packages" in path)
