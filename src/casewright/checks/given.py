"""A check whose function a program hands over as an object. A run stores only its name and its hash."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from casewright.checks.check import Check
from casewright.checks.programs import FunctionCheck
from casewright.programs.functions import Function
from casewright.programs.identity import hash_of, name_of


class GivenCheck(FunctionCheck):
    """It is the program's own code and came in no case's file, so it is never confined."""

    call: Function = Field(exclude=True)

    @classmethod
    def of(cls, function: Function) -> Self:
        return cls(type="python", function=name_of(function), given=hash_of(function, with_values=True), call=function)

    def admit(self, folder: Path) -> None:
        """It needs nothing of this machine."""

    async def _verdict(self, facts: dict[str, Any], project: Path, gap: str | None) -> Any:
        return await self._call(self.call, facts, gap)


def with_functions(checks: Iterable[Check], given: Iterable[GivenCheck]) -> tuple[Check, ...]:
    """Stored checks, with their functions again where those are as they were."""
    known = {(one.function, one.given): one for one in given}
    return tuple(known.get((one.function, one.given), one) if isinstance(one, FunctionCheck) else one for one in checks)
