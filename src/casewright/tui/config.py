"""The user's own `config.toml`: a theme, and keys such as `[keys.grade]` `pass = "y"`."""

import re
from importlib import import_module
from pathlib import Path
from typing import Literal

from pydantic import Field
from textual.binding import BindingsMap
from textual.keys import Keys, key_to_character

from casewright.base.errors import UsageError, choices
from casewright.base.formats.documents import read_toml
from casewright.base.formats.models import Model, validated
from casewright.tui.keys import DECLARED, SHARED_SCOPES, keys_of, scope
from casewright.tui.panes import PANES
from casewright.tui.themes import USUAL_THEME

_MODIFIERS = re.compile(r"^((ctrl|alt|shift|super)\+)+")
_WHILE_TYPING = ("form", "dialog", "picker", "field", "choice", "merge")


class Preferences(Model):
    theme: Literal["dark", "light"] = USUAL_THEME
    keys: dict[str, dict[str, str]] = Field(default_factory=dict)

    @property
    def keymap(self) -> dict[str, str]:
        return {f"{group}.{name}": keys for group, names in self.keys.items() for name, keys in names.items()}


def load_config(path: Path) -> Preferences:
    config = validated(Preferences.model_validate, read_toml(path), path)
    if config.keymap:
        for pane in PANES:
            pane.load()  # A pane declares its keys as it is imported.
        import_module("casewright.tui.dialogs.merge")
        _check_names(config.keymap, path)
        _check_clashes(config.keymap, path)
    return config


def _check_names(keymap: dict[str, str], path: Path) -> None:
    named = {one.value for one in Keys}
    for name in keymap:
        if name not in DECLARED:
            raise UsageError(f"there is no binding {name!r}", place=path, remedy=choices(name, DECLARED))
        for one in keys_of(name, keymap):
            bare = _MODIFIERS.sub("", one)
            if len(bare) != 1 and bare not in named and not (bare and key_to_character(bare)):
                raise UsageError(f"{name}: {one!r} is not a key", place=path, remedy="Write it like p, ctrl+r or f5.")


def _check_clashes(keymap: dict[str, str], path: Path) -> None:
    pressed = {name: set(BindingsMap((one, "") for one in keys_of(name, keymap)).key_to_bindings) for name in DECLARED}
    for name in keymap:
        for other in DECLARED:
            scopes = {scope(name), scope(other)}
            together = len(scopes) == 1 or (scopes & set(SHARED_SCOPES) and scopes.isdisjoint(_WHILE_TYPING))
            if other != name and together and pressed[name] & pressed[other]:
                raise UsageError(f"{name} and {other} share a key", place=path, remedy="Give one of them another.")
