"""The check of a number, within a tolerance."""

from typing import Annotated, Literal

from pydantic import Field, FiniteFloat

from casewright.checks.answers.numbers import Quantity, number_in, only_number
from casewright.checks.answers.statements import NoAnswerError
from casewright.checks.check import CaseView, GradingError, TextCheck
from casewright.checks.text import require_answer

# Keeps 0.3 within 0.1 of 0.2, which binary fractions would not.
ROUNDING = 1e-12


class Number(TextCheck):
    type: Literal["number"]
    value: FiniteFloat | None = None
    tolerance: Annotated[FiniteFloat, Field(ge=0)] = 0
    relative: bool = False
    """The tolerance is a share of the value."""

    @property
    def reads_answer(self) -> bool:
        return True

    def subject(self, output: str) -> str:
        found = number_in(output) if self.extract == "number" else only_number(super().subject(output))
        if found is None:
            raise NoAnswerError("does not hold exactly one number")
        return str(found)

    def _wanted(self, expected: str | None) -> Quantity | None:
        return only_number(expected or "") if self.value is None else Quantity(repr(self.value))

    def vet(self, expected: str | None) -> None:
        require_answer(self.type, self.value, expected)
        if self._wanted(expected) is None:
            raise ValueError(f"the check number cannot compare with {expected!r}, which is not one number")

    def fault(self, text: str, case: CaseView) -> str | None:
        if (wanted := self._wanted(case.expected)) is None:
            raise GradingError("the expected answer is not one number")
        found = Quantity(text.removesuffix("%"), text.endswith("%"))
        # 25% is both 25 and 0.25, where the other side does not say which it is.
        scale = 100 ** (wanted.is_percent - found.is_percent)
        allowed = self.tolerance * (abs(wanted.value) if self.relative else 1) * (1 + ROUNDING)
        if abs(found.value - wanted.value) <= allowed:
            return None
        if scale != 1 and abs(found.value * scale - wanted.value) <= allowed + abs(wanted.value) * ROUNDING:
            return None
        return f"is {found.value:g}, not {wanted.value:g}"
