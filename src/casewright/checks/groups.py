"""Checks that are made of other checks, and the one that keeps its case from being run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from casewright.base.text import one_line
from casewright.checks.check import EMPTY, CaseView, Check, GradingError, LineGrade, Text
from casewright.checks.kinds import AnyCheck
from casewright.checks.programs import MAX_REASON_LENGTH
from casewright.checks.scripts import Program
from casewright.conversations.conversation import Conversation
from casewright.conversations.metrics import joined


class Compound(Check):
    RUNS_CODE = True

    def vet(self, expected: str | None) -> None:
        for check in self.members:
            check.vet(expected)

    def admit(self, folder: Path) -> None:
        for check in self.members:
            check.admit(folder)


class Group(Compound):
    """All of its checks pass, or with a threshold, the weighted mean of their scores reaches that."""

    type: Literal["group"]
    checks: Annotated[tuple[AnyCheck, ...], Field(min_length=1)]
    weights: tuple[Annotated[FiniteFloat, Field(gt=0)], ...] = ()
    threshold: FiniteFloat | None = None
    transform: Program | None = None
    """The checks read what it returns, in place of the output."""

    @model_validator(mode="after")
    def _weighs_each(self) -> Self:
        if self.weights and len(self.weights) != len(self.checks):
            raise ValueError("needs one weight for each of its checks")
        return self

    @property
    def members(self) -> Sequence[Check]:
        return self.checks

    @property
    def cannot_fail(self) -> bool:
        if self.threshold is not None and self.threshold <= 0:
            return True
        return all(check.cannot_fail for check in self.checks)

    def admit(self, folder: Path) -> None:
        super().admit(folder)
        if self.transform:
            self.transform.admit(folder)

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        if self.transform:
            conversation, case = await self.transform.transformed(conversation, case)
        grades = [await check.grade(conversation, case) for check in self.checks]
        weights = self.weights or [1] * len(grades)
        earned = (float(one.passed) if one.score is None else one.score for one in grades)
        score = sum(weight * one for weight, one in zip(weights, earned, strict=True)) / sum(weights)
        faults = [
            f"{one_line(str(check), 60)}: {grade.reason or 'failed'}"
            for check, grade in zip(self.checks, grades, strict=True)
            if not grade.passed
        ]
        passed = not faults if self.threshold is None else score >= self.threshold
        said = faults if self.threshold is None else [f"scored {score:.3g}", *faults]
        reason, unreadable = one_line("; ".join(said), MAX_REASON_LENGTH), any(one.unreadable for one in grades)
        measured = joined({str(number): grade.measured for number, grade in enumerate(grades, 1)})
        return LineGrade(passed=passed, reason=reason, score=score, unreadable=unreadable and not passed, **measured)

    def __str__(self) -> str:
        weights = [f"{one:g} × " for one in self.weights] or [""] * len(self.checks)
        listed = "; ".join(f"{weight}{check}" for weight, check in zip(weights, self.checks, strict=True))
        rule = "all of" if self.threshold is None else f"at least {self.threshold:g} of"
        return (f"after {self.transform}, " if self.transform else "") + f"{rule} ({listed})"


class Not(Compound):
    """Its check fails. No answer is still no pass."""

    type: Literal["not"]
    check: AnyCheck

    @property
    def members(self) -> Sequence[Check]:
        return [self.check]

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        if not (conversation.output.strip() or self.check.READS_CALLS):
            return LineGrade.of(EMPTY)
        grade = await self.check.grade(conversation, case)
        if grade.unreadable:
            return grade
        return LineGrade.of(f"it passes {one_line(str(self.check), 100)}" if grade.passed else None).replace(
            **grade.measured
        )

    def __str__(self) -> str:
        return f"not ({self.check})"


class HeldBack(Check):
    """Stands for what a case lacks. Runs leave the case out until a person drops this check."""

    type: Literal["held_back"]
    reason: Text

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        raise GradingError(f"the case is {self}")

    def __str__(self) -> str:
        return f"held back: {self.reason}"
