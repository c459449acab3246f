"""Each key is declared once. The footer, the help, the palette and remapping all read that declaration."""

from textual.app import App
from textual.binding import ActiveBinding, Binding
from textual.screen import Screen

DECLARED: dict[str, Binding] = {}
"""Every binding of the modules imported so far, by id."""

SHARED_SCOPES = ("app", "pane", "move")
"""Their keys work in every pane."""

NO_KEY = "no-key:"
"""With its id, this stands for the key of a binding that lost its own to the user's. The palette still lists it."""


def key(name: str, keys: str, about: str, footer: str = "", *, action: str = "", typing: bool = False) -> Binding:
    """Bind `scope.some-name` to `action_some_name`. One with a `footer` label is shown there.

    Keys act in the order pressed, however fast. A `typing` key instead waits behind the text typed before it.
    """
    action = action or name.partition(".")[2].replace("-", "_")
    DECLARED[name] = Binding(keys, action, footer, show=bool(footer), tooltip=about, id=name, priority=not typing)
    return DECLARED[name]


def scope(name: str | None) -> str:
    return (name or "").partition(".")[0]


def available(screen: Screen[object] | Screen[None]) -> list[ActiveBinding]:
    """Our bindings that work now, one for each id, the most particular first."""
    found: dict[str, ActiveBinding] = {}
    for active in screen.active_bindings.values():
        if active.binding.id in DECLARED:
            found.setdefault(str(active.binding.id), active)
    shared = {name: rank for rank, name in enumerate(("conversation", *reversed(SHARED_SCOPES)), 1)}
    return [found[name] for name in sorted(DECLARED, key=lambda name: shared.get(scope(name), 0)) if name in found]


def keys_of(name: str, keymap: dict[str, str]) -> list[str]:
    return [one.strip() for one in keymap.get(name, DECLARED[name].key).split(",")]


def spelt(app: App[object] | App[None], keys: str) -> str:
    """A key as it is shown to people."""
    if keys.startswith(NO_KEY):
        return "(no key)"
    *held, last = keys.split("+")
    return "+".join([*held, last if last in ("enter", "backspace") else app.get_key_display(Binding(last, ""))])
