"""Two runs' replies to the same questions, and the choices that judges and people make between them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from casewright.base.errors import UsageError
from casewright.calls.options import CallOptions
from casewright.conversations.conversation import Conversation, transcript
from casewright.conversations.inputs import messages_of
from casewright.dataset.case import Case
from casewright.dataset.store.lock import SECONDS_TO_WAIT
from casewright.files.authors import Author, current_author, now
from casewright.files.formats.documents import digest
from casewright.files.formats.jsonl import Appender, read_appended
from casewright.files.storage.locks import locked
from casewright.grading.asking import OpenJudge, ballot_of, judge_each
from casewright.grading.guidance import Guidance
from casewright.grading.identity import Judge
from casewright.grading.pairwise import Winner, pair_request, read_winner
from casewright.grids.forecast import Calls, judge_calls, weighed
from casewright.runs.loading import load_results
from casewright.runs.records import CHOICES, StoredRun
from casewright.runs.results import Result, conversation_of
from casewright.runs.rows import PairChoice
from casewright.targets.protocol import Request

PreferredRun = Literal["a", "b", "tie"]
OWN_OPENINGS = "Each conversation has its own opening."


@dataclass(frozen=True)
class OrderedPair:
    """A pair of replies, in one order."""

    a: Result
    b: Result
    swapped: bool = False

    @property
    def attempts(self) -> tuple[str, str]:
        return (self.b.attempt, self.a.attempt) if self.swapped else (self.a.attempt, self.b.attempt)

    @property
    def fingerprint(self) -> str:
        """Of the question. Those of two traces may differ, and it must not matter which run was named first."""
        return min(self.a.case.fingerprint, self.b.case.fingerprint)

    @property
    def orders(self) -> tuple["OrderedPair", "OrderedPair"]:
        return OrderedPair(self.a, self.b), OrderedPair(self.a, self.b, swapped=True)

    @property
    def blind(self) -> "OrderedPair":
        """In the order that people see, which depends on nothing but the attempts' random names."""
        return min(self.orders, key=_shuffle_key)

    def side(self, winner: Winner) -> PreferredRun:
        return "tie" if winner == "tie" else "a" if (winner == "1") != self.swapped else "b"


class PairwiseComparison:
    """A choice is stored with the run that was named first, and counts whichever way round they are named later."""

    def __init__(self, a: StoredRun, b: StoredRun) -> None:
        if a.header.id == b.header.id:
            raise UsageError("a run cannot be set against itself", remedy="Name two runs.")
        self.a, self.b = a, b
        ours, theirs = ({one.key: one for one in load_results(run).trials} for run in (a, b))
        both = (OrderedPair(one, theirs[key]) for key, one in ours.items() if key in theirs)
        self._are_traces = a.header.arm.is_traces and b.header.arm.is_traces
        """Traces of one case open in different words, so it is their recorded id that says what was asked."""
        alike = (one for one in both if self._are_traces or one.a.case.fingerprint == one.b.case.fingerprint)
        self.pairs = [one for one in alike if not (one.a.void or one.b.void)]
        if not self.pairs:
            cause = f"{a.name} and {b.name} have no replies to the same question"
            raise UsageError(cause, remedy="Run both on one sample. If a rubric has changed since, regrade the older.")
        self.unpaired = len(ours) + len(theirs) - 2 * len(self.pairs)
        """Trials that are void, or have no counterpart."""
        rows = (row for run in (a, b) for _, row in read_appended(run.folder / CHOICES, PairChoice.model_validate_json))
        self._choices: dict[tuple[tuple[str, str], str, str | None], dict[str | None, PairChoice]] = {}
        for row in sorted(rows, key=lambda row: row.at):
            self._index(row)
        self.faults: dict[tuple[str, str], str] = {}
        """Why the judge made no choice. These are not stored, so it is asked again next time."""

    def _index(self, row: PairChoice) -> None:
        self._choices.setdefault((row.attempts, row.fingerprint, row.judge), {})[row.by.user if row.by else None] = row

    def _made(self, ordered: OrderedPair, judge: str | None) -> dict[str | None, PairChoice]:
        return self._choices.get((ordered.attempts, ordered.fingerprint, judge), {})

    def judged(self, ordered: OrderedPair, judge: str) -> PairChoice | None:
        return None if ordered.attempts in self.faults else self._made(ordered, judge).get(None)

    def chosen(self, pair: OrderedPair) -> dict[str | None, PreferredRun]:
        """By each person's name."""
        return {user: one.side(row.winner) for one in pair.orders for user, row in self._made(one, None).items()}

    def shown(self, ordered: OrderedPair) -> tuple[Case, tuple[Conversation, Conversation]]:
        """The question and the replies, without the prompts or a trace's metadata, which would tell whose each is."""
        case, ours, theirs = ordered.a.case, conversation_of(self.a, ordered.a), conversation_of(self.b, ordered.b)
        assert ours and theirs, "a void trial is never paired"
        if self._are_traces:
            a, b = _unprompted(ours), _unprompted(theirs)
            asked = transcript(a.opening)
            case = case.replace(input=asked if asked and asked == transcript(b.opening) else OWN_OPENINGS, vars={})
        else:
            a, b = (one.replace(opening=tuple(messages_of(case.input))) for one in (ours, theirs))
        return case, (b, a) if ordered.swapped else (a, b)

    def blind(self, user: str | None) -> list[OrderedPair]:
        """The pairs that wait for a person. Their order and their sides are shuffled."""
        return sorted((one.blind for one in self.pairs if user not in self.chosen(one)), key=_shuffle_key)

    def choose(self, ordered: OrderedPair, winner: Winner) -> None:
        self._store(ordered, winner, by=current_author(self.a.project.root))

    def unjudged(self, judge: Judge, *, afresh: bool = False) -> list[OrderedPair]:
        fingerprint = judge.arm.fingerprint
        return [one for pair in self.pairs for one in pair.orders if afresh or not self.judged(one, fingerprint)]

    def calls_to(self, judge: Judge, *, afresh: bool) -> Calls:
        def request(ordered: OrderedPair, guidance: Guidance) -> Request:
            return pair_request(*self.shown(ordered), ordered.a.trial, guidance)

        left = self.unjudged(judge, afresh=afresh)
        return judge_calls(self.a.project, judge, weighed(left), request).scaled_to(len(left) * len(judge.voters))

    def put_to(self, judge: Judge, call_options: CallOptions) -> None:
        pairs = self.unjudged(judge, afresh=not call_options.use_cache)
        judge_each(self.a.project, judge, pairs, self._ask, call_options)

    async def _ask(self, judge: OpenJudge, ordered: OrderedPair) -> None:
        case, replies = self.shown(ordered)
        asked = partial(pair_request, case, replies, ordered.a.trial)
        read = partial(read_winner, replies=replies)
        ballots = [await ballot_of(caller, partial(asked, guidance), read) for caller, guidance in judge.voters]
        said = [one.said for one in ballots if one.said]
        if majority := next(_majority(said, len(ballots)), None):
            self._store(ordered, *majority, judge=judge.fingerprint)
        elif fault := next((one.fault for one in ballots if one.fault), None):
            self.faults[ordered.attempts] = fault
        else:
            self._store(ordered, "tie", "the panel is split", judge=judge.fingerprint)

    def _store(
        self,
        ordered: OrderedPair,
        winner: Winner,
        reason: str = "",
        *,
        judge: str | None = None,
        by: Author | None = None,
    ) -> None:
        seen = ordered.fingerprint
        row = PairChoice(
            attempts=ordered.attempts, fingerprint=seen, winner=winner, reason=reason, judge=judge, by=by, at=now()
        )
        with locked(self.a.folder / ".choices.lock", wait=SECONDS_TO_WAIT), Appender(self.a.folder / CHOICES) as rows:
            rows.add(row.to_line())
        self._index(row)


def _unprompted(trace: Conversation) -> Conversation:
    return trace.replace(opening=tuple(one for one in trace.opening if one.role not in ("system", "developer")))


def _shuffle_key(ordered: OrderedPair) -> str:
    return digest(ordered.attempts)


def _majority(said: list[tuple[Winner, str]], voters: int) -> Iterator[tuple[Winner, str]]:
    votes = Counter(winner for winner, _ in said)
    return (one for one in said if votes[one[0]] * 2 > voters)
