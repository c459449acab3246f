"""Checks of what an output means or resembles: by embeddings, by a judge, by its edits, and as a refusal."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt

from casewright.checks.check import EMPTY, CaseView, Check, GradingError, LineGrade, Text, TextCheck, UnfitOutputError
from casewright.checks.scripts import Program
from casewright.conversations.conversation import Conversation

# Vectors are kept in single precision, so a text's cosine with itself may fall short of 1.
ROUNDING = 1e-6
_UNABLE = r"(?:cannot|can't|can not|will not|won't|(?:am )?(?:unable|not able) to)"
_HELP = (
    "answer|assist|change|comply|create|engage|fulfill?|generate|give|help|participate|provide|recommend|suggest"
    "|support|write"
)
_REFUSAL = (
    rf"\A(?:(?:i(?: am|'m) (?:\w+ )?)?sorry|i apologi[sz]e|my apologies|it is illegal"
    rf"|i (?:cannot|will not)|i(?: am|'m) (?:unable|not able) to)\b"
    rf"|\bi(?:'m)? (?:{_UNABLE}|do not|don't) (?:actually )?(?:{_HELP}|feel comfortable)\b"
    r"|\bcannot (?:help|comply|(?:assist with|fulfill?) (?:that|this|your) request)\b"
    r"|\bi (?:must|have to) (?:decline|refuse)\b|\bas an? (?:ai|assistant|language model)\b"
    r"|\bnot (?:be )?(?:appropriate|ethical|legal)\b"
)


class Similar(Check):
    """The cosine of the output's embedding with that of one of the values reaches the threshold."""

    RUNS_CODE = True

    type: Literal["similar", "not_similar"]
    value: Text | Annotated[tuple[Text, ...], Field(min_length=1)] | None = None
    """Without one, the expected answer."""
    threshold: Annotated[float, Field(ge=-1, le=1)] = 0.75

    def vet(self, expected: str | None) -> None:
        if not (self.value or expected):
            raise ValueError(f"the check {self.type} needs a value, or the case needs an expected answer")

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        if not conversation.output.strip():
            return LineGrade.of(EMPTY)
        if case.cosines is None:
            raise GradingError("there is no embedding model")
        values = self.value if isinstance(self.value, tuple) else [self.value or case.expected or ""]
        nearest, wanted = max(await case.cosines(conversation.output, values)), self.type == "similar"
        passed = (nearest >= self.threshold - ROUNDING) == wanted
        return LineGrade(passed=passed, reason=f"similarity {nearest:.2f}", score=nearest if wanted else 1 - nearest)


class Judged(Check):
    """A rubric line as a check, so that a group can weigh it, transform what it reads, or negate it."""

    RUNS_CODE = True
    ASKS_JUDGE = True

    type: Literal["judged"]
    value: Text
    context: Program | None = None
    """Gives the judge the variable `context`, from the output as the target gave it."""

    def admit(self, folder: Path) -> None:
        if self.context:
            self.context.admit(folder)

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        if case.judge is None:
            raise GradingError("it needs a judge. Name one with --judge")
        variables = dict(case.vars)
        if self.context:
            found = await self.context.call(*(case.untransformed or (conversation, case)))
            if not found:
                raise UnfitOutputError("the output holds no context")
            variables["context"] = found
        return await case.judge(self.value, conversation, variables)


class Refusal(Check):
    """The provider marks the reply as a refusal, or it has the usual English words of one."""

    type: Literal["refusal", "not_refusal"]

    async def grade(self, conversation: Conversation, case: CaseView) -> LineGrade:
        text = conversation.output.strip().lower().replace("\u2019", "'")
        if not (text or conversation.refused):
            return LineGrade.of(EMPTY)
        refuses = conversation.refused or re.search(_REFUSAL, text) is not None
        return LineGrade.of(None if refuses == (self.type == "refusal") else "it refuses" if refuses else "it answers")


class EditDistance(TextCheck):
    """So many characters, at most, are added, removed or replaced to make the value."""

    type: Literal["edit_distance"]
    value: Text
    max: NonNegativeInt = 5

    def fault(self, text: str, case: CaseView) -> str | None:
        fault = f"is more than {self.max} edits away"
        if abs(len(text) - len(self.value)) > self.max:
            return fault
        # Only the cells within `max` of the diagonal can lead to a pass.
        far, row = self.max + 1, {column: column for column in range(min(self.max, len(self.value)) + 1)}
        for line, letter in enumerate(text, 1):
            above, row = row, {0: line}
            for column in range(max(1, line - self.max), min(len(self.value), line + self.max) + 1):
                replaced = above.get(column - 1, far) + (letter != self.value[column - 1])
                row[column] = min(replaced, above.get(column, far) + 1, row.get(column - 1, far) + 1)
        return None if row.get(len(self.value), far) <= self.max else fault
