"""Having a model write drafts, and keeping those that are sound, new and, for an instruction, proven."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from casewright.base.errors import CasewrightError, DataError, UnfinishedError
from casewright.base.text import one_line
from casewright.calls.options import CallOptions
from casewright.conversations.inputs import asked_in
from casewright.dataset.case import MODEL_WRITTEN, Case
from casewright.dataset.content import standalone_case
from casewright.dataset.exchange.rows import derive_id
from casewright.drafting.asking import ask_for_cases
from casewright.drafting.briefs import Brief
from casewright.drafting.novelty import Novelty
from casewright.drafting.proof import Proof
from casewright.drafting.proposal import Fields, Proposal
from casewright.files.formats.documents import as_text
from casewright.grids.forecast import Calls
from casewright.mutation.instructions import without
from casewright.mutation.variants import Subject, Trial, Variants

ROUNDS = 2
ASKED_FOR_EACH = 2
"""Drafts that are asked for in a round, for each one that is wanted."""


@dataclass(frozen=True, eq=False)
class Candidate:
    brief: Brief
    fields: Fields
    case: Case


@dataclass
class Tally:
    """What came of one brief."""

    waiting: int
    """Its drafts in the proposal, with those of an earlier time."""
    taken: list[str]
    dropped: Counter[str] = field(default_factory=Counter)
    unfinished: str | None = None


@dataclass
class Drafting:
    """Repeating it asks the same questions and the same trials, and so pays only for what it has not yet done."""

    proposal: Proposal
    briefs: Sequence[Brief]
    model: str
    count: int
    labels: Mapping[str, Any]
    """The class and the tags of every draft."""
    subject_of: Callable[[Sequence[Case]], AbstractContextManager[Subject]] | None = None
    """What tries drafts of instructions."""
    calls_in_a_trial: Calls = field(default_factory=Calls)
    measuring: str = ""
    """The command whose coverage would count those drafts."""
    mask: Callable[[Any], Any] = lambda value: value

    def __post_init__(self) -> None:
        dataset = self.proposal.dataset
        entries = dataset.read(dataset.entries) if dataset.exists else []
        waiting, rejected = self.proposal.waiting(), self.proposal.rejected()
        self._waiting = {one.id for one in waiting}
        self.known = [*(one.asked for one in entries), *(asked_in(one.input) for one in (*waiting, *rejected))]
        self.tallies: dict[Brief, Tally] = {}
        for brief in self.briefs:
            # Of the dataset, the model sees only what a model wrote, so a hidden test case cannot shape a draft.
            own = (one for one in entries if brief.section and one.sha256 == brief.section.sha256)
            taken = [one.asked for one in own if MODEL_WRITTEN in one.tags]
            taken += [asked_in(one.input) for one in rejected if brief.gave(one)]
            self.tallies[brief] = Tally(sum(map(brief.gave, waiting)), taken)

    def wanted(self, brief: Brief) -> int:
        return max(0, self.count - self.tallies[brief].waiting)

    def run(self, novelty: Novelty, call_options: CallOptions) -> None:
        try:
            for round_ in range(1, ROUNDS + 1):
                candidates = self._write(round_, novelty, call_options)
                if candidates and self.subject_of:
                    with self.subject_of([one.case for one in candidates]) as subject:
                        self._prove(candidates, Variants(subject, call_options, "Proving"))
        except UnfinishedError as error:
            for brief in filter(self.wanted, self.briefs):
                self.tallies[brief].unfinished = error.cause

    def _write(self, round_: int, novelty: Novelty, call_options: CallOptions) -> list[Candidate]:
        """Returns the drafts that must be proven. The others are kept at once."""
        briefs = [one for one in self.briefs if self.wanted(one) and not self.tallies[one].unfinished]
        asked = self.count * ASKED_FOR_EACH
        questions = [one.question(asked, self.tallies[one].taken, round_) for one in briefs]
        answers = ask_for_cases(self.proposal.dataset.project, self.model, questions, call_options, "Drafting")
        candidates = []
        for brief, answer in zip(briefs, answers, strict=True):
            tally = self.tallies[brief]
            if isinstance(answer, str):
                tally.unfinished = answer
                continue
            new = [one for given in answer[:asked] if (one := self._screened(brief, given, novelty))]
            if brief.instruction:
                candidates += new
            else:
                self._keep(dict.fromkeys(new[: self.wanted(brief)], ""))
        return candidates

    def _screened(self, brief: Brief, given: Any, novelty: Novelty) -> Candidate | None:
        tally = self.tallies[brief]
        try:
            fields = self.mask(_content(given, brief.variables))
            case = standalone_case(derive_id(fields), fields, "the draft")
        except CasewrightError as error:
            tally.dropped[one_line(error.cause, 80)] += 1
            return None
        tally.taken.append(fields["input"])
        if case.id in self._waiting:
            return None
        if not novelty.admit(fields["input"]):
            tally.dropped["is like another"] += 1
            return None
        return Candidate(brief, fields, case)

    def _prove(self, candidates: Sequence[Candidate], variants: Variants) -> None:
        """A pair of trials at a time, and of no more drafts than are still wanted."""
        proofs = dict.fromkeys(candidates, Proof())
        while trying := self._next(proofs):
            pairs = {one: _pair(one, len(proofs[one].with_it) + 1) for one in trying}
            outcomes, proven = variants.ask(trial for pair in pairs.values() for trial in pair), {}
            for one, pair in pairs.items():
                tally, (with_it, lacking) = self.tallies[one.brief], map(outcomes.__getitem__, pair)
                if with_it is None or lacking is None:
                    tally.unfinished = f"a trial had no outcome: {next(iter(variants.errors), 'it was not graded')}"
                    del proofs[one]
                elif (proof := proofs[one].after(with_it, lacking)).is_proven:
                    proven[one] = f" {proof} The target was {variants.subject.header.arm.target}."
                    del proofs[one]
                elif proof.is_refuted:
                    tally.dropped[proof.flaw] += 1
                    del proofs[one]
                else:
                    proofs[one] = proof
            self._keep(proven)

    def _next(self, unsettled: Mapping[Candidate, Proof]) -> list[Candidate]:
        by_brief = defaultdict[Brief, list[Candidate]](list)
        for one in unsettled:
            by_brief[one.brief].append(one)
        return [one for brief, own in by_brief.items() for one in own[: self.wanted(brief)]]

    def _keep(self, evidence: Mapping[Candidate, str]) -> None:
        drafts = []
        for one, said in evidence.items():
            brief = one.brief
            tags = [*self.labels.get("tags", ()), *brief.tags, MODEL_WRITTEN]
            more = {"tags": tags, "notes": f"Drafted by {self.model} for {brief.about}.{said}"}
            drafts.append({"id": one.case.id, **one.fields, **self.labels, **more, **brief.source})
            self.tallies[brief].waiting += 1
        if drafts:
            self.proposal.add(drafts)


def _pair(candidate: Candidate, number: int) -> tuple[Trial, Trial]:
    prompt, case = candidate.brief.blocks["prompt"], candidate.case.id
    lacking = without(prompt, candidate.brief.copies)
    return Trial(prompt, case, number), Trial(lacking, case, number)


def _content(given: Any, variables: Sequence[str]) -> Fields:
    """Only text is taken: a check could start a program, and a path could send a file."""
    if not (isinstance(given, dict) and isinstance(given.get("input"), str) and given["input"].strip()):
        raise DataError("has no input")
    # In a rubric, double braces would name a variable.
    if not (rubric := [line.replace("{{", "{ {") for line in _texts(given.get("rubric"))]):
        raise DataError("has no rubric")
    values = given["vars"] if isinstance(given.get("vars"), dict) else {}
    for name in (name for name in variables if name not in values):
        raise DataError(f"lacks the variable {name}")
    fields = {
        "input": given["input"].strip(),
        "vars": {name: as_text(values[name]) for name in variables},
        "turns": [{"user": text} for text in _texts(given.get("turns"))],
        "rubric": rubric,
    }
    return {name: value for name, value in fields.items() if value}


def _texts(given: Any) -> list[str]:
    return [
        one.strip() for one in (given if isinstance(given, list) else [given]) if isinstance(one, str) and one.strip()
    ]
