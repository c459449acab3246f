"""What a sheet is of: one run, or all the arms of a grid shuffled together."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from typing import NamedTuple

from casewright.files.formats.documents import digest
from casewright.review.queues import DRAWN, Queue, is_sampled, lot_of
from casewright.review.sheets.references import trial_hash
from casewright.review.sheets.rows import conversation_rows
from casewright.runs.results import Result, Results


class ArmTrial(NamedTuple):
    arm: Results
    result: Result


@dataclass(frozen=True)
class SheetSubject:
    name: str
    id: str
    """The run's, or the one that a grid's arms share."""
    arms: list[Results]

    @cached_property
    def trials(self) -> dict[str, ArmTrial]:
        """By the hash that a reference has."""
        return {trial_hash(arm.run, one): ArmTrial(arm, one) for arm in self.arms for one in arm.trials}

    @cached_property
    def _by_case(self) -> list[dict[str, list[Result]]]:
        return [arm.by_case() for arm in self.arms]

    def reply_of(self, trial: ArmTrial) -> object:
        """The same for identical replies. Across arms, that is all that the sheet shows, and what the checks said."""
        arm, result = trial
        if not self.arms[1:]:
            return result.reply_key
        checked = result.gradings["checks"].lines if "checks" in result.gradings else {}
        passed = sorted(line for line, grade in checked.items() if grade.passed)
        return digest([result.case.id, result.case.fingerprint, passed, list(conversation_rows(arm.run, result))])

    def identical_to(self, trial: ArmTrial) -> Iterator[ArmTrial]:
        """Itself among them."""
        reply, case = self.reply_of(trial), trial.result.case.id
        for arm, cases in zip(self.arms, self._by_case, strict=True):
            others = (ArmTrial(arm, one) for one in cases.get(case, ()) if not one.void)
            yield from (one for one in others if self.reply_of(one) == reply)

    def waiting(self, queue: Queue, person: str) -> list[list[ArmTrial]]:
        """Identical replies together, and the arms in turn. One that an expert has failed is not sent again."""
        queues = (
            [ArmTrial(arm, one) for one in queue.waiting(arm, person) if not (queue.name in DRAWN and is_sampled(one))]
            for arm in self.arms
        )
        replies: dict[object, list[ArmTrial]] = {}
        for trial in filter(None, chain.from_iterable(zip_longest(*queues))):
            replies.setdefault(self.reply_of(trial), []).append(trial)
        return list(replies.values())


def shuffled(replies: list[list[ArmTrial]]) -> list[ArmTrial]:
    """One trial of each. Whoever works from the top grades the start of every arm's random draw."""
    firsts = (min(trials, key=lambda one: lot_of(*one)) for trials in replies)
    return sorted(firsts, key=lambda one: lot_of(*one))
