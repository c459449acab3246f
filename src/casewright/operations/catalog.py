"""Declaring an operation, and finding it by its name."""

import inspect
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from casewright.base.errors import UsageError, choices
from casewright.operations.answers import Answer
from casewright.operations.context import Context
from casewright.operations.parameters import Parameter

OperationFunction = Callable[..., Answer[Any]]
F = TypeVar("F", bound=OperationFunction)
Preset = Callable[[Context, Mapping[str, Parameter], Mapping[str, Any]], Mapping[str, Any]]
"""Adds stored choices to what a user gave, while a default can still be told from a value that was typed."""

# An operation's first word, with the module or package that holds it and a summary, so that `--help` imports none.
TOPICS = {
    "demo": ("project", "Create the example project and open it."),
    "init": ("project", "Write casewright.toml."),
    "status": ("status", "Say what needs attention."),
    "doctor": ("project", "Verify every stored file, and mend what can be."),
    "targets": ("targets", "List, add and remove what is evaluated."),
    "dataset": ("dataset", "Import, revise, follow and sample cases."),
    "run": ("runs", "Run cases against a target."),
    "ci": ("ci", "Check the dataset, and every named eval against its baseline."),
    "runs": ("runs", "Read, grade and compare stored runs."),
    "traces": ("traces", "Import production traces, read them, and turn them into cases."),
    "judge": ("judges", "Shape a judge, align it with people, and audit it."),
    "prompt": ("prompts", "Iterate a prompt, and keep only what the evidence supports."),
    "skill": ("skills", "Write a skill's case set, and measure whether it triggers and helps."),
    "task": ("tasks", "Prepare time-safe repositories, and compare agents on them."),
    "schema": ("project", "Print the JSON Schema of a file that you write."),
}

_declared: dict[OperationFunction, "Operation"] = {}


@dataclass(frozen=True)
class Operation:
    name: str
    function: OperationFunction
    preset: Preset | None = None
    renamed: Mapping[tuple[str, str], str] = field(default_factory=dict, hash=False)
    """By group and field: the name of a parameter whose own name another one has."""

    @property
    def about(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def module(self) -> str:
        return self.function.__module__.removeprefix(f"{__package__}.")

    @cached_property
    def groups(self) -> dict[str, Any]:
        """The parameters that are dataclasses. A user gives their fields one by one."""
        return {
            name: hint
            for name, hint in get_type_hints(self.function).items()
            if name != "return" and is_dataclass(hint)
        }

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        found = [one for one in _parameters_of(self.function)[1:] if one.name not in self.groups]
        found += [one for name, group in self.groups.items() for one in _parameters_of(group, name)]
        found = [replace(one, name=self.renamed.get((one.group, one.name), one.name)) for one in found]
        named = {one.name: replace(one, may_be_stored=bool(self.preset)) for one in found}
        assert len(named) == len(found), f"{self.name} has two parameters of one name"
        return named

    def __call__(self, here: Context, given: Mapping[str, Any]) -> Answer[Any]:
        arguments, keywords = self.read(here, given)
        return self.function(here, *arguments, **keywords)

    def read(self, here: Context, given: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """Check what a user gave, by parameter, and make the function's arguments of it."""
        for name in given.keys() - self.parameters.keys():
            raise UsageError(f"{self.name} takes no {name!r}", remedy=choices(name, self.parameters))
        given = self.preset(here, self.parameters, given) if self.preset else given
        arguments: list[Any] = []
        keywords: dict[str, dict[str, Any]] = {group: {} for group in ("", *self.groups)}
        own_names = {new: old for (_, old), new in self.renamed.items()}
        for name, parameter in self.parameters.items():
            value = parameter.read(given.get(name), here)
            if parameter.is_positional:
                arguments += value if parameter.shape == "many" else [value]
            else:
                keywords[parameter.group][own_names.get(name, name)] = value
        groups = {name: group(**keywords[name]) for name, group in self.groups.items()}
        return arguments, keywords[""] | groups


def _parameters_of(declarer: Any, group: str = "") -> list[Parameter]:
    hints = get_type_hints(declarer, include_extras=True)
    declared = dict(inspect.signature(declarer).parameters)
    for one in fields(declarer) if group else ():
        if callable(one.default_factory):
            declared[one.name] = declared[one.name].replace(default=one.default_factory())
    return [Parameter.of(one, hints[name], group) for name, one in declared.items()]


def operation(
    name: str, preset: Preset | None = None, renamed: Mapping[tuple[str, str], str] | None = None
) -> Callable[[F], F]:
    """Declares `function(here, arguments, *, flags)`. It stays an ordinary function, which a pane may call."""

    def declare(function: F) -> F:
        _declared[function] = Operation(name, function, preset, renamed or {})
        return function

    return declare


def operation_of(function: OperationFunction) -> Operation:
    return _declared[function]


def _load(topic: str) -> None:
    home = import_module(f"{__package__}.{TOPICS[topic][0]}")
    for folder in getattr(home, "__path__", []):
        for file in sorted(Path(folder).glob("[!_]*.py")):
            import_module(f"{home.__name__}.{file.stem}")


def operation_named(name: str) -> Operation | None:
    """Only the module that declares it is imported. The rest of its topic would double a command's start."""
    from casewright.operations.modules import MODULES  # Not above: its generator must run even if it is broken.

    if name in MODULES and find_spec(module := f"{__package__}.{MODULES[name]}"):
        import_module(module)
    elif any(one.startswith(f"{name} ") for one in MODULES):
        return None
    topic, _, verb = name.partition(" ")
    found = next((one for one in _declared.values() if one.name == name), None) or operations_in(topic).get(verb)
    if (found and found.module) != MODULES.get(name):
        remedy = "Run `python -m tests.references code`."
        warnings.warn(f"operations/modules.py is out of date about `{name}`. {remedy}", stacklevel=2)
    return found


def operations_in(topic: str) -> dict[str, Operation]:
    """By their second word, which is empty for an operation of one word."""
    _load(topic)
    names = ((one.name.partition(" "), one) for one in _declared.values())
    return {verb: one for (first, _, verb), one in names if first == topic}


def all_operations() -> list[Operation]:
    return [one for topic in TOPICS for _, one in sorted(operations_in(topic).items())]
