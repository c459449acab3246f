"""Which mixes of hunks to try each case on, and what the outcomes show.

Each case has a probability for every explanation of why it moved. Its next trial is the one that they disagree on
most. A cause that was found for one case is tried first on the others, which is what keeps the trials few.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from math import comb
from typing import Literal, NamedTuple

LIKELY, SURE = 0.9, 0.99
"""Every case is taken to the first. What is left of the allowance takes them to the second."""
FIRST_TO_BLAME = 0.998
"""For a cause that no other case has: among so many, one will fit a flaky case's trials by chance."""
MAX_TRIALS, MAX_VOIDS = 40, 3
"""Of one case."""
LEAST_ALLOWANCE = 200
ERROR_RATES = {0.04: 0.9, 0.2: 0.1}
"""How often a case goes against its cause, and the share of cases that do so that often."""
MOST_TRIPLES = 3000
COST_OF_NOISE = 4
"""Fitted to simulated searches."""

Kind = Literal["alone", "together", "either", "tangled", "flaky", "elsewhere", "undecided"]
Mix = frozenset[int]
"""The numbers of the hunks that are applied to the old prompt."""


class Cause(NamedTuple):
    kind: Kind
    hunks: Mix = frozenset()

    def moves(self, mix: Mix) -> bool:
        """Whether the case then goes as it did in the later run."""
        return not self.hunks.isdisjoint(mix) if self.kind == "either" else self.hunks <= mix


FLUKE, ELSEWHERE, TANGLED, UNDECIDED = Cause("either"), Cause("elsewhere"), Cause("tangled"), Cause("undecided")
FLAKY = Cause("flaky")
"""It goes either way under any mix. A `FLUKE` moves under none, and is reported as flaky too."""
PRIORS = {FLUKE: 0.2, ELSEWHERE: 0.2, FLAKY: 0.08, TANGLED: 0.02}
PRIOR_BY_SIZE = {1: 0.34, 2: 0.16, 3: 0.02}
PEERS_WEIGHT = 2
"""The most that other cases' causes weigh, where the priors weigh 1."""


class Trial(NamedTuple):
    case: str
    mix: Mix


@dataclass
class _Case:
    passes_now: bool
    seen: list[tuple[Mix, bool]] = field(default_factory=list)
    """Each mix that was tried, and whether the case moved."""
    asked: Counter[Mix] = field(default_factory=Counter)
    foretold: dict[Cause, tuple[int, int]] = field(default_factory=dict)
    """How many trials each cause got right, of how many. Counting them afresh would take most of the time."""
    cause: Cause = UNDECIDED
    certainty: float = 0
    most_hunks: int = 2

    @property
    def is_spent(self) -> bool:
        return self.asked.total() >= MAX_TRIALS or self.asked.total() - len(self.seen) >= MAX_VOIDS

    def shows(self, mix: Mix, moves: bool) -> bool:
        """Most of its trials of that mix went that way."""
        return sum(1 if moved == moves else -1 for tried, moved in self.seen if tried == mix) > 0


class Search:
    """Ask `next_trials`, and `record` their outcomes, until there are none. The same outcomes give the same trials."""

    def __init__(self, hunks: int, passes_now: Mapping[str, bool], run_trials: int) -> None:
        """Given the cases that moved, and the trials in one run of all the cases."""
        self._all = frozenset(range(1, hunks + 1))
        self._cases = {case: _Case(passes) for case, passes in passes_now.items()}
        self._allowance = max(LEAST_ALLOWANCE, 2 * run_trials)

    @property
    def causes(self) -> dict[str, Cause]:
        return {name: FLAKY if one.cause == FLUKE else one.cause for name, one in self._cases.items()}

    def evidence(self, case: str) -> list[tuple[Mix, bool]]:
        """Each mix that it was tried on, and whether it passed."""
        return [(mix, moved == self._cases[case].passes_now) for mix, moved in self._cases[case].seen]

    def forecast(self, noise: float = 0) -> tuple[int, int]:
        """The usual number of trials, where the cases share a cause or two, and the most.

        `noise` is how often two trials of a case differ under one prompt.
        """
        most = MAX_TRIALS * len(self._cases)
        steady = 6 * len(self._cases) + 5 * len(self._all).bit_length()
        return min(most, round(steady * (1 + COST_OF_NOISE * noise))), most

    def next_trials(self) -> list[Trial]:
        waiting = {name: one for name, one in self._cases.items() if not one.is_spent and one.certainty < SURE}
        # Few cases go first, so that the rest can start from what those find.
        room = 2 + sum(one.cause != UNDECIDED or one.is_spent for one in self._cases.values())
        names = [name for name, one in waiting.items() if one.cause == UNDECIDED]
        if not names:
            names = sorted(waiting, key=lambda name: waiting[name].certainty)
            left = self._allowance - sum(one.asked.total() for one in self._cases.values())
            room = max(0, (left - MAX_TRIALS // 2) // 4)  # A doubt that a trial raises takes several more to settle.
        return [Trial(name, self._next_mix(waiting[name])) for name in names[:room]]

    def record(self, outcomes: Mapping[Trial, bool | None]) -> None:
        """None is a trial that neither passed nor failed."""
        for trial, passed in outcomes.items():
            case = self._cases[trial.case]
            case.asked[trial.mix] += 1
            if passed is not None:
                case.seen.append((trial.mix, passed == case.passes_now))
                self._conclude(case)

    def _conclude(self, case: _Case) -> None:
        cause, certainty = _leader(self._beliefs(case))
        if cause == TANGLED and case.most_hunks == 2 and comb(len(self._all), 3) <= MOST_TRIPLES:
            case.most_hunks = 3
            cause, certainty = _leader(self._beliefs(case))
        is_first = cause.hunks and not any(one.cause == cause for one in self._cases.values() if one is not case)
        is_shown = certainty >= (FIRST_TO_BLAME if is_first else LIKELY) and not self._unproven(case, cause)
        case.cause, case.certainty = (cause, certainty) if is_shown else (UNDECIDED, 0)

    def _beliefs(self, case: _Case) -> dict[Cause, float]:
        priors = dict(_priors(len(self._all), case.most_hunks))
        peers = (one.cause for one in self._cases.values() if one is not case and one.passes_now == case.passes_now)
        found = Counter(cause for cause in peers if cause != UNDECIDED)
        for cause, count in found.items():
            priors[cause] = priors.get(cause, 0) + PEERS_WEIGHT * count / (found.total() + PEERS_WEIGHT)
        weights = {cause: prior * self._likelihood(cause, case) for cause, prior in priors.items()}
        total = sum(weights.values())
        return {cause: weight / total for cause, weight in weights.items()}

    def _likelihood(self, cause: Cause, case: _Case) -> float:
        seen = case.seen
        if cause.kind == "flaky":
            return 0.5 ** len(seen)
        if cause.kind == "tangled":
            # The two prompts give steady outcomes, and so does each mix, but which one cannot be foretold.
            moves = Counter(mix for mix, moved in seen if moved)
            stays = Counter(mix for mix, moved in seen if not moved)
            chance = _chance(moves[self._all] + stays[frozenset()], stays[self._all] + moves[frozenset()])
            for mix in dict.fromkeys(mix for mix, _ in seen if mix and mix != self._all):
                chance *= (_chance(moves[mix], stays[mix]) + _chance(stays[mix], moves[mix])) / 2
            return chance
        right, counted = case.foretold.get(cause, (0, 0))
        for mix, moved in seen[counted:]:
            right += cause.moves(mix) == moved
        case.foretold[cause] = right, len(seen)
        return _chance(right, len(seen) - right)

    def _proofs(self, cause: Cause) -> Iterator[tuple[Mix, bool]]:
        """What must be seen, not inferred: that the hunks alone move the case, and that undoing them ends it."""
        each = [frozenset({hunk}) for hunk in sorted(cause.hunks)]
        if cause.hunks:
            enough, needed = (each, [cause.hunks]) if cause.kind == "either" else ([cause.hunks], each)
            yield from ((mix, True) for mix in enough)
            yield from ((self._all - mix, False) for mix in needed)
        if cause in (FLUKE, TANGLED):
            yield self._all, cause == TANGLED
        if cause in (ELSEWHERE, TANGLED):
            yield frozenset(), cause == ELSEWHERE

    def _unproven(self, case: _Case, cause: Cause) -> list[Mix]:
        return [mix for mix, moves in self._proofs(cause) if not case.shows(mix, moves)]

    def _next_mix(self, case: _Case) -> Mix:
        beliefs = self._beliefs(case)
        cause, certainty = _leader(beliefs)
        if certainty > 0.5 and (unproven := self._unproven(case, cause)):
            return unproven[0]
        if certainty > 0.5 and cause in (FLAKY, TANGLED) and (ends := self._ends_to_repeat(case)):
            return ends[0]
        foretelling = {one: weight for one, weight in beliefs.items() if one not in (FLAKY, TANGLED)}
        starts = [mix for mix, _ in self._proofs(cause)] + [self._all, frozenset()]
        splits = [_even_split(foretelling, start, sorted(self._all)) for start in dict.fromkeys(starts)]
        return min(splits, key=lambda split: (round(split[0], 6), case.asked[split[1]]))[1]

    def _ends_to_repeat(self, case: _Case) -> list[Mix]:
        """Only the same text going both ways tells a flaky case from a tangled one. Half the trials may go on that."""
        ends = sorted([self._all, frozenset[int]()], key=case.asked.__getitem__)
        return ends if 2 * sum(case.asked[end] for end in ends) <= case.asked.total() else []


def _leader(beliefs: Mapping[Cause, float]) -> tuple[Cause, float]:
    best = max(beliefs, key=beliefs.__getitem__)
    if best in (FLUKE, FLAKY):  # They get the same verdict, so no trial goes on telling them apart.
        return best, beliefs[FLUKE] + beliefs[FLAKY]
    # A tangle fits any steady outcomes. It is a cause's proofs that rule it out.
    return best, beliefs[best] / (1 - beliefs.get(TANGLED, 0)) if best.hunks else beliefs[best]


@cache
def _chance(right: int, wrong: int) -> float:
    return sum(share * rate**wrong * (1 - rate) ** right for rate, share in ERROR_RATES.items())


@cache
def _priors(hunks: int, most: int) -> dict[Cause, float]:
    priors = {cause: prior for cause, prior in PRIORS.items() if hunks > 2 or cause != TANGLED}
    for size in range(1, min(hunks, most) + 1):
        kinds: tuple[Kind, ...] = ("alone",) if size == 1 else ("together", "either")
        causes = [Cause(kind, frozenset(own)) for own in combinations(range(1, hunks + 1), size) for kind in kinds]
        priors |= dict.fromkeys(causes, PRIOR_BY_SIZE[size] / len(causes))
    return priors


def _even_split(beliefs: Mapping[Cause, float], mix: Mix, hunks: Iterable[int]) -> tuple[float, Mix]:
    """From that mix, switches each hunk that brings the odds of moving nearer to even. Gives how far off they stay."""
    touching: dict[int, list[tuple[Cause, float]]] = {}
    for cause, weight in beliefs.items():
        for hunk in cause.hunks:
            touching.setdefault(hunk, []).append((cause, weight))
    total = sum(beliefs.values())
    off = sum(weight for cause, weight in beliefs.items() if cause.moves(mix)) / total - 0.5
    for hunk in hunks:
        other = mix ^ {hunk}
        shift = sum(weight * (cause.moves(other) - cause.moves(mix)) for cause, weight in touching[hunk]) / total
        if abs(off + shift) < abs(off) - 1e-9:
            mix, off = other, off + shift
    return abs(off), mix


def to_undo(broken: Iterable[Cause], fixed: Iterable[Cause]) -> Mix:
    """Of hunks that do harm only together, one is enough: the one that fixed the fewest cases, or else the last."""
    causes = [cause for cause in broken if cause.hunks]
    gains = Counter(hunk for cause in fixed for hunk in cause.hunks)
    undone = {hunk for cause in causes if cause.kind != "together" for hunk in cause.hunks}
    for cause in causes:
        if undone.isdisjoint(cause.hunks):
            undone.add(min(cause.hunks, key=lambda hunk: (gains[hunk], -hunk)))
    return frozenset(undone)
