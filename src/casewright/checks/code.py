"""Code as an answer: the reply's Python is run against the case's tests."""

import ast
import json
import re
import secrets
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from pydantic import PositiveFloat

from casewright.base.text import one_line
from casewright.checks.answers.blocks import python_in
from casewright.checks.check import EMPTY, CaseView, Check, GradingError, LineGrade, Text
from casewright.checks.programs import MAX_REASON_LENGTH, launcher_for
from casewright.conversations.conversation import Conversation
from casewright.files.formats.documents import json_line
from casewright.programs.machine_paths import portable
from casewright.programs.processes import PYTHON
from casewright.sandbox.settings import Sandbox

_ONLY_DEFINE = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom


class Code(Check):
    RUNS_CODE = True

    type: Literal["code"]
    tests: Text
    """Python that raises an exception unless the reply's code is right."""
    prelude: str = ""
    """What comes before the reply's code: imports, or the start of a function that it completes."""
    python: Text = PYTHON
    timeout: PositiveFloat = 10
    sandbox: Sandbox = True

    def vet(self, expected: str | None) -> None:
        try:
            statements = ast.parse(self.tests).body
        except SyntaxError as error:
            raise ValueError(f"its tests are not Python: {error.msg}, in line {error.lineno}") from None
        if all(isinstance(one, _ONLY_DEFINE) for one in statements):
            raise ValueError("its tests call nothing, so any reply would pass; end them with a call or an assert")

    def admit(self, folder: Path) -> None:
        launcher_for(self.sandbox, folder).admit([self.python])

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        if not conversation.output.strip():
            return LineGrade.of(EMPTY)
        token, runner = secrets.token_hex(16), files("casewright.checks").joinpath("code_runner.py").read_text("utf-8")
        given = {"prelude": self.prelude, "code": python_in(conversation.output), "tests": self.tests, "token": token}
        launcher = launcher_for(self.sandbox, case.folder)
        command = [launcher.program(self.python), "-I", "-c", runner]
        with TemporaryDirectory(prefix="casewright-", ignore_cleanup_errors=True) as scratch:
            folder = Path(scratch).resolve()
            try:
                done = await launcher.run(command, stdin=json_line(given), timeout=self.timeout, workspace=folder)
            except OSError as error:
                raise GradingError(f"could not be started: {error.strerror}") from None
        if done.code is not None and token not in done.stdout:
            raise GradingError(f"Python could not be started: it {done.failure or 'printed nothing'}")
        if verdict := re.search(rf'^{token} (".*")$', done.stdout, re.MULTILINE):
            fault = json.loads(verdict[1])
        else:
            fault = done.failure if done.code is None else "exited before its tests had finished"
        return LineGrade.of(one_line(portable(fault, folder), MAX_REASON_LENGTH) or None)

    def __str__(self) -> str:
        return "its code passes the tests"
