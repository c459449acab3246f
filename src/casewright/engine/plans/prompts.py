"""Refusing a prompt that says nothing, that would not be filled, or that the target would never be sent."""

import ast
import inspect
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from casewright.base.errors import UsageError
from casewright.dataset.case import Case
from casewright.programs.named_files import files_among
from casewright.runs.arms import Arm
from casewright.targets.prompts import PLACEHOLDER, placeholders
from casewright.targets.protocol import TargetSettings
from casewright.targets.python.functions import GivenFunction, PythonSettings
from casewright.targets.web.application import HttpSettings

_IN_SINGLE_BRACES = re.compile(r"(?<!\{)\{\s*(\w+)\s*\}(?!\})")
_HALF_WRITTEN = re.compile(r"(?<!\\)\{\{ *(\w+)(?: *\}(?!\})|(?= *$))|(?<!\{)\{ *(\w+) *\}\}", re.MULTILINE)
_WITHOUT_THE_PROMPT = ("input", "case", "vars", "trial", "session", "tools")
"""The parameters of a function that are given something else."""


def admit_prompt(root: Path, settings: TargetSettings, arm: Arm, cases: Sequence[Case]) -> None:
    if arm.prompt is None:
        return
    place = arm.prompt_file or "the prompt"
    if not arm.prompt.strip():
        raise UsageError("is empty", place=place, remedy="Write the prompt in it, or run without one.")
    if arm.is_nunjucks:  # It is the whole request, and every case is tried with it before the run.
        return
    if name := _in_single_braces(arm.prompt, cases):
        remedy = f"Write {{{{{name}}}}} to have it filled."
        raise UsageError(f"has {{{name}}} in single braces, which nothing fills", place=place, remedy=remedy)
    if found := _half_written(arm.prompt, cases):
        remedy = f"Write {{{{{found[1]}}}}} to have it filled."
        raise UsageError(f"has {found[0]}, which lacks a brace, so nothing fills it", place=place, remedy=remedy)
    if needed := _needed_to_send(root, settings, arm.prompt):
        raise UsageError(f"would never be sent to the target {arm.target}", place=place, remedy=needed)


def _in_single_braces(prompt: str, cases: Sequence[Case]) -> str | None:
    """Where double braces show that the writer knows them, single ones are taken to be text."""
    doubled = PLACEHOLDER.findall(prompt)
    for name in _IN_SINGLE_BRACES.findall(prompt):
        if name not in doubled if name == "input" else not doubled and any(name in case.vars for case in cases):
            return str(name)
    return None


def _half_written(prompt: str, cases: Sequence[Case]) -> tuple[str, str] | None:
    """As it is written, and the name in it."""
    for found in _HALF_WRITTEN.finditer(prompt):
        name = found[1] or found[2]
        if name == "input" or any(name in case.vars for case in cases):
            return found[0], name
    return None


def _needed_to_send(root: Path, settings: TargetSettings, prompt: str) -> str | None:
    if isinstance(settings, HttpSettings):
        # A prompt with {{input}} takes the place of the user's message, which is an endpoint's {{input}}.
        carriers = ["messages", "prompt", *({"input"} & set(placeholders(prompt)))]
        return None if settings.sends(*carriers) else "Put {{messages}} or {{prompt}} in its body."
    names = _parameters(root, settings) if isinstance(settings, PythonSettings) else None
    if names is None or {"prompt", "messages"} & set(names) or (names and names[0] not in _WITHOUT_THE_PROMPT):
        return None
    return "Give the function a parameter named `prompt` or `messages`. Its `input` is the case's own."


def _parameters(root: Path, settings: PythonSettings) -> list[str] | None:
    """From its source, so that nothing is run. None where that does not tell, or it takes any keyword."""
    if isinstance(settings, GivenFunction):
        with suppress(ValueError):
            declared = inspect.signature(settings.call).parameters
            return None if any(one.kind is one.VAR_KEYWORD for one in declared.values()) else list(declared)
        return None
    name = settings.function.partition(":")[2]
    for path in files_among(settings.named_files(), root):
        with suppress(SyntaxError, ValueError, OSError, RecursionError):
            module = ast.parse(path.read_bytes())
            found = [one for one in module.body if isinstance(one, ast.FunctionDef | ast.AsyncFunctionDef)]
            named = [one for one in found if one.name == name]
            stored = (one for one in ast.walk(module) if isinstance(one, ast.Name) and isinstance(one.ctx, ast.Store))
            if named and not (named[-1].decorator_list or any(one.id == name for one in stored)):
                given = named[-1].args
                listed = [*given.posonlyargs, *given.args, *filter(None, [given.vararg]), *given.kwonlyargs]
                return None if given.kwarg else [one.arg for one in listed]
    return None
