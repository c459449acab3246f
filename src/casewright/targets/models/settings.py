"""How a model behind an API is set up. No key can be written in it."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue, NonNegativeInt, field_validator

from casewright.base.variables import VariableName
from casewright.targets.protocol import TargetSettings


def _web_address(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("should start with http:// or https://, as in http://127.0.0.1:8080/v1")
    if parts.password or re.search(r"(?i)(^|&)(api[-_]?)?(key|token)=", parts.query):
        raise ValueError("holds a secret; put the key in a variable, and name that in api_key_env")
    return text


class ModelSettings(TargetSettings):
    model: Annotated[str, Field(min_length=1)]
    base_url: Annotated[str, AfterValidator(_web_address)] | None = None
    """The provider's own, unless given."""
    api_key_env: VariableName | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    """`$VARIABLE` in a value is filled from the environment."""
    params: dict[str, JsonValue] = Field(default_factory=dict)
    retries: NonNegativeInt = 4
    cache: bool = True

    @field_validator("headers")
    @classmethod
    def _hold_no_key(cls, headers: dict[str, str]) -> dict[str, str]:
        if any(re.search("(?i)auth|key|token|secret", name) and "$" not in text for name, text in headers.items()):
            raise ValueError('would put a key in this file; write "$VARIABLE" in its place')
        return headers

    def __str__(self) -> str:
        return f"{self.model} at {self.base_url}" if self.base_url else self.model
