"""Keys that are written into a test or a prompt. They are taken out, and the case is held back."""

import re
from collections.abc import Iterator
from typing import Any

from casewright.base.secrets import WIDE_FIELD_NAME, note_settings, scrubbed

_SETTINGS = ("config", "provider")
_ASSIGNED = re.compile(r"""(?<![\w-])([\w-]{1,60})\\?["']?\]? ?[:=] ?\\?["']?((?:Bearer )?[\w.~+/=-]{12,})""")
_RANDOM = re.compile(r"(?:Bearer )?(?=.*\d)(?=.*[A-Za-z])[\w.~+/=-]{12,}")


def note_keys(written: Any) -> None:
    """So that they are hidden anywhere. Variables hold prose and links, so they meet narrower rules than settings."""
    note_settings(list(_named(written, "")))


def _named(value: Any, name: str) -> Iterator[Any]:
    if name in _SETTINGS and isinstance(value, dict):
        yield value
    if isinstance(value, dict):
        for key, one in value.items():
            yield from _named(one, str(key))
    elif isinstance(value, list):
        for one in value:
            yield from _named(one, name)
    elif isinstance(value, str):
        if _RANDOM.fullmatch(value) or (re.search(f"(?i){WIDE_FIELD_NAME}", name) and " " not in value):
            yield {name: value}
        if (hidden := scrubbed(value)) != value:
            yield from ({"token": one} for one in re.findall(r"[\w.~+/-]{6,}", value) if one not in hidden)
        yield from ({key: one} for key, one in _ASSIGNED.findall(value) if _RANDOM.fullmatch(one))
