"""Whether a reply's answer is the same mathematics as the expected one, by Math-Verify in a process of its own."""

import asyncio
import atexit
import json
import re
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from casewright.base.errors import UsageError
from casewright.checks.answers.statements import OR, NoAnswerError, Statement, ambiguous, spoken, stated
from casewright.checks.check import EMPTY, CaseView, Check, GradingError, LineGrade, Text
from casewright.conversations.conversation import Conversation

_FORMULA = re.compile(r"\$\$(.+?)\$\$|(?<!\\)\$(.+?)(?<!\\)\$|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.DOTALL)
_PROSE = re.compile(r"(?<![\\\w{])(?!sqrt|sin|cos|tan|log|exp)[^\W\d]{3,}(?![\w ]*\})")


def _formula(text: str) -> str | None:
    """The one formula that a text starts with or, in its first sentence, holds."""
    text = re.sub(r"\A[\s*:]+", "", text)
    line = re.split(r"\.\s|\n|,? (?:because|since)\b", _FORMULA.sub(lambda one: " ".join(one[0].split()), text))[0]
    found = ["".join(groups) for groups in _FORMULA.findall(line)]
    if re.search(rf"\S {OR} \S|^not ", line) or (
        found[1:] and _PROSE.search(_FORMULA.sub("", line).replace("and", ""))
    ):
        raise ambiguous(line)
    bare = re.sub(r"(?<=\d)( [^\W\d]{3,})+$", "", line.replace("**", "^").strip("^. "))
    return ", ".join(found) or (None if _PROSE.search(bare) else bare or None)


def _in_statement(statement: Statement) -> str | None:
    if statement.is_boxed and " or " in statement.text:
        raise ambiguous(statement.text)
    return statement.text if statement.is_boxed else _formula(statement.text)


def formula_in(reply: str) -> str:
    """The stated answer, or else the formula of the last sentence."""
    text = spoken(reply).strip()
    last = re.split(r"\n\n|\.\s", text[-2000:])[-1]
    if not (found := stated(text, _in_statement, "formula") or _formula(last)):
        raise NoAnswerError("the output states no formula as its answer")
    return found.strip()


class _Comparer:
    """One process serves every comparison, since SymPy is slow to start. It ends itself when one takes too long."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self._close)

    def _close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(OSError, ValueError):
                process.communicate()

    def compare(self, expected: str, given: str, timeout: float) -> str:
        with self._lock:
            command = [sys.executable, "-P", str(Path(__file__).with_name("mathematics_runner.py"))]
            pipe, verdict = subprocess.PIPE, ""
            with suppress(OSError):
                self._process = self._process or subprocess.Popen(
                    command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
                )
                assert self._process.stdin and self._process.stdout
                self._process.stdin.write(json.dumps([expected, given, timeout]).encode() + b"\n")
                self._process.stdin.flush()
                verdict = self._process.stdout.readline().decode().strip()
            if not verdict:
                self._close()
            return verdict


_COMPARER = _Comparer()


class Math(Check):
    type: Literal["math"]
    value: Text | None = None
    timeout: Annotated[float, Field(gt=0, le=600)] = 10

    def vet(self, expected: str | None) -> None:
        if not (self.value or expected or "").strip():
            raise ValueError("the check math needs a value, or the case needs an expected answer")

    def admit(self, folder: Path) -> None:
        if not find_spec("math_verify"):
            raise UsageError("The check math needs Math-Verify.", remedy="Install casewright[math].")

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        if not find_spec("math_verify"):
            raise GradingError("it needs Math-Verify; install casewright[math]")
        if not conversation.output.strip():
            return LineGrade.unread(EMPTY)
        try:
            given = formula_in(conversation.output)
        except NoAnswerError as missing:
            return LineGrade.unread(str(missing))
        wanted = (self.value or case.expected or "").strip()
        with suppress(NoAnswerError):  # It may be a whole solution, with its answer in a box.
            wanted = stated(wanted, _in_statement, "formula") or wanted
        verdict = "equal"
        if given != wanted:
            verdict = await asyncio.to_thread(_COMPARER.compare, wanted, given, self.timeout)
        if verdict == "bad answer":
            return LineGrade.unread(f"{given[:60]!r} cannot be read as mathematics")
        if verdict == "bad key":
            raise GradingError(f"the expected answer {wanted[:60]!r} cannot be read as mathematics; write it in LaTeX")
        if verdict not in ("equal", "different"):
            raise GradingError(f"the comparison broke or took over {self.timeout:g} s; raise `timeout`, or grade it")
        return LineGrade.of(None if verdict == "equal" else f"{given[:60]!r} is not {wanted[:60]!r}")
