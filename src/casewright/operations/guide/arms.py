"""The guide's third step: a target, a model's instructions, and a judge if the cases need one."""

import shlex
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.text import one_line
from casewright.files.storage.files import read_text, write_atomic
from casewright.operations import targets
from casewright.operations.answers import Line
from casewright.operations.catalog import operation_of
from casewright.operations.context import Context
from casewright.operations.guide.files import PROMPT_SUFFIXES, likely_prompts, numbered
from casewright.operations.guide.step import BACK, GuideStage, GuideStep, Move
from casewright.programs.processes import find_program
from casewright.settings import NO_JUDGE, set_default
from casewright.targets.keys import web_address
from casewright.targets.models.settings import ModelSettings
from casewright.targets.models.shorthands import FORMS, providers_set_up, shorthand

MAX_LABELS, LABEL_WIDTH = 20, 70
PROVIDERS = {"openai": "An OpenAI model", "anthropic": "An Anthropic model", "ollama": "A model in Ollama"}
EXAMPLES = {"openai": "gpt-4o-mini", "anthropic": "claude-haiku-4-5", "ollama": "llama3.2"}
NO_KEY = "For OpenAI's or Anthropic's models, set OPENAI_API_KEY or ANTHROPIC_API_KEY and start again."
USUAL_BODY = '{"message": "{{input}}"}'

target_step = partial(GuideStep, GuideStage.CHOOSE_A_TARGET)


@dataclass(frozen=True)
class Setup:
    target: str
    prompt: Path | None = None
    is_new: bool = False
    """The guide added the target to casewright.toml, and so may take it out again."""


@dataclass(frozen=True)
class ArmSteps:
    here: Context
    then: Callable[[Setup], GuideStep]

    def ask_for_target(self, besides: str = "") -> GuideStep:
        settings, variables = self.here.settings, providers_set_up()
        names = sorted(settings.target_names, key=lambda name: name != settings.defaults.target)
        names = [name for name in names if name != besides]
        options: dict[str, Move] = {
            f"{name}: {settings.targets[name]}" if name in settings.targets else name: partial(self._take, name)
            for name in names
        }
        for provider in dict.fromkeys([*variables, "ollama"]):
            why = f" ({variables[provider]} is set)" if provider in variables else ""
            options[PROVIDERS[provider] + why] = partial(self._ask_for_model, provider)
        options |= {
            "A model on an OpenAI-compatible server, by its URL": self._ask_for_server,
            "Your application, by its URL": self._ask_for_application,
            "A command that reads the input on stdin and prints its answer": self._ask_for_command,
            "A Python function": self._ask_for_function,
        }
        text = [] if names or variables else [NO_KEY]
        return target_step("What should answer the cases?", options, text, self._take, "PROVIDER/MODEL")

    def _ask(
        self, question: str, hint: str, typed: Callable[[str], GuideStep], usual: tuple[str, str] | None = None
    ) -> GuideStep:
        """`usual` is the label of the likeliest answer, and that answer."""
        options: dict[str, Move] = {usual[0]: partial(typed, usual[1])} if usual else {}
        return target_step(question, options | {BACK: self.ask_for_target}, (), typed, hint)

    def _ask_for_model(self, provider: str) -> GuideStep:
        def take(model: str) -> GuideStep:
            return self._take(f"{provider}/{model.removeprefix(f'{provider}/')}")

        return self._ask_which(shorthand(f"{provider}/any") or {}, f"its name, such as {EXAMPLES[provider]}", take)

    def _ask_which(self, server: dict[str, Any], hint: str, take: Callable[[str], GuideStep]) -> GuideStep:
        """A server that will not list its models may still answer, so a name can always be typed."""
        step = self._ask("Which model?", hint, take)
        try:
            names = targets.models_at(self.here, server)
        except UsageError:
            return step
        return replace(step, options={name: partial(take, name) for name in names} | dict(step.options))

    def _ask_for_server(self) -> GuideStep:
        def ask_for_model(url: str) -> GuideStep:
            server = {"kind": "openai", "base_url": _address(url)}
            return self._ask_which(server, "its name", partial(ask_for_key, server["base_url"]))

        def ask_for_key(url: str, model: str) -> GuideStep:
            def add(variable: str) -> GuideStep:
                return self._add("server", base_url=url, model=model, api_key_env=variable)

            hint = "the variable's name, never the key"
            return self._ask("Which environment variable holds its key?", hint, add, ("It needs no key", ""))

        return self._ask("Where is the server?", "a URL, such as http://127.0.0.1:8000/v1", ask_for_model)

    def _ask_for_application(self) -> GuideStep:
        def ask_for_body(url: str) -> GuideStep:
            hint, usual = "JSON that holds {{input}}", (USUAL_BODY, USUAL_BODY)
            return self._ask("What is posted to it?", hint, partial(ask_for_reply, _address(url)), usual)

        def ask_for_reply(url: str, body: str) -> GuideStep:
            def add(reply: str) -> GuideStep:
                return self._add("app", url=url, body=body, reply=reply)

            targets.template(body)
            usual = "Under `output`, or else the whole response", ""
            return self._ask("Where is the answer in its response?", "a path, such as answer.text", add, usual)

        return self._ask("Where is the application?", "a URL, such as http://127.0.0.1:8000/chat", ask_for_body)

    def _ask_for_command(self) -> GuideStep:
        def add(command: str) -> GuideStep:
            try:
                words = shlex.split(command)
            except ValueError as error:
                raise UsageError(f"the command cannot be read ({error})", remedy="Close its quotes.") from None
            find_program(words[0], self.here.project.root)
            return self._add("bot", command=words, stdin="text")

        return self._ask("Which command?", "a command, such as python3 bot.py", add)

    def _ask_for_function(self) -> GuideStep:
        step = self._ask(
            "Which function?", "MODULE:NAME, such as app:answer", lambda one: self._add("app", function=one)
        )
        return step.after("It is called with the case's input, and returns the answer.")

    def _add(self, stem: str, **settings: Any) -> GuideStep:
        taken = {*self.here.settings.targets, *self.here.settings.judges}
        name = next(name for name in numbered(stem) if name not in taken)
        operation_of(targets.add)(self.here, {"name": name} | settings)
        return self._take(name, is_new=True)

    def _take(self, name: str, *, is_new: bool = False) -> GuideStep:
        settings = self.here.settings
        target = settings.targets[settings.target_name(name)]
        set_default(self.here.project, "target", name)
        setup = Setup(name, is_new=is_new)
        return (
            self.ask_for_prompt(setup, self.ask_for_judge)
            if isinstance(target, ModelSettings)
            else self.ask_for_judge(setup)
        )

    def replace_target(self, setup: Setup) -> GuideStep:
        if setup.is_new:
            targets.remove(self.here, setup.target)
        return self.ask_for_target(besides=setup.target)

    def ask_for_prompt(self, setup: Setup, then: Callable[[Setup], GuideStep]) -> GuideStep:
        project = self.here.project

        def use(path: Path | None) -> GuideStep:
            return then(replace(setup, prompt=path))

        def write(text: str) -> GuideStep:
            if text.endswith(PROMPT_SUFFIXES) and (" " not in text or self.here.path(text).exists()):
                read_text(self.here.path(text))
                return use(self.here.path(text))
            paths = (project.root / f"{name}.md" for name in numbered("prompt"))
            path = next(path for path in paths if not path.exists() or path.read_bytes() == f"{text}\n".encode())
            write_atomic(path, text + "\n")
            return use(path).after(Line(f"✓ Saved the instructions as {path.name}.", "good"))

        options: dict[str, Move] = {project.relative(path): partial(use, path) for path in likely_prompts(project)}
        if labels := self._labels():
            text = f"Answer with one of these, and nothing else: {', '.join(labels)}"
            options[one_line(text, LABEL_WIDTH)] = partial(write, text)
        options["Nothing: send each input as it is"] = partial(use, None)
        hint = "your own instructions or their file"
        return target_step("What should the model be told?", options, (), write, hint, takes_path=True)

    def _labels(self) -> list[str]:
        """The answers, if they are a few that recur, so that listing them gives away no case's own."""
        entries = (entry for entry in self.here.dataset.entries() if entry.status == "active")
        counts = Counter(entry.expected for entry in entries if entry.expected and entry.checks)
        return sorted(counts) if 1 < len(counts) <= min(MAX_LABELS, counts.total() / 2) else []

    def ask_for_judge(self, setup: Setup) -> GuideStep:
        if not any(entry.rubric for entry in self.here.dataset.entries() if entry.status == "active"):
            return self.then(setup)
        settings = self.here.settings

        def take(name: str) -> GuideStep:
            if name not in (NO_JUDGE, *settings.judges):
                settings.target_name(name)
            set_default(self.here.project, "judge", name)
            return self.then(setup)

        models = [name for name in settings.target_names if isinstance(settings.targets[name], ModelSettings)]
        names = sorted([*settings.judges, *models], key=lambda name: name != settings.defaults.judge)
        options: dict[str, Move] = {name: partial(take, name) for name in names}
        options["Nobody: I will grade by hand"] = partial(take, NO_JUDGE)
        return target_step("Which model should judge the replies?", options, (), take, FORMS)


def _address(url: str) -> str:
    try:
        return web_address(url)
    except ValueError as error:
        raise UsageError(f"the URL {error}") from None
