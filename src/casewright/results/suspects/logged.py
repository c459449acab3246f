"""The cases of other tools' results, which have answer keys whether or not the dataset holds them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from casewright.dataset.case import Case
from casewright.dataset.store.dataset import Dataset
from casewright.files.formats.documents import digest
from casewright.results.suspects.keys import key_of, normal
from casewright.runs.logs.matching import Questions
from casewright.runs.records import StoredRun


@dataclass(frozen=True)
class LoggedCases:
    ids: dict[tuple[str, str], str] = field(default_factory=dict)
    """By a logged case's id and fingerprint, the case for which its answers count."""
    cases: dict[str, Case] = field(default_factory=dict)
    """Those that the dataset lacks, each with an id that no other case has."""


def is_logged(run: StoredRun) -> bool:
    origin = run.header.origin
    return origin.kind == "file" and origin.has_own_cases and origin.log is not None


def logged_cases(dataset: Dataset, runs: Sequence[StoredRun]) -> LoggedCases:
    """Given the newest first. Where the dataset has retired a case or changed its key, the logs no longer count."""
    found, named = LoggedCases(), dict[str, str]()
    if not (logs := list(filter(is_logged, runs))):
        return found
    taken = {one.lower() for one in dataset.ids()}
    questions = Questions(map(dataset.case, dataset.ids()))
    for case in (case for run in reversed(logs) for case in run.cases().values()):
        if (key := _key(case)) is None:
            continue
        if held := [one for one in questions.matches(case) if _key(one) is not None]:
            for one in [one for one in held if one.status == "active" and _key(one) == key][:1]:
                found.ids[case.id, case.fingerprint] = one.id
            continue
        question = digest([case.input, case.vars, key])
        if question not in named:
            named[question] = own = f"{case.id}-{question[:6]}" if case.id.lower() in taken else case.id
            taken.add(own.lower())
            found.cases[own] = case.replace(id=own)
        found.ids[case.id, case.fingerprint] = named[question]
    return found


def _key(case: Case) -> str | None:
    return normal(key.text) if (key := key_of(case)) else None
