"""Checks that a user's own command or function carries out, and inspections of an agent's folder."""

import inspect
import json
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, model_validator

from casewright.base.errors import UsageError
from casewright.base.text import one_line
from casewright.checks.check import CaseView, Check, GradingError, LineGrade, Text
from casewright.checks.evidence import calls_gap, require
from casewright.checks.function_runner import plain_verdict
from casewright.checks.text import Assertion, valid_assertion
from casewright.conversations.conversation import Conversation, Inspection, transcript
from casewright.conversations.metrics import measured_in
from casewright.files.formats.documents import as_text, digest, embedded_json, json_line
from casewright.files.project import stays_inside
from casewright.programs.functions import Function, FunctionError, FunctionName, call_function, load_function
from casewright.programs.machine_paths import portable
from casewright.programs.processes import MAX_OUTPUT_BYTES, PYTHON, ProcessResult
from casewright.sandbox.cases import granted, is_script, sources_of, with_imports
from casewright.sandbox.launcher import Launcher
from casewright.sandbox.placeholders import ForbiddenFileError
from casewright.sandbox.settings import Sandbox, SandboxSettings

MAX_REASON_LENGTH = 300
# Only for showing a trial as passed or failed. A gate uses the score itself.
PASSING_SCORE = 0.8
_KEPT_FROM = re.compile(r"^.*(?:Permission denied|Operation not permitted|No such file or directory).*$", re.MULTILINE)


def _facts(conversation: Conversation, case: CaseView) -> dict[str, Any]:
    return {
        "output": conversation.output,
        # An empty list would say that it made none.
        "tool_calls": conversation.flat_calls() or (None if calls_gap(conversation) else []),
        "input": case.input,
        "expected": case.expected,
        "vars": case.vars,
        "case": case.name,
        "prompt": transcript(conversation.opening),
    }


def _reason(said: str, folder: Path) -> str:
    return one_line(portable(said, folder), MAX_REASON_LENGTH)


def launcher_for(asked: Sandbox, project: Path, read: Sequence[Path] = ()) -> Launcher:
    """Every program that a case names is started by one of these."""
    return Launcher(granted(asked, project), project, read, is_from_case=True)


async def run_check(launcher: Launcher, command: Sequence[str], facts: dict[str, Any], timeout: float) -> ProcessResult:
    try:
        return await launcher.run(command, stdin=json_line(facts), timeout=timeout)
    except ForbiddenFileError as file:
        remedy = "To allow it, add it to the `read` of the `sandbox` under [checks] in casewright.toml."
        raise GradingError(f"it used {file}, which its sandbox may not read. {remedy}") from None
    except OSError as error:
        raise GradingError(f"could not be started: {error.strerror}") from None


class CommandCheck(Check):
    RUNS_CODE = True

    type: Literal["command"]
    command: Annotated[tuple[str, ...], Field(min_length=1)]
    timeout: PositiveFloat = 60
    sandbox: Sandbox = False

    def admit(self, folder: Path) -> None:
        launcher_for(self.sandbox, folder).admit(self.command)

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        launcher = launcher_for(self.sandbox, case.folder)
        finished = await run_check(launcher, self.command, _facts(conversation, case), self.timeout)
        # A shell goes on without a file that it cannot read, and its exit code then says nothing of the output.
        if launcher.sandbox and (denied := _KEPT_FROM.search(finished.stderr)):
            remedy = "The `sandbox` under [checks] in casewright.toml says what it may use."
            raise GradingError(f"it lacked something in its sandbox ({_reason(denied[0], case.folder)}). {remedy}")
        # Python exits with 1 on any exception, but only a failed assertion is a verdict.
        crashed = "Traceback (most recent" in finished.stderr and "AssertionError" not in finished.stderr
        if finished.code not in (0, 1) or (finished.code and crashed):
            raise GradingError(finished.failure)
        reason = _reason(finished.stdout, case.folder) or finished.failure or ""
        printed = [value for _, value in embedded_json(finished.stdout)] if '"metrics"' in finished.stdout else []
        given = next((one for one in reversed(printed) if isinstance(one, dict) and "metrics" in one), {})
        return LineGrade(passed=finished.code == 0, reason=reason, **measured_in(given))


class Score(Check):
    """A command that answers with a score from 0 to 1, as Prompt Rail's judge does."""

    RUNS_CODE = True

    type: Literal["score"]
    command: Annotated[tuple[str, ...], Field(min_length=1)]
    rubric: str
    folder: str = "."
    timeout: PositiveFloat = 120
    sandbox: Sandbox = False

    def admit(self, folder: Path) -> None:
        granted(self.sandbox, folder)

    def _launcher(self, project: Path) -> Launcher:
        sandbox = granted(self.sandbox, project)
        if sandbox and not (project / self.folder).resolve().is_relative_to(project.resolve()):
            raise GradingError(f"its folder {self.folder} is outside the project")
        return Launcher(sandbox, project / self.folder, hide=[project], is_from_case=True)

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        folder, facts = case.folder / self.folder, _facts(conversation, case) | {"rubric": self.rubric}
        finished = await run_check(self._launcher(case.folder), self.command, facts, self.timeout)
        if finished.failure:
            raise GradingError(f"the judge {finished.failure}")
        match [value for _, value in embedded_json(finished.stdout)][-1:]:
            case [{"score": int(score) | float(score), **rest}] if 0 <= score <= 1:
                reason = _reason(as_text(rest.get("reasons") or ""), folder)
                return LineGrade(
                    passed=score >= PASSING_SCORE, reason=reason, score=score, **measured_in(rest, ["reasons"])
                )
        printed = one_line(portable(finished.stdout, folder), 60)
        raise GradingError(f"the judge printed {printed!r}, not a score from 0 to 1")

    def __str__(self) -> str:
        return f"scored by the judge: {self.rubric}"


class SuiteJudgeCheck(Score):
    """The `judge.command` of a prompt suite. It is a setting of the suite, as its runner is, and came in no case."""

    def _launcher(self, project: Path) -> Launcher:
        return Launcher(self.sandbox, project / self.folder)


def _unless_unseen(verdict: Any, gap: str | None) -> Any:
    """Part of the calls can fail a function that reads them, but cannot pass it."""
    match verdict:
        case True | (True, _) | {"pass": True} | {"passed": True}:
            require(gap)
    return verdict


class FunctionCheck(Check):
    RUNS_CODE = True

    type: Literal["python"]
    function: FunctionName
    timeout: PositiveFloat = 60
    given: str | None = None
    """The hash of a function that a program handed over. Nothing is imported under its name."""

    def admit(self, folder: Path) -> None:
        if self.given:
            cause = f"the check {self.function} was given by a program, and only that program has it as it was"
            raise UsageError(cause, remedy="There, call `project.resume(run, function, checks=…)`, or start a new run.")
        launcher_for(False, folder).admit()

    def __str__(self) -> str:
        return f"python {self.function.rpartition(':')[2].rpartition('.')[2]}" if self.given else super().__str__()

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        facts, gap = _facts(conversation, case), calls_gap(conversation)
        try:
            verdict = await self._verdict(facts, case.folder, gap)
        except FunctionError as error:
            raise GradingError(portable(str(error), case.folder)) from None
        match verdict:
            case bool(passed):
                return LineGrade(passed=passed)
            case (bool(passed), reason):
                return LineGrade(passed=passed, reason=_reason(str(reason), case.folder))
            case {"pass": bool(passed), **rest} | {"passed": bool(passed), **rest}:
                reason = _reason(str(rest.get("reason") or ""), case.folder)
                return LineGrade(passed=passed, reason=reason, **measured_in(rest, ["reason"]))
        raise self._no_verdict(repr(verdict))

    def _no_verdict(self, value: str) -> GradingError:
        forms = 'True, False or (bool, reason), nor an object with "pass"'
        return GradingError(f"{self.function} returned {one_line(value, 60)}, not {forms}")

    async def _verdict(self, facts: dict[str, Any], project: Path, gap: str | None) -> Any:
        if self.given:
            self.admit(project)
        if granted(False, project):
            return await self._call_confined(facts, project, gap)
        return await self._call(load_function(self.function, project), facts, gap)

    async def _call(self, function: Function, facts: dict[str, Any], gap: str | None) -> Any:
        with suppress(TypeError, ValueError):  # Calling it says what is wrong with its signature.
            gap = gap if "tool_calls" in inspect.signature(function).parameters else None
        require(None if facts["tool_calls"] else gap)
        verdict = await call_function(function, facts, first="output", timeout=self.timeout)
        return _unless_unseen(plain_verdict(verdict), gap)

    async def _call_confined(self, facts: dict[str, Any], project: Path, gap: str | None) -> Any:
        sources = (one for one in sources_of(self.function.partition(":")[0], project) if is_script(one, project))
        launcher = launcher_for(False, project, with_imports(sources, project))
        runner = files("casewright.checks").joinpath("function_runner.py").read_text("utf-8")
        finished = await run_check(launcher, [PYTHON, "-B", "-c", runner, self.function], facts, self.timeout)
        try:
            outcome = json.loads(finished.stdout.rpartition("\n")[2])
        except ValueError:
            outcome = None
        gap = gap if isinstance(outcome, dict) and outcome.get("reads_calls") else None
        require(None if facts["tool_calls"] else gap)
        match outcome:
            case {"value": verdict}:
                return _unless_unseen(verdict, gap)
            case {"other": str(value)}:
                raise self._no_verdict(value)
            case {"error": str(cause)}:
                raise FunctionError(cause)
            case {"unfit": str(cause)}:
                remedy = (
                    f"It is imported from {project} or its src folder, and is given parameters named "
                    f"{', '.join(facts)}. The `sandbox` under [checks] in casewright.toml says what else it may use."
                )
                raise UsageError(cause, place=self.function, remedy=remedy)
        raise FunctionError(finished.failure or "exited before it had returned")


class Inspect(Check):
    """Carried out in the folder where an agent worked: a command exits with 0, or a file is there."""

    type: Literal["inspect"]
    command: tuple[str, ...] = ()
    timeout: PositiveFloat = 60
    path: Annotated[Text, AfterValidator(stays_inside)] | None = None
    contains: tuple[Annotated[Text, AfterValidator(valid_assertion)], ...] = ()
    name: str | None = None
    sandbox: Sandbox = False
    """Without one of its own, it has the agent's."""

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if bool(self.command) == bool(self.path):
            raise ValueError("needs either a command or a path")
        return self

    def admit(self, folder: Path) -> None:
        if isinstance(self.sandbox, SandboxSettings):
            granted(self.sandbox, folder)

    @property
    def key(self) -> str:
        return digest(self.to_json())

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        if conversation.crashed:
            return LineGrade.of("the agent crashed")
        if self.key not in conversation.inspections:
            raise GradingError("it was not carried out in this trial's folder, which is gone")
        return LineGrade(**conversation.inspections[self.key].to_json())

    async def carry_out(self, folder: Path, skill: Path, launcher: Launcher) -> Inspection:
        """While the folder is still there. The trial keeps what is found, for `grade`."""
        fault = self._file_fault(folder) if self.path else await self._command_fault(folder, skill, launcher)
        return Inspection(passed=fault is None, reason=portable(fault or "", folder))

    def _file_fault(self, folder: Path) -> str | None:
        path = (folder / str(self.path)).resolve()
        if not (path.is_relative_to(folder) and path.exists()):
            return "was not made"
        if not self.contains:
            return None
        if not path.is_file() or path.stat().st_size > MAX_OUTPUT_BYTES:
            return "is not a file of a size that can be read"
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        return next((f"fails {one!r}" for one in self.contains if not Assertion.parse(one).holds(text)), None)

    async def _command_fault(self, folder: Path, skill: Path, launcher: Launcher) -> str | None:
        words = list(self.command)
        for name, value in {"python": launcher.program(PYTHON), "workdir": folder, "skill": skill}.items():
            words = [word.replace(f"{{{name}}}", str(value)) for word in words]
        try:
            finished = await launcher.run(words, stdin=b"", timeout=self.timeout, workspace=folder)
        except (UsageError, OSError) as error:
            if isinstance(error, UsageError) and Path(words[0]).name != words[0] and not Path(words[0]).is_absolute():
                return f"{words[0]} cannot be run"  # It is in the agent's folder, so that is the agent's doing.
            raise GradingError(error.cause if isinstance(error, UsageError) else str(error)) from None
        return finished.failure and one_line(f"{finished.failure} {portable(finished.stdout, folder)[-300:]}")

    def __str__(self) -> str:
        what = shlex.join(self.command) or f"makes {self.path}" + "".join(f", with {one}" for one in self.contains)
        return f"{self.name}: {what}" if self.name else what
