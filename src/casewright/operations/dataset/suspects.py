"""Expected answers that are probably wrong: listing them, correcting them and dismissing them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line, percent
from casewright.dataset.case import Case
from casewright.dataset.content import content_of
from casewright.dataset.revisions.edits import CaseEdit, update_cases
from casewright.dataset.revisions.revision import Draft, RevisionReport, revise
from casewright.dataset.samples.saved import saved_ids
from casewright.dataset.store.notes import add_notes
from casewright.operations.answers import Answer, Passage, Table, some, strong
from casewright.operations.arguments import CaseId, DryRun, Why
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.dataset.revisions import revised
from casewright.operations.selection import named
from casewright.results.suspects.keys import AnswerKey, key_of, lines_naming, normal, with_answer
from casewright.results.suspects.logged import is_logged, logged_cases
from casewright.results.suspects.ranking import Suspects, confirmation, find_suspects
from casewright.review.grades import Grade, note_on
from casewright.runs.records import list_runs

MAX_LISTED = 20
SampledSuspects = Annotated[str | None, Flag("Also the suspects in this saved sample.", "NAME", offers="samples")]


@operation("dataset suspects")
def suspects(
    here: Context,
    *,
    sample: Annotated[str | None, Flag("Only those in this saved sample.", "NAME", offers="samples")] = None,
    limit: Annotated[
        int | None,
        Flag(f"How many to list. [default: {MAX_LISTED}; all with --json]", "N", names="-n --limit", least=1),
    ] = None,
) -> Answer[Suspects]:
    """Rank the cases whose expected answer is probably wrong, from the stored runs of several arms.

    No model is called. `dataset correct ID` accepts the likely answer, and `dataset dismiss ID` keeps the present one.
    """
    found = _find(here)
    if sample:
        own = set(saved_ids(here.project, sample))
        found = replace(found, suspects=tuple(one for one in found.suspects if one.case in own))
        found = replace(found, dismissed=tuple(one for one in found.dismissed if one in own))
    data = found.to_json()
    return Answer(found, data | {"suspects": data["suspects"][:limit]}, _describe(found, limit or MAX_LISTED))


def _find(here: Context) -> Suspects:
    dataset = here.dataset
    if not dataset.exists and any(map(is_logged, list_runs(here.project))):
        return find_suspects(dataset, [])
    dataset.read(dataset.manifest)
    return dataset.read(lambda: find_suspects(dataset, [one for one in dataset.entries() if one.status == "active"]))


def _describe(found: Suspects, limit: int) -> Iterator[Passage]:
    if not found.compared:
        yield "Nothing was compared: no case with a short expected answer has been answered by two arms as it now is."
        yield "Run the cases on other models or prompts, or bring their outputs in with `casewright runs import`."
        return
    among = f"among {counted(found.compared, 'case')} answered by {counted(found.arms, 'arm')}"
    dismissed = f" ({len(found.dismissed):,} dismissed)" if found.dismissed else ""
    yield strong(f"{counted(len(found.suspects), 'suspect')} {among}{dismissed}")
    if found.suspects:
        rows = [
            [one.case, one_line(one.expected, 24), one_line(one.answer, 24), percent(one.chance), one.evidence]
            for one in found.suspects[:limit]
        ]
        yield Table(["case", "expected", "likely", "chance", "evidence"], rows)
        if (rest := len(found.suspects) - limit) > 0:
            yield f"and {rest:,} more; see --limit"
        yield "\nArms can share a mistake, so read the case first. Then `casewright dataset correct ID` accepts the"
        yield "likely answer, and `casewright dataset dismiss ID` keeps the expected one."


@operation("dataset correct")
def correct(
    here: Context,
    *ids: CaseId,
    sample: SampledSuspects = None,
    answer: Annotated[str | None, Flag("[default: the likely one, from `dataset suspects`]", "TEXT")] = None,
    if_rev: Annotated[int | None, Flag("Refuse if the case is no longer at this revision.", "REV")] = None,
    why: Why = None,
    dry_run: DryRun = False,
) -> Answer[RevisionReport]:
    """Accept a suspect's likely answer. The checks that hold the old answer follow it."""
    ids = _chosen(here, ids, sample)
    keyed = _keyed(here, ids)
    if answer is not None and not answer.strip():
        raise UsageError("the answer is empty", remedy="Leave --answer out to accept the likely one.")
    likely = {} if answer else {one.case: one for one in _find(here).suspects}
    if not answer and (others := [case.id for case, _ in keyed if case.id not in likely]):
        raise UsageError(f"not among the suspects: {some(others)}", remedy="Give the right answer with --answer.")
    answers = {case.id: answer.strip() if answer else likely[case.id].answer for case, _ in keyed}
    edits = {case.id: CaseEdit(set=with_answer(case, key, answers[case.id])) for case, key in keyed}
    seen = [case if if_rev is None else case.replace(rev=if_rev) for case, _ in keyed]
    why = why or "Correct the expected answer" + (f": {likely[ids[0]].evidence}" if likely and len(ids) == 1 else "")
    if (added := _add_logged(here, keyed, dry_run)) and dry_run:
        return revised(added)
    if added:
        seen = [here.dataset.case(case.id) if case.id in added.lists["added"] else case for case in seen]
    report = update_cases(here.dataset, list(edits), edits, why=why, dry_run=dry_run, seen=seen)
    for case, key in keyed:
        after = Case.model_validate(case.to_json() | dict(edits[case.id].set))
        if normal(answers[case.id]) != normal(key.text) and (left := lines_naming(after, key.text)):
            here.warn(f"{case.id} still names “{key.text}” in {some(left)}. Reword that if it means the old answer.")
    return revised(report)


@operation("dataset dismiss")
def dismiss(
    here: Context,
    *ids: CaseId,
    sample: SampledSuspects = None,
    undo: Annotated[bool, Flag("Take a dismissal back.")] = False,
    why: Why = None,
    dry_run: DryRun = False,
) -> Answer[None]:
    """Say that a suspect's expected answer is right. It is not listed again until its input or its answer changes."""
    ids = _chosen(here, ids, sample, dismissed=undo)
    notes, keyed = [], _keyed(here, ids)
    added = _add_logged(here, keyed, dry_run)
    for case, key in _keyed(here, ids) if added else keyed:
        said = f"The expected answer “{key.text}” is {'open to doubt again' if undo else 'right'}. {why or ''}"
        notes.append((case, note_on(case, Grade(comment=said.strip()), confirms=confirmation(case), withdraws=undo)))
    if not (added and dry_run):
        add_notes(here.dataset, notes, dry_run=dry_run)
    verbs = ("Would reopen", "Reopened") if undo else ("Would dismiss", "Dismissed")
    data = {"reopened" if undo else "dismissed": [case.id for case, _ in notes]}
    return Answer(None, data, [f"{verbs[not dry_run]} {counted(len(notes), 'case')}."])


def _chosen(here: Context, ids: Sequence[str], sample: str | None, *, dismissed: bool = False) -> tuple[str, ...]:
    """The rest of a sample is left alone, since nobody has doubted its answers."""
    if not sample:
        return tuple(named(here, ids, None))
    own, found = saved_ids(here.project, sample), _find(here)
    listed = set(found.dismissed if dismissed else (one.case for one in found.suspects))
    if not (chosen := (*ids, *(one for one in own if one in listed))):
        cause = f"the sample {sample} has no {'dismissed ' * dismissed}suspect"
        raise UsageError(cause, remedy="`casewright dataset suspects` lists them.")
    return chosen


def _add_logged(here: Context, keyed: list[tuple[Case, AnswerKey]], dry_run: bool) -> RevisionReport | None:
    """Runs are never edited, so what is decided about a case from another tool's results is kept in the dataset."""
    if not (new := [case for case, _ in keyed if not here.dataset.find(case.id)]):
        return None

    def build(draft: Draft) -> None:
        for case in new:
            before = draft.existing(case.id)
            draft.put(before, draft.rewritten(case.id, before, content_of(case)))

    report = revise(here.dataset, build, why="Take from imported results", dry_run=dry_run, create=True)
    here.warn(f"The dataset takes {some([case.id for case in new])} from imported results, which keep their scores.")
    return report


def _keyed(here: Context, ids: tuple[str, ...]) -> list[tuple[Case, AnswerKey]]:
    dataset, keyed = here.dataset, []
    logged = {} if all(map(dataset.find, ids)) else logged_cases(dataset, list_runs(here.project)).cases
    for case in dataset.read(lambda: [logged.get(one) or dataset.case(one) for one in dict.fromkeys(ids)]):
        if not (key := key_of(case)):
            raise UsageError("has no short expected answer", place=case.id, remedy="Use `casewright dataset update`.")
        keyed.append((case, key))
    return keyed
