"""A few lines of Python or JavaScript, or a function in a file, that grade an output or transform it."""

import json
import os
import re
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, FiniteFloat, JsonValue, PositiveFloat, model_validator

from casewright.base.errors import UsageError
from casewright.base.text import one_line
from casewright.checks.check import EMPTY, CaseView, Check, GradingError, LineGrade, Text, UnfitOutputError
from casewright.checks.evidence import CANNOT_RUN
from casewright.checks.programs import MAX_REASON_LENGTH, launcher_for, run_check
from casewright.conversations.conversation import Conversation, transcript
from casewright.conversations.metrics import measured_in
from casewright.files.formats.documents import as_text, json_line
from casewright.files.formats.models import Model
from casewright.files.project import stays_inside
from casewright.programs.machine_paths import portable
from casewright.programs.processes import PYTHON
from casewright.sandbox.cases import is_script, with_imports

_RUNNERS = {"python": ((PYTHON, "-B", "-c"), "script_runner.py"), "javascript": (("node", "-e"), "script_runner.js")}
_NAMED_SCORES = ("namedScores", "named_scores")
"""promptfoo's words for `metrics`."""
_RELATIVE_IMPORT = re.compile(r"""(?:\bfrom|\bimport|\brequire)\s*\(?\s*['"](\.\.?/[^'"\n]+)['"]""")


class ScriptRaisedError(UnfitOutputError):
    """On this output, as when it parses text that is not JSON."""


class Program(Model):
    """It is given `output` and `context`, and runs in the sandbox of checks."""

    language: Literal["python", "javascript"]
    code: Text | None = None
    """An expression, or on several lines the body of a function."""
    file: Annotated[Text, AfterValidator(stays_inside)] | None = None
    function: Text | None = None
    """Of the file. In JavaScript, its default export unless given."""
    config: JsonValue = None
    parse_json: bool = False
    """An output that is JSON is given as its value."""
    timeout: PositiveFloat = 60

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if bool(self.code) == bool(self.file):
            raise ValueError("needs either code or a file")
        if self.file and self.language == "python" and not self.function:
            raise ValueError("needs the name of the file's function")
        return self

    def admit(self, folder: Path) -> None:
        if self.file and not ((folder / self.file).is_file() and is_script(folder / self.file, folder)):
            remedy = "Put the file there, or leave its cases out with --exclude."
            raise UsageError(f"a check runs {self.file}, which is not a script of the project", remedy=remedy)
        launcher_for(False, folder).admit(_RUNNERS[self.language][0][:1])

    def _sources(self, project: Path) -> list[Path]:
        if not (self.file and is_script(project / self.file, project)):
            return []
        return (with_imports if self.language == "python" else _with_modules)([project / self.file], project)

    async def call(self, conversation: Conversation, case: CaseView) -> Any:
        context: dict[str, Any] = {"vars": case.vars, "prompt": transcript(conversation.opening)}
        context |= {"test": {"vars": case.vars}, "expected": case.expected, "config": self.config or {}}
        given = self.to_json() | {"output": _output_of(conversation, case, self.parse_json), "context": context}
        command, runner = _RUNNERS[self.language]
        source = files("casewright.checks").joinpath(runner).read_text("utf-8")
        launcher = launcher_for(False, case.folder, self._sources(case.folder))
        finished = await run_check(launcher, [*command, source], given, self.timeout)
        try:
            outcome = json.loads(finished.stdout.rpartition("\n")[2])
        except ValueError:
            outcome = None
        match outcome:
            case {"value": value}:
                return value
            case {"raised": str(cause)}:
                raise ScriptRaisedError(f"{one_line(str(self), 60)} raised {_said(cause, case)}")
            case {"broken": str(cause)}:
                remedy = "The `sandbox` under [checks] in casewright.toml says what it may use."
                raise GradingError(f"{CANNOT_RUN} ({_said(cause, case)}). {remedy}")
        raise GradingError(f"the script {finished.failure or 'exited before it had returned'}")

    async def transformed(self, conversation: Conversation, case: CaseView) -> tuple[Conversation, CaseView]:
        """A later script gets the value as it is, and any other check gets its JSON."""
        if (value := await self.call(conversation, case)) is None:
            raise UnfitOutputError(f"{one_line(str(self), 60)} returned nothing")
        text = value if isinstance(value, str) else json_line(value).decode().rstrip()
        case = replace(case, transformed=value, untransformed=case.untransformed or (conversation, case))
        return conversation.replace(output=text), case

    def __str__(self) -> str:
        return f"{self.language} {one_line(self.code or ':'.join(filter(None, [self.file, self.function])), 200)}"


class Script(Program, Check):
    """It returns a boolean, a score, or an object with `pass` and perhaps `score` and `reason`."""

    RUNS_CODE = True

    type: Literal["script", "not_script"]
    threshold: FiniteFloat | None = None
    """The score that passes. Without one, any above 0 does."""

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        if not (conversation.output.strip() or conversation.tool_calls):
            return LineGrade.of(EMPTY)
        try:
            value = await self.call(conversation, case)
        except ScriptRaisedError as error:
            return LineGrade.of(str(error))
        reason = f"it returned {one_line(as_text(value), 60) if value is not None else 'nothing'}"
        rest: dict[Any, Any] = {}
        match self._read(value):
            case bool(passed):
                score = None
            case int(score) | float(score):
                passed = score > 0 if self.threshold is None else score >= self.threshold
            case {"pass": bool(passed), **rest} | {"pass_": bool(passed), **rest}:
                score = given if isinstance(given := rest.get("score"), int | float) else None
                if self.language == "python" and score is not None and self.threshold is not None:
                    passed = passed and score >= self.threshold
                reason = _said(as_text(rest.get("reason") or reason), case)
            case _:
                return LineGrade.of(f"{reason}, which is no verdict")
        passed = passed == (self.type == "script")
        key = next((key for key in ("metrics", *_NAMED_SCORES) if rest.get(key)), "metrics")
        measured = measured_in(rest | {"metrics": rest.get(key)}, ("score", "reason", key))
        score = None if score is None else float(score)
        return LineGrade(passed=passed, reason="" if passed else reason, score=score, **measured)

    def _read(self, value: Any) -> Any:
        """Python may give its verdict as JSON."""
        if self.language != "python" or not isinstance(value, str):
            return value
        try:
            return json.loads(value if value.startswith("{") else value.lower(), parse_constant=str)
        except ValueError:
            return value

    def __str__(self) -> str:
        threshold = "" if self.threshold is None else f" threshold={self.threshold:g}"
        return "not " * (self.type == "not_script") + super().__str__() + threshold


def _said(text: str, case: CaseView) -> str:
    return one_line(portable(text, case.folder), MAX_REASON_LENGTH)


def _output_of(conversation: Conversation, case: CaseView, parse_json: bool) -> Any:
    """A reply that only calls tools is given as those calls, in OpenAI's form."""
    if case.transformed is not None:
        return case.transformed
    if parse_json:
        with suppress(ValueError, RecursionError):
            return json.loads(conversation.output)
    if conversation.output.strip() or not conversation.tool_calls:
        return conversation.output
    return [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": as_text(call.input)}}
        for call in conversation.tool_calls
    ]


def _with_modules(scripts: list[Path], project: Path) -> list[Path]:
    """And the project's scripts that they import, and each package.json, which tells node how to read them."""
    found = list(scripts)
    for script in found:
        for name in _RELATIVE_IMPORT.findall(script.read_text("utf-8", "replace")) if script.is_file() else ():
            tried = (Path(os.path.normpath(script.parent / f"{name}{end}")) for end in ("", ".js", "/index.js"))
            found += [one for one in tried if one not in found and one.is_file() and is_script(one, project)]
    packages = {folder / "package.json" for one in found for folder in one.parents if folder.is_relative_to(project)}
    return [*found, *(one for one in packages if one.is_file() and not one.is_symlink())]
