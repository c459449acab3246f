"""The user's own `config.toml`: a theme, and keys such as `[keys.grade]` `pass = "y"`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import Field
from textual.binding import BindingsMap
from textual.keys import Keys, key_to_character

from casewright.base.omissions import nearest_key
from casewright.files.formats.documents import read_toml
from casewright.files.formats.models import Model, validated
from casewright.tui.frame.themes import USUAL_THEME
from casewright.tui.keys import DECLARED, NO_KEY, SHARED_SCOPES, keys_of, scope
from casewright.tui.panes import PANES

_MODIFIERS = re.compile(r"^((ctrl|alt|shift|super)\+)+")
_WHILE_TYPING = ("form", "dialog", "picker", "field", "choice", "merge")


class Preferences(Model):
    theme: Literal["dark", "light"] = USUAL_THEME
    keys: dict[str, dict[str, str]] = Field(default_factory=dict)


def load_preferences(path: Path) -> Preferences:
    return validated(Preferences.model_validate, read_toml(path) if path.exists() else {}, path)


def keymap_of(preferences: Preferences, warn: Callable[[str], None]) -> dict[str, str]:
    """The keys that differ from the usual ones. Ids are stored, so what cannot be followed is only a warning."""
    wanted = {f"{group}.{name}": keys for group, names in preferences.keys.items() for name, keys in names.items()}
    for pane in PANES if wanted else ():
        pane.load()  # A pane declares its keys as it is imported.
    chosen: dict[str, list[str]] = {}
    for name, text in wanted.items():
        keys = [one.strip() for one in text.split(",")]
        if name not in DECLARED:
            nearest = nearest_key(name, DECLARED)
            warn(f"there is no binding {name!r}." + (f" Did you mean {nearest}?" if nearest else ""))
        elif not all(map(_is_key, keys)):
            warn(f"{name}: {text!r} is not a key. Write it like p, ctrl+r or f5.")
        elif rival := next(filter(None, (_holder(one, name, chosen) for one in _named(keys))), None):
            warn(f"{name} keeps its usual key, since you gave the same one to {rival}.")
        else:
            chosen[name] = _named(keys)
    keymap = {name: ",".join(keys) for name, keys in chosen.items()}
    for name in [name for name in DECLARED if name not in chosen]:
        holders = {one: _holder(one, name, chosen) for one in _named(keys_of(name, {}))}
        if rival := next(filter(None, holders.values()), None):
            keymap[name] = ",".join(one for one, holder in holders.items() if not holder) or NO_KEY + name
            warn(f"{rival} has taken a key from {name}. Give that another, or use the palette.")
    return keymap


def _is_key(text: str) -> bool:
    bare = _MODIFIERS.sub("", text)
    return len(bare) == 1 or bare in {one.value for one in Keys} or bool(bare and key_to_character(bare))


def _named(keys: list[str]) -> list[str]:
    """As Textual names them: `?` is `question_mark`."""
    return list(BindingsMap((one, "") for one in keys).key_to_bindings)


def _holder(key: str, name: str, chosen: dict[str, list[str]]) -> str | None:
    """The binding to which the user gave this key, if it works where the named one does."""
    for other, keys in chosen.items():
        scopes = {scope(name), scope(other)}
        if key in keys and (len(scopes) == 1 or (scopes & set(SHARED_SCOPES) and scopes.isdisjoint(_WHILE_TYPING))):
            return other
    return None
