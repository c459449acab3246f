"""Where an iteration stands, and what to do next."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from re import split
from typing import Any

from casewright.prompts.registry import RegistryRow
from casewright.prompts.workdir import Workdir

ROUNDS_TO_BE_STUCK = 2
ROUNDS_TO_GIVE_UP = 5
# At about 4% a decision, this many looks give a one-in-three chance that some KEEP was luck.
MANY_LOOKS = 10

DISCIPLINES = (
    "Turn failures into a general rule. Add at most one contrasting example, with placeholders for a case's words.",
    "Make one structural change in a round.",
    "Write no special case for a failure that stands alone; several alike point to a missing rule.",
    "Leave alone whatever already passes.",
)
BREAK_THE_LOOP = (
    "Read the raw outputs again: is the failure what you took it for?",
    "Check the suite: is a case wrong, or does it reward memorising? Fix that by itself, and baseline again.",
    "Check the runner: the model, its settings, and what it is really sent.",
    "Try one structural rewrite in place of another small edit.",
    "If nothing moves, the model may be the limit. Say so, and stop.",
)


@dataclass(frozen=True)
class Standing:
    best: RegistryRow
    clears_thresholds: bool
    unkept: int
    holdout_looks: int
    revealed: bool
    last_decision: str

    @classmethod
    def of(cls, workdir: Workdir) -> "Standing":
        best, registry, suite = workdir.best(), workdir.registry, workdir.suite
        clears = (best.train or 0) >= suite.threshold_of("train") and (best.test_score or 0) >= suite.threshold_of(
            "test"
        )
        return cls(
            best,
            clears,
            registry.unkept_streak,
            registry.holdout_looks,
            registry.is_revealed,
            registry.era[-1].decision,
        )

    @property
    def converged(self) -> bool:
        at_the_top = self.clears_thresholds and (self.unkept >= 1 or self.best.train == 1)
        return at_the_top or self.unkept >= ROUNDS_TO_GIVE_UP

    @property
    def advice(self) -> list[str]:
        lines = []
        if self.clears_thresholds and self.last_decision == "BASELINE":
            lines.append("Both splits already pass, so the suite is probably too lax. Tighten it, and baseline again.")
        elif self.converged and self.clears_thresholds:
            lines.append(
                f"Converged: {self.best.version} clears both thresholds, and there is no more to gain. Deliver it."
            )
        elif self.converged:
            lines.append(
                f"Converged short of the thresholds: {self.unkept} rounds kept nothing. The model may be the limit."
            )
        elif self.last_decision == "OVERFIT":
            lines.append("The next hypothesis must abstract a rule, not add cases.")
        if self.unkept >= ROUNDS_TO_BE_STUCK and not self.clears_thresholds:
            lines.append(f"{self.unkept} rounds in a row kept nothing. To break the loop, in order:")
            lines += [f"  {number}. {step}" for number, step in enumerate(BREAK_THE_LOOP, 1)]
        if self.revealed:
            lines.append("The holdout has been revealed, so its scores no longer show how well a prompt generalises.")
        elif self.holdout_looks >= MANY_LOOKS:
            lines.append(
                f"The holdout has been consulted {self.holdout_looks} times, and is wearing out. Draw new test cases."
            )
        return lines

    def to_json(self) -> dict[str, Any]:
        facts = {"best": self.best.version, "converged": self.converged, "holdout_looks": self.holdout_looks}
        return facts | {"revealed": self.revealed, "advice": self.advice}


def places_edited(old: str, new: str) -> int:
    """How many separate runs of sentences differ."""
    before, after = (
        [part.strip() for part in split(r"\n|(?<=[.!?])\s|(?<=[。！？])", text) if part.strip()] for text in (old, new)
    )
    return sum(step[0] != "equal" for step in SequenceMatcher(None, before, after, autojunk=False).get_opcodes())
