"""The row of keys at the bottom of the screen."""

from textual.content import Content
from textual.widget import Widget

from casewright.tui.display import KEY, MUTED, line
from casewright.tui.keys import NO_KEY, available, spelt


class KeyBar(Widget):
    """As many of the keys that work now as fit. Undo and help always do."""

    DEFAULT_CSS = "KeyBar { dock: bottom; height: 1; padding-left: 1; background: $background; }"
    ALLOW_SELECT = False

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Content:
        hints = {
            binding.id: line((spelt(self.app, binding.key), KEY), (f" {binding.description}  ", MUTED))
            for _, binding, _, _ in available(self.screen)
            if binding.show and not binding.key.startswith(NO_KEY)
        }
        last = line(*(hints.pop(name, "") for name in ("pane.undo", "app.help")))
        shown = list(hints.values())
        while shown and sum(hint.cell_length for hint in (*shown, last)) - 2 > self.size.width:
            shown.pop()
        return line(*shown, last).rstrip()
