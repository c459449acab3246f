"""A provider as it is written, and what of the environment it may be given."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

from casewright.base.errors import DataError
from casewright.base.secrets import secrets_among
from casewright.promptfoo.output import NewFiles
from casewright.promptfoo.references import Files, NotCarriedError, table

VARIABLE = re.compile(
    r"""\{\{\s*env(?:\.(\w+)|\[["'](\w+)["']\])\s*(?:\|\s*default\(\s*["']([^"']*)["']\s*\)\s*)?\}\}"""
)
SECRET_NAME = re.compile(r"(?i)auth|key|token(?!s)|secret|passw|cookie|credential")


@dataclass
class Provider:
    id: str
    written: dict[str, Any]
    config: dict[str, Any]
    env: dict[str, Any]
    """What the configuration sets, over the environment."""
    files: Files
    new_files: NewFiles
    name: str = ""
    takes_chats: set[bool] = field(default_factory=set)
    """Whether each of its prompts is a list of messages."""
    notes: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, entry: Any, env: dict[str, Any], files: Files, new_files: NewFiles) -> "Provider":
        own = {"id": entry} if isinstance(entry, str) else table(entry, "a provider", files.config)
        id_ = own.get("id")
        if id_ is None and len(own) == 1:
            [(id_, options)] = own.items()
            own = table(options, f"the provider {id_}", files.config)
        if not isinstance(id_, str):
            raise DataError("a provider has no id", place=files.config, remedy="Give it one, such as openai:MODEL.")
        config = table(own.get("config"), f"the config of {id_}", files.config)
        return cls(id_, own, dict(config), env | table(own.get("env"), "env", files.config), files, new_files)

    @property
    def labels(self) -> list[str]:
        return [str(one) for one in (self.written.get("label"), self.written.get("id"), self.id) if one]

    def setting(self, variable: str) -> str | None:
        return self.filled(str(self.env[variable])) if variable in self.env else os.environ.get(variable) or None

    def filled(self, text: str) -> str:
        """With what the environment says now, since settings name a variable only for a key or in a header."""

        def value_of(found: re.Match[str]) -> str:
            name = found[1] or found[2]
            own = str(self.env.get(name, ""))
            value = ("" if VARIABLE.search(own) else own) or os.environ.get(name) or found[3]
            if SECRET_NAME.search(name) or any(secrets_among({name: value})):
                raise NotCarriedError(f"it would put the key in {name} into a file")
            if value is None:
                raise NotCarriedError(f"it needs the variable {name}, which is not set")
            return value

        return VARIABLE.sub(value_of, text)

    def variable_for(self, what: str) -> str:
        """For a key that is written out in the configuration."""
        name = re.sub(r"\W+", "_", f"{self.name}_{what}").upper().lstrip("0123456789_")
        self.notes.append(f"The {what} of {self.name} was not copied. Put it in the variable {name}.")
        return name

    def headers(self, given: Any) -> dict[str, str]:
        found = {}
        for name, value in table(given, "headers", self.files.config).items():
            text = str(value).replace("$", "$$")
            if (SECRET_NAME.search(name) and "{{" not in text) or any(secrets_among({name: text})):
                scheme = re.match(r"(?i)(?:bearer|basic|token) |", text)
                text = f"{scheme[0] if scheme else ''}${{{self.variable_for(name)}}}"
            found[name] = VARIABLE.sub(self._in_header, text)
        return found

    def _in_header(self, found: re.Match[str]) -> str:
        name = found[1] or found[2]
        is_at_hand = (name in self.env or found[3] is not None) and not SECRET_NAME.search(name)
        return self.filled(found[0]) if is_at_hand else f"${{{name}}}"
