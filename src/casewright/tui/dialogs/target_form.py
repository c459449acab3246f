"""Adding a target to casewright.toml."""

import shlex
from collections.abc import Callable
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.processes import find_program
from casewright.base.settings_file import add_target
from casewright.tui.dialogs.form import Answers, Form, Question
from casewright.tui.dialogs.picker import Picker
from casewright.tui.session import Session

KINDS = {
    "command": "A command: any program that prints an answer",
    "openai": "A model behind an OpenAI-compatible API",
    "anthropic": "A model behind Anthropic's API",
    "python": "A Python function",
}
_MODEL = [
    Question("model"),
    Question("base_url", hint="the provider's own, unless you give one"),
    Question("api_key_env", hint="the name of the variable that holds the key, never the key"),
    Question("name", "model"),
]
QUESTIONS = {
    "command": [
        Question("command", hint="python3 bot.py"),
        Question("stdin", "", "JSON: prompt, input, case, vars, trial", options=["", "text"]),
        Question("output", "", "plain text", options=["", "json", "claude-stream", "codex-stream"]),
        Question("name", "bot"),
    ],
    "openai": _MODEL,
    "anthropic": _MODEL,
    "python": [Question("function", hint="myapp.agent:answer"), Question("name", "app")],
}


def ask_for_target(session: Session, then: Callable[[], object]) -> None:
    def ask(kind: str) -> None:
        def submit(answers: Answers) -> None:
            settings: dict[str, Any] = {name: text.strip() for name, text in answers.items() if text.strip()}
            if "command" in settings:
                settings["command"] = _words(settings["command"])
                find_program(settings["command"][0], session.project.root)
            name = settings.pop("name", "")
            for warning in add_target(session.project, name, {"kind": kind, **settings}):
                session.app.notify(warning, severity="warning")

        session.ask(Form(session, KINDS[kind], QUESTIONS[kind], submit, lambda _: then()))

    options = [(about, kind) for kind, about in KINDS.items()]
    session.ask(Picker(session, "Add a target: what should answer the cases?", options, ask))


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise UsageError(f"the command cannot be read ({error})", remedy="Close its quotes.") from None
