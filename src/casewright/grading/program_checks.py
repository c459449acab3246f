"""Checks that a user's own command or function carries out."""

from pathlib import Path
from typing import Any

from casewright.base.conversation import Conversation
from casewright.base.formats.documents import as_text, embedded_json, json_line
from casewright.base.machine_paths import portable
from casewright.base.processes import Finished, find_program, run_process
from casewright.base.text import one_line
from casewright.dataset import checks
from casewright.dataset.case import Case
from casewright.grading.grades import GradingError, LineGrade
from casewright.targets.functions import call_function, load_function
from casewright.targets.protocol import VoidError

MAX_REASON_LENGTH = 300
# Only for showing a trial as passed or failed. A gate uses the score itself.
PASSING_SCORE = 0.8


async def program_grade(
    check: checks.ProgramCheck, reply: Conversation, case: Case, folder: Path, prompt: str
) -> LineGrade:
    facts = {
        "output": reply.output,
        "tool_calls": reply.flat_calls(),
        "input": case.input,
        "expected": case.expected,
        "vars": case.vars,
        "case": case.name,
        "prompt": prompt,
    }
    if isinstance(check, checks.CommandCheck):
        return await _command_grade(check, facts, folder)
    if isinstance(check, checks.Score):
        return await _score_grade(check, facts | {"rubric": check.rubric}, folder / check.folder)
    return await _function_grade(check, facts, folder)


def _reason(said: str, folder: Path) -> str:
    return one_line(portable(said, folder), MAX_REASON_LENGTH)


async def _run(check: checks.CommandCheck | checks.Score, facts: dict[str, Any], folder: Path) -> Finished:
    command = [find_program(check.command[0], folder), *check.command[1:]]
    try:
        return await run_process(command, folder=folder, stdin=json_line(facts), timeout=check.timeout)
    except OSError as error:
        raise GradingError(f"could not be started: {error.strerror}") from None


async def _score_grade(check: checks.Score, facts: dict[str, Any], folder: Path) -> LineGrade:
    finished = await _run(check, facts, folder)
    if finished.failure:
        raise GradingError(f"the judge {finished.failure}")
    match [value for _, value in embedded_json(finished.stdout)][-1:]:
        case [{"score": int(score) | float(score), **rest}] if 0 <= score <= 1:
            reason = _reason(as_text(rest.get("reasons") or ""), folder)
            return LineGrade(passed=score >= PASSING_SCORE, reason=reason, score=score)
    raise GradingError(
        f"the judge printed {one_line(portable(finished.stdout, folder), 60)!r}, not a score from 0 to 1"
    )


async def _command_grade(check: checks.CommandCheck, facts: dict[str, Any], folder: Path) -> LineGrade:
    finished = await _run(check, facts, folder)
    # Python exits with 1 on any exception, but only a failed assertion is a verdict.
    crashed = "Traceback (most recent" in finished.stderr and "AssertionError" not in finished.stderr
    if finished.code not in (0, 1) or (finished.code and crashed):
        raise GradingError(finished.failure)
    reason = _reason(finished.stdout, folder) or finished.failure or ""
    return LineGrade(passed=finished.code == 0, reason=reason)


async def _function_grade(check: checks.Function, facts: dict[str, Any], folder: Path) -> LineGrade:
    try:
        function = load_function(check.function, folder)
        verdict = await call_function(function, facts, first="output", timeout=check.timeout)
    except VoidError as error:
        raise GradingError(portable(str(error), folder)) from None
    match verdict:
        case bool(passed):
            return LineGrade(passed=passed)
        case (bool(passed), reason):
            return LineGrade(passed=passed, reason=_reason(str(reason), folder))
    raise GradingError(f"{check.function} returned {one_line(repr(verdict), 60)}, not True, False or (bool, reason)")
