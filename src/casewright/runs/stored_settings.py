"""What is stored of a target's settings: what is known to be harmless, and a hash of each of the rest."""

import re
from collections.abc import Mapping
from typing import Any

from casewright.files.formats.documents import digest
from casewright.sandbox.settings import WORKSPACE

_HARMLESS = {
    *("kind", "model", "effort", "function", "object", "instance", "state", "files", "stdin", "output", "method"),
    *("reply", "steps", "tool_calls", "passages", "usage", "metrics", "session"),  # Paths in a response.
    *("skills", "panel", "traces", "outputs", "instructions", "examples", "code"),  # Hashes of our own.
}
_HARMLESS_PARAMS = {"reasoning_effort", "effort", "verbosity", "service_tier", "tool_choice", "type"}
_NAMES_A_MODEL = re.compile(r"(RUNNER|JUDGE)_(PROVIDER|MODEL|TEMPERATURE)")
_WITHHELD = re.compile(r"(\S+ )?withheld:[0-9a-f]{16}")
_ORIGIN = re.compile(r"(https?://)(?:[^/?#]*@)?([^/?#]*)")


def harmless(settings: Mapping[str, Any]) -> dict[str, Any]:
    """It depends on the settings alone, and changes nothing a second time, so any two arms can be compared by it."""
    return {key: _setting(key, value) for key, value in settings.items()}


def is_withheld(value: Any) -> bool:
    return isinstance(value, str) and bool(_WITHHELD.fullmatch(value))


def withheld(value: Any, shown: str = "") -> Any:
    if value is None or isinstance(value, int | float) or is_withheld(value):
        return value
    return f"{shown} withheld:{digest(value)}".lstrip()


def _setting(key: str, value: Any) -> Any:
    match key, value:
        case "tools", dict():
            return {name: harmless(one) for name, one in value.items()}
        case "params", dict():
            return _params(value)
        case "sandbox", {"wrapper": [first, *others]} if others or not is_withheld(first):
            return value | {"wrapper": [withheld(value["wrapper"], WORKSPACE)]}
        case "url" | "base_url", str() if found := _ORIGIN.match(value):
            origin = found[1] + found[2]
            return value if value.rstrip("/") in (origin, f"{origin}/v1") else withheld(value, origin)
    return value if key in _HARMLESS or key == "sandbox" or _NAMES_A_MODEL.fullmatch(key) else withheld(value)


def _params(params: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _params(value) if isinstance(value, dict) else value if key in _HARMLESS_PARAMS else withheld(value)
        for key, value in params.items()
    }
