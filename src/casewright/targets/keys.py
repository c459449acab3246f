"""Keys come from the environment, go into headers, and are kept out of everything else."""

import os
import re
from collections.abc import Mapping
from string import Template
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

from casewright.base.errors import UsageError
from casewright.base.secrets import note_settings, note_variable


def _hold_no_key(headers: dict[str, str]) -> dict[str, str]:
    if any(
        re.search("(?i)auth|key|token|secret", name) and not re.search(r"\$|\{\{", text)
        for name, text in headers.items()
    ):
        raise ValueError('would put a key in this file; write "$VARIABLE" in its place')
    return headers


def web_address(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("should start with http:// or https://, as in http://127.0.0.1:8080/v1")
    if parts.password or re.search(r"(?i)(^|&)(api[-_]?)?(key|token)=", parts.query):
        raise ValueError("holds a secret; put the key in a variable, and name that in api_key_env")
    return text


WebAddress = Annotated[str, AfterValidator(web_address)]
Headers = Annotated[dict[str, str], AfterValidator(_hold_no_key)]
"""`$VARIABLE` in a value is filled from the environment."""


class Keys:
    def __init__(self) -> None:
        self._read: list[str] = []

    def read(self, variable: str) -> str:
        note_variable(variable)
        return self._value_of(variable)

    def _value_of(self, variable: str) -> str:
        if not (value := os.environ.get(variable, "").strip()):
            remedy = "Put the key in it, or name another variable in the target's settings."
            raise UsageError(f"the environment variable {variable} is not set", remedy=remedy)
        if not (value.isascii() and value.isprintable()):
            cause = f"the environment variable {variable} holds a character that no key has"
            raise UsageError(cause, remedy="Copy the key into it again.")
        self._read.append(value)
        return value

    def filled(self, headers: Mapping[str, str]) -> dict[str, str]:
        templates = {name.lower(): Template(text) for name, text in headers.items()}
        values = {name: self._value_of(name) for one in templates.values() for name in one.get_identifiers()}
        filled = {name: template.safe_substitute(values) for name, template in templates.items()}
        note_settings([filled, {"key": list(values.values())}])  # Any other header's value may be an ordinary word.
        return filled

    def masked(self, text: str) -> str:
        for key in self._read:
            text = text.replace(key, "***")
        return text
