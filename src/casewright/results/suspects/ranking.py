"""Gathering each arm's answers to the cases as they now are, and ranking the keys that they put in doubt."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from casewright.base.text import counted, fold_case, percent
from casewright.checks.words import has_whole
from casewright.dataset.case import Case
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import Note
from casewright.dataset.store.index import Entry
from casewright.files.cache import remembered
from casewright.files.formats.documents import digest
from casewright.results.suspects.keys import LONGEST_KEY, AnswerKey, key_of, normal, number_of
from casewright.results.suspects.logged import is_logged, logged_cases
from casewright.runs.loading import PREVIEW_LENGTH, load_results
from casewright.runs.notes import results_basis
from casewright.runs.records import StoredRun, list_runs
from casewright.runs.results import Result, conversation_of
from casewright.statistics.consensus import Ballot, Doubt, Panel

MOST_ARMS, RUNS_OF_AN_ARM = 30, 10
NEIGHBOURS = 20
MOST_LABELS, SPARE_WORDS = 300, 4
_DECLINES = re.compile(r"\b(?:sorry|unable to|not sure|i (?:can ?not|can['’]t|do not|don['’]t|won['’]t))\b")


@dataclass(frozen=True)
class _Answered:
    key: str
    tolerance: Sequence[float]
    replies: dict[str, list[str]]
    """By arm, what each of its trials gave."""


@dataclass(frozen=True)
class Vote:
    arm: str
    """The name of its latest run."""
    answer: str
    """The one that it gave most."""
    accuracy: float
    """Against the keys of all the cases that it answered."""


@dataclass(frozen=True)
class Suspect:
    case: str
    rev: int
    expected: str
    answer: str
    """The likely right one."""
    chance: float
    voices: float
    votes: tuple[Vote, ...]

    @property
    def evidence(self) -> str:
        backers = [one for one in self.votes if one.answer == self.answer]
        holders = sum(one.answer == self.expected for one in self.votes)
        accuracy = percent(sum(one.accuracy for one in backers) / len(backers))
        return (
            f"{len(backers)} of {counted(len(self.votes), 'arm')} answer “{self.answer}” "
            f"({self.voices:.1f} voices, {accuracy} right overall); {holders or 'none'} “{self.expected}”"
        )

    def to_json(self) -> dict[str, Any]:
        figures = {"chance": round(self.chance, 4), "voices": round(self.voices, 2)}
        return vars(self) | figures | {"evidence": self.evidence, "votes": [vars(one) for one in self.votes]}


@dataclass(frozen=True)
class Suspects:
    suspects: tuple[Suspect, ...] = ()
    """Likeliest first."""
    compared: int = 0
    """How many cases two arms or more have answered."""
    arms: int = 0
    dismissed: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"suspects": [one.to_json() for one in self.suspects], "dismissed": list(self.dismissed)}


def find_suspects(dataset: Dataset, active: Sequence[Entry], runs: Sequence[StoredRun] | None = None) -> Suspects:
    if runs is None:
        runs = [run for run in list_runs(dataset.project) if is_logged(run) or not run.header.origin.has_own_cases]
    arms = _by_arm(runs)
    if len(arms) < 2:
        return Suspects(arms=len(arms))
    logged = logged_cases(dataset, runs)
    answered = _gather(arms, {(entry.id, entry.fingerprint): entry.id for entry in active}, logged.ids)
    known: list[Entry | Case] = [*active, *logged.cases.values()]
    labels = _labels([answered[one.id].key if one.id in answered else one.expected or "" for one in known])
    spelt = {case_id: _spellings(answered[case_id], labels) for case_id in sorted(answered)}
    classes = {entry.id: entry.class_ for entry in known}
    ballots = {case_id: _ballot(answered[case_id], names, classes[case_id]) for case_id, names in spelt.items()}
    panel = Panel(list(ballots.values()))
    found, dismissed = [], []
    for case_id, ballot in ballots.items():
        if doubt := panel.doubt(ballot):
            case = logged.cases.get(case_id) or dataset.case(case_id)
            if case_id not in logged.cases and is_dismissed(dataset, case):
                dismissed.append(case_id)
            else:
                found.append(_suspect(case, ballot, doubt, panel.accuracy, spelt[case_id], answered[case_id].key))
    compared = sum(len(one.votes) > 1 for one in ballots.values())
    return Suspects(_ranked(found, list(ballots)), compared, len(panel.accuracy), tuple(dismissed))


def _ranked(found: Sequence[Suspect], ids: Sequence[str]) -> tuple[Suspect, ...]:
    """Cases that were written together err together, so of two with equal evidence, the one amid suspects is first."""
    in_order = sorted(ids, key=lambda one: re.sub(r"\d+", lambda digits: digits[0].zfill(20), one))
    place, chances = {key: n for n, key in enumerate(in_order)}, {one.case: one.chance for one in found}

    def nearby(at: int) -> float:
        return sum(chances.get(key, 0) for key in in_order[max(0, at - NEIGHBOURS) : at + NEIGHBOURS + 1])

    return tuple(sorted(found, key=lambda one: (-round(one.chance, 9), -nearby(place[one.case]))))


def dataset_runs(dataset: Dataset) -> list[StoredRun]:
    """Newest first. A hidden holdout is never among them."""
    return [run for run in list_runs(dataset.project) if not run.header.origin.has_own_cases]


def confirmation(case: Case) -> str:
    """What a dismissal vouches for: this answer to this input, however the case comes to be graded."""
    key = key_of(case)
    return digest([case.input, case.vars, case.media, [turn.user for turn in case.turns], key and normal(key.text)])


def is_dismissed(dataset: Dataset, case: Case) -> bool:
    notes = [row for row in dataset.history(case.id).rows if isinstance(row, Note) and row.confirms]
    said = [not note.withdraws for note in notes if note.confirms == confirmation(case)]
    return bool(said) and said[-1]


def _by_arm(runs: Sequence[StoredRun]) -> list[list[StoredRun]]:
    arms = defaultdict(list)
    for run in runs:
        arms[run.header.arm.fingerprint].append(run)
    return [own[:RUNS_OF_AN_ARM] for own in list(arms.values())[:MOST_ARMS]]


def _gather(
    arms: list[list[StoredRun]], current: Mapping[tuple[str, str], str], logged: Mapping[tuple[str, str], str]
) -> dict[str, _Answered]:
    """Both mappings say, by a case's id and fingerprint in a run, for which case its answers count."""
    answered: dict[str, _Answered] = {}
    for runs in arms:
        name = runs[0].name
        for run in runs:
            rows = remembered(["answers", str(run.folder)], results_basis(run), partial(_answers, run))
            for case_id, fingerprint, key, tolerance, answers in rows:
                if answers and (counts_for := (logged if is_logged(run) else current).get((case_id, fingerprint))):
                    own = answered.setdefault(counts_for, _Answered(key, tolerance, {}))
                    own.replies.setdefault(name, []).extend(answers)
    return answered


def _answers(run: StoredRun) -> list[tuple[str, str, str, tuple[float, float], list[str]]]:
    results = load_results(run)
    return [
        (
            case_id,
            case.fingerprint,
            key.text,
            key.tolerance,
            [answer for one in trials if (answer := _answer(run, one, key))],
        )
        for case_id, trials in results.by_case().items()
        if (key := key_of(case := results.cases[case_id]))
    ]


def _answer(run: StoredRun, result: Result, key: AnswerKey) -> str | None:
    """A reply that was accepted as the key is a vote for it, in whatever words. One that broke off is no vote."""
    if result.outcome == "void" or result.truncated or result.crashed:
        return None
    is_called_right = result.is_overruled and result.outcome == "passed"
    if is_called_right or (key.line and result.marks.get(key.line) == "pass"):
        return key.text
    if not key.line and (result.case.rubric or is_logged(run)) and result.outcome == "passed":
        return key.text
    if len(result.preview) < PREVIEW_LENGTH // 2 and result.preview:
        return key.read(result.preview)
    reply = conversation_of(run, result)
    return key.read(reply.output) if reply else None


def _labels(keys: Sequence[str]) -> dict[str, str]:
    """The answers that several cases expect, as the dataset spells them, if that is the rule in it."""
    uses = Counter(key.strip() for key in keys if key)
    is_closed = len(uses) <= min(MOST_LABELS, uses.total() / 2)
    return {normal(key): key for key, _ in reversed(uses.most_common())} if is_closed else {}


def _spellings(answered: _Answered, labels: Mapping[str, str]) -> dict[str, str]:
    """For each reply, the answer that it amounts to. One that gives no short answer is left out."""
    key, replies = answered.key, Counter(reply for own in answered.replies.values() for reply in own)
    known, names = {normal(key): key}, {}
    for reply in sorted(replies, key=lambda one: (len(one), -replies[one], one)):
        plain = normal(reply)
        if name := known.get(plain) or _close_to(reply, known.values(), answered.tolerance) or labels.get(plain):
            names[reply] = known[normal(name)] = name
        elif _DECLINES.search(plain):
            continue
        elif named := set(_named_in(reply, {**labels, **known})):
            if len(named) == 1:
                names[reply] = named.pop()
        elif len(reply) <= LONGEST_KEY and len(reply.split()) <= 2 * len(key.split()) + SPARE_WORDS:
            names[reply] = known[plain] = reply
    return names


def _close_to(reply: str, answers: Iterable[str], tolerance: Sequence[float]) -> str | None:
    if any(tolerance) and (number := number_of(reply)) is not None:
        for answer in answers:
            if (other := number_of(answer)) is not None and math.isclose(
                number, other, rel_tol=tolerance[0], abs_tol=tolerance[1]
            ):
                return answer
    return None


def _named_in(reply: str, answers: Mapping[str, str]) -> Iterator[str]:
    """The answers that a sentence gives, as "It is Paris" gives Paris. Letters and numbers have been taken out."""
    text = fold_case(reply)
    if len(text.split()) > 1 and not re.search(r"\b(?:not|never)\b|n['’]t\b", text):
        found = [plain for plain in answers if len(plain) > 1 and plain in text and has_whole(text, plain)]
        yield from (answers[one] for one in found if not any(one != other and one in other for other in found))


def _ballot(answered: _Answered, names: Mapping[str, str], group: str | None) -> Ballot:
    """However often an arm was run, its shares add up to one."""
    votes = {}
    for arm, replies in answered.replies.items():
        if answers := Counter(normal(names[reply]) for reply in replies if reply in names):
            votes[arm] = {answer: count / answers.total() for answer, count in answers.items()}
    return Ballot(normal(answered.key), votes, group)


def _suspect(
    case: Case, ballot: Ballot, doubt: Doubt, accuracy: Mapping[str, float], names: Mapping[str, str], key: str
) -> Suspect:
    spelling = {normal(name): name for name in names.values()}
    votes = [
        Vote(arm, spelling[max(shares, key=lambda one: (shares[one], one == doubt.answer))], round(accuracy[arm], 4))
        for arm, shares in ballot.votes.items()
    ]
    votes.sort(key=lambda one: (-one.accuracy, one.arm))
    return Suspect(case.id, case.rev, key, spelling[doubt.answer], doubt.chance, doubt.voices, tuple(votes))
