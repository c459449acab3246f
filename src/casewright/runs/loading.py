"""Reading a run's results, whole or a page at a time. They are worked out afresh from the stored rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from casewright.base.errors import DataError
from casewright.batches.files import PinnedCase, pinned_in
from casewright.batches.records import MESSAGES
from casewright.conversations.conversation import Conversation
from casewright.conversations.metrics import Measured
from casewright.conversations.skill_loads import skills_loaded
from casewright.dataset.case import Case
from casewright.dataset.store.history import Note
from casewright.files.formats.documents import digest
from casewright.files.formats.jsonl import read_appended
from casewright.runs.notes import read_notes
from casewright.runs.offsets import Offsets
from casewright.runs.records import CASES, GRADES, TRIALS, USED, StoredRun
from casewright.runs.results import Result, Results
from casewright.runs.rows import Grading, TrialRow, UsedGrade
from casewright.runs.scores import Weights

PREVIEW_LENGTH = 120
LONG_RUN_BYTES = 16 * 2**20
PAGE = 250


def load_results(run: StoredRun, cases: dict[str, Case] | None = None) -> Results:
    stamps = run.stamps
    if batch := run.batch:  # It may be growing, so its cases and its trials are those of one moment.
        openers, offsets = batch.contents(None if cases is None else list(cases))
        cases = {case.id: case for case in batch.cases(openers, pinned_in(run.folder))} if cases is None else cases
        results = _joined(run, cases, run.trials_at(offsets), run.gradings())
    else:
        results = _joined(run, run.cases() if cases is None else cases, run.trials(), run.gradings())
    return replace(results, stamps=stamps)


def load_cases(run: StoredRun, case_ids: Sequence[str]) -> Results:
    """The results of some cases, without reading the rest. An id that the run lacks is passed over."""
    if batch := run.batch:
        openers, offsets = batch.contents(case_ids)
        graded = Offsets(run.folder / CASES, "id").rows(openers, PinnedCase.model_validate_json)
        pinned, trials = list(batch.cases(openers, (one for _, one in graded))), list(run.trials_at(offsets))
    else:
        pinned = [case for _, case in Offsets(run.folder / CASES, "id").rows(case_ids, Case.model_validate_json)]
        trials = Offsets(run.folder / TRIALS, "case").rows(case_ids, TrialRow.model_validate_json)
    attempts = [trial.attempt for _, trial in trials]
    gradings = Offsets(run.folder / GRADES, "attempt").rows(attempts, Grading.model_validate_json)
    return _joined(run, {case.id: case for case in pinned}, trials, (grading for _, grading in gradings))


def load_page(run: StoredRun, start: int, count: int) -> Results:
    """That many cases, from that position on."""
    keys = run.batch.case_ids if run.batch else Offsets(run.folder / CASES, "id").keys
    return load_cases(run, keys(start, count))


def is_long(run: StoredRun) -> bool:
    """It came with its own cases, as traces do, which are then too many or too large to hold at once."""
    is_batch = run.header.arm.is_imported and run.header.origin.has_own_cases
    files = [run.trials_file, *([run.batch.folder / MESSAGES] if run.batch else [])]
    return is_batch and sum(file.stat().st_size for file in files) > LONG_RUN_BYTES


def pages_of(run: StoredRun) -> Iterator[Results]:
    return (load_page(run, start, PAGE) for start in range(0, count_cases(run), PAGE))


def count_cases(run: StoredRun) -> int:
    return run.batch.count_cases() if run.batch else Offsets(run.folder / CASES, "id").count()


def _joined(
    run: StoredRun, cases: dict[str, Case], trials: Iterable[tuple[int, TrialRow]], graded: Iterable[Grading]
) -> Results:
    fingerprints = {case_id: case.fingerprint for case_id, case in cases.items()}
    gradings: dict[tuple[str, str], dict[str, Grading]] = {}
    judge = run.header.judge.fingerprint if run.header.judge else None
    for grading in graded:
        if grading.judge in (None, judge):
            own = gradings.setdefault((grading.attempt, grading.fingerprint), {})
            paid = own[grading.grader].cost if grading.grader in own else None  # For the grade that this one replaces.
            own[grading.grader] = grading.replace(cost=paid + (grading.cost or 0)) if paid else grading
    notes: dict[str | None, list[Note]] = {}
    for note in read_notes(run, cases):
        notes.setdefault(note.attempt, []).append(note)
    used = {row.attempt for _, row in read_appended(run.folder / USED, UsedGrade.model_validate_json)}
    regraded = cache(lambda: {case.fingerprint: case for case in run.pinned()})
    latest, skill, usual = {}, run.header.skill_under_test, Weights()
    weights = (run.header.origin.weights or {}) if run.header.origin.kind == "prompt" else {}
    for offset, trial in trials:
        if trial.case not in cases:
            cause = f"lacks the case {trial.case}, of which the run has a trial"
            raise DataError(
                cause, place=run.folder / CASES, remedy="Restore it from version control, or remove the run."
            )
        reply, seen = trial.reply, (trial.attempt, fingerprints[trial.case])
        said = [_standing(run, one, cases[trial.case], regraded) for one in notes.get(trial.attempt, ())]
        latest[trial.case, trial.trial] = Result(
            case=cases[trial.case],
            trial=trial.trial,
            attempt=trial.attempt,
            offset=offset,
            preview=reply.output[: PREVIEW_LENGTH * 2].strip()[:PREVIEW_LENGTH] if reply else "",
            void=trial.void,
            truncated=bool(reply and reply.truncated),
            cached=trial.cached,
            latency=trial.latency,
            first_token=reply.first_token if reply else None,
            usage=reply.usage if reply else trial.usage,
            cost=trial.cost,
            gradings=gradings.get(seen, {}),
            note=said[-1] if said else None,
            notes=tuple(filter(None, said)),
            is_used=trial.attempt in used,
            skill_missed=bool(skill and reply and skill not in skills_loaded(reply)),
            recorded=trial.score,
            scores=trial.scores or None,
            stopped=reply.stopped if reply else None,
            crashed=bool(reply and reply.crashed),
            user=trial.user,
            wasted=trial.wasted,
            of_target=Measured(metrics=reply.metrics, left_out=reply.left_out)
            if reply and (reply.metrics or reply.left_out)
            else None,
            weights=weights.get(trial.case, usual),
            reply_hash=_hash_of(reply) if reply and run.header.trials > 1 else "",
        )
    positions = {case_id: position for position, case_id in enumerate(cases)}
    planned = (one for one in latest.values() if 1 <= one.trial <= run.header.trials)
    return Results(run, cases, sorted(planned, key=lambda one: (positions[one.case.id], one.trial)))


def _hash_of(reply: Conversation) -> str:
    """Without what differs between any two calls and is not graded: ids, times, tokens and reasoning."""
    said: list[object] = [reply.output, reply.truncated, reply.refused, reply.diff, reply.state]
    if reply.steps or reply.tool_calls or reply.passages or reply.own_opening:
        said += [one.text for one in reply.retrieved]
        for one in (*(reply.own_opening or ()), *reply.replies):
            calls = [[call.name, call.input, call.failed, call.denied] for call in one.tool_calls]
            said.append([one.role, one.agent, one.handoff, one.failed, repr((one.parts, one.unread)), calls])
    return digest(said)


def _standing(run: StoredRun, note: Note, case: Case, pinned: Callable[[], dict[str, Case]]) -> Note | None:
    """What holds of a note for the case as it is graded now."""
    if note.fingerprint == case.fingerprint:
        return note
    # A trace's case changes when more of it is masked, and the attempt is still the conversation that was noted.
    unlined = case.replace(rubric=(), checks=()) if run.batch else None
    kept = carried_over(note, pinned().get(note.fingerprint or "", unlined), case)
    # A verdict on a trace is about the conversation, whichever checks it is given later.
    is_lasting = note.overall and run.header.arm.is_traces
    return kept.replace(verdict=note.verdict, overall=True) if kept and is_lasting else kept


def carried_over(note: Note, seen: Case | None, case: Case) -> Note | None:
    """What still holds of a person's grade after a regrade: the lines that read as they did."""
    if seen is None:
        return None
    same = {line for line, _ in seen.lines.items() & case.lines.items()} if seen.expected == case.expected else set()
    is_void = note.verdict == "void"
    return note.replace(
        rubric={line: mark for line, mark in note.rubric.items() if line in same},
        checks={line: mark for line, mark in note.checks.items() if line in same},
        verdict="void" if is_void else None,
        overall=is_void,
    )
