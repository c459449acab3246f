"""How likely each answer key is to be wrong, from the answers of several arms.

A case has a true answer, which is usually its key, and a difficulty. The arms share that difficulty, and those that
err tend to fall for the same wrong answer. Both are Pólya urns, so the tenth arm that agrees adds less than the
second, and one that gives the key tells much. Bayes' rule then weighs each answer given against the key.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

WRONG_KEYS = 0.05
"""The share of keys that are taken to be wrong before any answer is seen."""
GROUP_PRIOR, ROUNDS = 20, 5
"""Wrong keys come in clusters, so each group's share is estimated too. The usual share weighs this many cases."""
SCATTER = 2
"""How readily wrong answers differ, as a multiple of how readily an arm errs where the others are right."""
LEAST_LEAD = 0.25
"""In votes of the best arm. Arms that only guess cannot break a tie."""
LEAST_SKILL = 0.01


@dataclass(frozen=True)
class Ballot:
    key: str
    votes: Mapping[str, Mapping[str, float]]
    """For each arm, the share of its trials that gave each answer."""
    group: str | None = None


@dataclass(frozen=True)
class Doubt:
    answer: str
    chance: float
    """That the key is wrong."""
    voices: float
    """How many independent arms those that give the answer amount to."""


class Panel:
    """What all the cases together show of the arms: how good each is, and how alike they are."""

    def __init__(self, ballots: Sequence[Ballot]) -> None:
        self._options = max(2, len({one.key for one in ballots}))
        right, asked = defaultdict[str, float](float), Counter[str]()
        for ballot in ballots:
            for arm, shares in ballot.votes.items():
                right[arm] += shares.get(ballot.key, 0)
                asked[arm] += 1
        self.accuracy = {arm: right[arm] / asked[arm] for arm in asked}
        # The best weight for a vote is its log odds of being right (Nitzan and Paroush).
        odds = {arm: (self._options - 1) * (right[arm] + 1) / (asked[arm] - right[arm] + 1) for arm in asked}
        skill = {arm: max(LEAST_SKILL, math.log(one)) for arm, one in odds.items()}
        best = max(skill.values(), default=1)
        self._skill = {arm: one / best for arm, one in skill.items()}
        self._likeness = _likeness(ballots)
        self._shares: dict[tuple[str, ...], dict[str, float]] = {}
        self._right, self._wrong = _difficulty([(self._tally(one), one.key) for one in ballots])
        groups = defaultdict[str | None, list[float]](list)
        for ballot in (one for one in ballots if one.group and one.votes):
            groups[ballot.group].append(self._against_key(ballot))
        self._wrong_keys = {group: _share_wrong(ratios) for group, ratios in groups.items()}

    def doubt(self, ballot: Ballot) -> Doubt | None:
        """None unless two arms or more give another answer, and outweigh those that give the key."""
        tally = self._tally(ballot)
        rival = max(sorted(tally), key=tally.__getitem__, default=ballot.key)
        backers = [arm for arm, shares in ballot.votes.items() if shares.get(rival, 0) >= 0.5]
        if len(backers) < 2 or tally[rival] < tally.get(ballot.key, 0) + LEAST_LEAD:
            return None
        chance = _posterior(self._wrong_keys.get(ballot.group, WRONG_KEYS), self._against_key(ballot))
        return Doubt(rival, chance, sum(self._independence(backers).values()))

    def _against_key(self, ballot: Ballot) -> float:
        """How much likelier the votes are if the key is wrong."""
        tally = self._tally(ballot)
        others = max(self._options, len({*tally, ballot.key})) - 1
        kept = self._log_likelihood(tally, ballot.key, others)
        ratios = (math.exp(self._log_likelihood(tally, one, others) - kept) for one in tally if one != ballot.key)
        return math.fsum(ratios) / others

    def _independence(self, arms: Iterable[str]) -> dict[str, float]:
        """Arms that are copies of each other share one voice."""
        if (present := tuple(sorted(arms))) not in self._shares:
            self._shares[present] = {
                arm: 1 / (1 + sum(self._likeness.get((arm, other), 0) for other in present)) for arm in present
            }
        return self._shares[present]

    def _tally(self, ballot: Ballot) -> dict[str, float]:
        tally = defaultdict[str, float](float)
        for arm, voice in self._independence(ballot.votes).items():
            for answer, share in ballot.votes[arm].items():
                tally[answer] += voice * self._skill[arm] * share
        return dict(tally)

    def _log_likelihood(self, tally: Mapping[str, float], truth: str, others: int) -> float:
        """Of these votes if that answer is the true one, up to a constant."""
        errors = [votes for answer, votes in tally.items() if answer != truth]
        how_many = _rising(self._right, tally.get(truth, 0)) + _rising(self._wrong, sum(errors))
        scatter = SCATTER * self._wrong
        return how_many + sum(_rising(scatter / others, one) for one in errors) - _rising(scatter, sum(errors))


def _posterior(prior: float, ratio: float) -> float:
    return prior * ratio / (prior * ratio + 1 - prior)


def _share_wrong(ratios: Sequence[float]) -> float:
    """By expectation maximisation."""
    share = WRONG_KEYS
    for _ in range(ROUNDS):
        wrong = math.fsum(_posterior(share, one) for one in ratios)
        share = (wrong + GROUP_PRIOR * WRONG_KEYS) / (len(ratios) + GROUP_PRIOR)
    return share


def _rising(start: float, draws: float) -> float:
    return math.lgamma(start + draws) - math.lgamma(start)


def _likeness(ballots: Sequence[Ballot]) -> dict[tuple[str, str], float]:
    """For two arms, from the share of their mistakes that are the very same.

    Unrelated models share about a third, since the same cases are hard for both. Cubed, that is next to nothing.
    """
    same, either = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    patterns = Counter(
        tuple((arm, _usual_mistake(shares, one.key)) for arm, shares in sorted(one.votes.items())) for one in ballots
    )
    for pattern, cases in patterns.items():
        for (one, first), (other, second) in combinations(pattern, 2):
            if first is not None or second is not None:
                either[one, other] += cases
                same[one, other] += cases * (first == second)
    likeness = {pair: (same[pair] / (count + 1)) ** 3 for pair, count in either.items()}
    return likeness | {(other, one): value for (one, other), value in likeness.items()}


def _usual_mistake(shares: Mapping[str, float], key: str) -> str | None:
    return None if shares.get(key, 0) >= 0.5 else max(sorted(shares), key=shares.__getitem__)


def _difficulty(tallies: Sequence[tuple[Mapping[str, float], str]]) -> tuple[float, float]:
    """The beta distribution of a case's chance of a right vote, by the method of moments."""
    counts = [(tally.get(key, 0), sum(tally.values())) for tally, key in tallies]
    mean = (sum(right for right, _ in counts) + 1.5) / (sum(votes for _, votes in counts) + 2)
    excess = sum((right - mean * votes) ** 2 / (mean * (1 - mean)) - votes for right, votes in counts)
    pairs = sum(votes * max(0, votes - 1) for _, votes in counts)
    # Wrong keys look like cases that are hard for all, so the data may not claim that such cases are the rule.
    correlation = min(0.5, max(0.1, excess / pairs)) if pairs else 0.5
    return mean * (1 / correlation - 1), (1 - mean) * (1 / correlation - 1)
