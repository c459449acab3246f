"""One question of the guide, and what each answer leads to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import TYPE_CHECKING, TypeAlias

from casewright.base.errors import UsageError
from casewright.operations.answers import Answer, Passage

if TYPE_CHECKING:
    from casewright.results.reports.documents import RunReport

Ending: TypeAlias = "Answer[RunReport]"
Move = Callable[[], "GuideStep | Ending"]
"""Does what an answer asks for. If it raises an error, the same question is asked again."""

BACK = "Go back"


class GuideStage(IntEnum):
    CHOOSE_A_FILE = 1
    CONFIRM_THE_COLUMNS = 2
    CHOOSE_A_TARGET = 3
    TRY_ONE_CASE = 4
    RUN = 5

    @property
    def heading(self) -> str:
        return f"Step {self.value} of {len(GuideStage)}: {self.name.lower().replace('_', ' ')}"


@dataclass(frozen=True)
class GuideStep:
    stage: GuideStage
    question: str
    options: Mapping[str, Move]
    """By their labels, the likeliest first."""
    text: Sequence[Passage] = ()
    """To read before the question."""
    typed: Callable[[str], "GuideStep | Ending"] | None = None
    """Takes an answer that is none of the options."""
    hint: str = ""
    """What that may be."""
    takes_path: bool = False
    """Tab completes it as a path."""
    document: str | None = None
    """A file that the workbench opens in place of asking, with its cases in the margin."""

    @property
    def ways(self) -> str:
        """What may be typed."""
        if list(self.options) == [BACK]:
            return self.hint
        return ", or ".join(["a number"] * bool(self.options) + [self.hint] * bool(self.hint))

    def after(self, *text: Passage) -> "GuideStep":
        return replace(self, text=[*text, *self.text])

    def answer(self, given: str) -> "GuideStep | Ending":
        """An option's number or label, nothing for the first option, or what `typed` takes."""
        numbered = {str(number): move for number, move in enumerate(self.options.values(), 1)}
        given = given.strip()
        if move := numbered.get(given or "1") or self.options.get(given):
            return move()
        if self.typed and given and not given.isdecimal():
            return self.typed(given)
        cause = f"{given!r} is not one of the answers" if given else "This needs an answer"
        raise UsageError(cause, remedy=f"Type {self.ways}.")
