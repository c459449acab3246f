"""Casewright: versioned evaluation cases, reproducible runs and evidence for prompt changes.

These names are the public API, which docs/reference/python.md describes.
Every submodule but `plugins` is private.
"""

from typing import TYPE_CHECKING

from casewright.base.errors import CasewrightError, DataError, UnfinishedError, UsageError
from casewright.base.version import VERSION

if TYPE_CHECKING:
    from casewright.api import Case, Comparison, History, Output, Project, Revision, Run, Trial, Verdict, open_project

__version__ = VERSION
__all__ = [
    "Case",
    "CasewrightError",
    "Comparison",
    "DataError",
    "History",
    "Output",
    "Project",
    "Revision",
    "Run",
    "Trial",
    "UnfinishedError",
    "UsageError",
    "Verdict",
    "open_project",
]


def __getattr__(name: str) -> object:
    """The engine is imported when it is first asked for, since every command passes through this file."""
    if name not in __all__:
        raise AttributeError(f"module 'casewright' has no attribute {name!r}")
    from casewright import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
