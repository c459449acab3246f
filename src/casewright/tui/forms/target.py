"""Adding a target to casewright.toml."""

from collections.abc import Callable

from casewright.operations import targets
from casewright.tui.dialogs.picker import Picker
from casewright.tui.operations import ask
from casewright.tui.session import Session

_MODEL = ["model", "base_url", "api_key_env"]
KINDS = {
    "command": ("A command: any program that prints an answer", ["command", "stdin", "output"], "bot"),
    "openai": ("A model behind an OpenAI-compatible API", _MODEL, "model"),
    "anthropic": ("A model behind Anthropic's API", _MODEL, "model"),
    "python": ("A Python function", ["function"], "app"),
}
"""Each with its title, what is asked of it, and the name that is offered."""


def ask_for_target(session: Session, then: Callable[[], object]) -> None:
    def chosen(kind: str) -> None:
        title, asked, name = KINDS[kind]
        ask(session, targets.add, title, [*asked, "name"], lambda _: then(), kind=kind, name=name)

    options = [(title, kind) for kind, (title, _, _) in KINDS.items()]
    session.ask(Picker(session, "Add a target: what should answer the cases?", options, chosen))
