"""The row of keys at the bottom of the screen."""

from textual import events
from textual.binding import ActiveBinding
from textual.content import Content
from textual.widget import Widget

from casewright.tui.display import KEY, MUTED, line
from casewright.tui.keys import NO_KEY, SHARED_SCOPES, available, scope, spelt

LEADING = 3
"""This many of a pane's own keys, which it declares in order of use, come before those of every pane."""
EVERYDAY = ("pane.filter", "pane.edit")


class HasIdleKeys:
    """A node with keys that at times would only say why they do not apply."""

    def leaves_out(self, binding: str | None) -> bool:
        raise NotImplementedError


class KeyBar(Widget):
    """The keys that work now and fit, the most useful first. Undo and help always do. Each is also a button."""

    DEFAULT_CSS = "KeyBar { dock: bottom; height: 1; padding-left: 1; background: $background; }"
    ALLOW_SELECT = False

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def _hints(self) -> list[tuple[ActiveBinding, Content]]:
        hints = {
            binding.id: (active, line((spelt(self.app, binding.key), KEY), (f" {binding.description}  ", MUTED)))
            for active in available(self.screen)
            if (binding := active.binding).show and not binding.key.startswith(NO_KEY)
            if not (isinstance(active.node, HasIdleKeys) and active.node.leaves_out(binding.id))
        }
        last = [hints.pop(name) for name in ("pane.undo", "app.help") if name in hints]
        everyday = [hints.pop(name) for name in EVERYDAY if name in hints]
        own = list(hints.values())
        leading = sum(scope(name) not in SHARED_SCOPES for name in list(hints)[:LEADING])
        shown = own[:leading] + everyday + own[leading:]
        while shown and sum(hint.cell_length for _, hint in (*shown, *last)) - 2 > self.size.width:
            shown.pop()
        return shown + last

    def render(self) -> Content:
        return line(*(hint for _, hint in self._hints())).rstrip()

    def on_click(self, event: events.Click) -> None:
        edge = self.gutter.left
        for active, hint in self._hints():
            edge += hint.cell_length
            if event.x < edge:
                self.app.call_later(self.app.run_action, active.binding.action, active.node)
                return
