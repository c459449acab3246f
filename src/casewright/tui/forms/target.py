"""Adding a target to casewright.toml."""

import re
from collections.abc import Callable
from functools import partial

from casewright.operations import targets
from casewright.targets.models.shorthands import FORMS
from casewright.tui.dialogs.form import Answers, Form, Question
from casewright.tui.dialogs.models import ProviderModels
from casewright.tui.dialogs.picker import Picker
from casewright.tui.operations import WorkbenchContext, ask
from casewright.tui.session import Session

BY_NAME = "A model of OpenAI, Anthropic or Ollama, by its name alone"
_MODEL = ["base_url", "api_key_env", "model"]
KINDS = {
    "command": ("A command: any program that prints an answer", ["command", "stdin", "output"], "bot"),
    "openai": ("A model behind an OpenAI-compatible API", _MODEL, "model"),
    "anthropic": ("A model behind Anthropic's API", _MODEL, "model"),
    "http": ("An application, by its URL", ["url", "body", "reply"], "app"),
    "python": ("A Python function", ["function"], "app"),
}
"""Each with its title, what is asked of it, and its name if the answers give none."""


def _name_for(usual: str, answers: Answers) -> str:
    """After its model, without the maker, or after its function."""
    called = answers.get("model", "").rpartition("/")[2] or answers.get("function", "").rpartition(":")[2]
    return re.sub(r"[^A-Za-z0-9._-]+", "-", called).strip("._-") or usual


def ask_for_target(session: Session, then: Callable[[], object]) -> None:
    def chosen(kind: str) -> None:
        if not kind:
            _ask_for_model(session, then)
            return
        title, asked, name = KINDS[kind]
        defaults = {"name": partial(_name_for, name)}
        ask(session, targets.add, title, [*asked, "name"], lambda _: then(), defaults=defaults, kind=kind)

    options = [(title, kind) for kind, (title, _, _) in KINDS.items()]
    session.ask(Picker(session, "Add a target: what should answer the cases?", [*options, (BY_NAME, "")], chosen))


def _ask_for_model(session: Session, then: Callable[[], object]) -> None:
    def take(answers: Answers) -> None:
        targets.use_model(WorkbenchContext(session), answers["model"].strip())

    about = "It becomes the default target. Type the provider and a slash to see its models."
    question = Question("model", hint=FORMS, about=about, lookup=partial(ProviderModels.chosen, session, "model"))
    session.ask(Form(session, BY_NAME, [question], take, lambda _: then()))
