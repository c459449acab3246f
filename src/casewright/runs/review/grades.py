"""A person's grades, and a run's automatic verdicts, saved as notes on the cases."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from casewright.base.authors import Author, current_author
from casewright.base.errors import UsageError, choices
from casewright.base.formats.jsonl import Appender
from casewright.base.storage.locks import locked
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import Mark, Note, NoteKind, Verdict, trial_notes
from casewright.dataset.store.lock import SECONDS_TO_WAIT
from casewright.dataset.store.notes import Remark, add_notes, note_cases, note_on
from casewright.runs.review.queues import CONTESTED, is_drawn
from casewright.runs.store.records import NOTES, StoredRun, open_run, run_names
from casewright.runs.store.results import VERDICTS, Result, Results, load_results


@dataclass(frozen=True)
class Grade:
    """All that a person has said of one trial. An empty one leaves the automatic grades to count."""

    marks: Mapping[str, Mark] = field(default_factory=dict)
    verdict: Verdict | None = None
    """Given outright; it outranks the lines."""
    comment: str = ""
    modes: Sequence[str] = ()
    step: int | None = None
    """Where the comment is pinned."""
    given: Collection[str] = field(default=(), compare=False, kw_only=True)
    """The lines that were marked just now, even if as they were before."""

    @classmethod
    def of(cls, result: Result) -> "Grade":
        if not (note := result.note):
            return cls()
        return cls(result.personal, note.verdict if note.overall else None, note.text, note.modes, note.step)

    def plus(self, more: "Grade") -> "Grade":
        """New marks take back an earlier outright verdict, which would otherwise hide them."""
        return Grade(
            {**self.marks, **more.marks},
            more.verdict or (None if more.marks else self.verdict),
            more.comment or self.comment,
            tuple(dict.fromkeys([*self.modes, *more.modes])),
            more.step or self.step,
            given=tuple(more.marks),
        )


def graded(run: StoredRun, result: Result, grade: Grade, queue: str | None = None) -> tuple[Result, Remark]:
    """The result with this grade, and the remark that stores it. Nothing is written."""
    if result.void and (grade.marks or grade.verdict not in (None, "void")):
        remedy = f"Try it again with `casewright run --resume {run.name}`."
        raise UsageError(
            f"trial {result.trial} is void, so it has no output to grade", place=result.case.id, remedy=remedy
        )
    earlier = result.personal
    remark = Remark(
        text=grade.comment,
        verdict=grade.verdict,
        marks=grade.marks,
        modes=grade.modes,
        step=grade.step,
        run=run.name,
        trial=result.trial,
        attempt=result.attempt,
        queue=result.note.queue if result.note and is_drawn(result) else queue,
        kept=tuple(line for line, mark in grade.marks.items() if line not in grade.given and earlier.get(line) == mark),
        settles=queue == CONTESTED,
        overall=grade.verdict is not None,
    )
    note = note_on(result.case, remark, Author())
    after = replace(result, note=note, notes=(*result.notes, note) if note.settles else result.notes)
    if not grade.verdict and (after.is_graded_by_person or "fail" in grade.marks.values()):
        remark = replace(remark, verdict=VERDICTS.get(after.outcome))
    return after, remark


def save_grade(
    run: StoredRun, result: Result, grade: Grade, *, queue: str | None = None, kind: NoteKind | None = None
) -> Result:
    """Replace what the person has said of this trial. It is on disk when this returns."""
    _, remark = graded(run, result, grade, queue)
    remark = replace(remark, kind=kind)
    if run.header.origin.has_own_cases:
        note = note_on(result.case, remark, current_author(run.project.root))
        with locked(run.folder / ".notes.lock", wait=SECONDS_TO_WAIT), Appender(run.folder / NOTES) as notes:
            notes.add(note.to_line())
    else:
        [note] = add_notes(Dataset(run.project), [(result.case, remark)])
    return replace(result, note=note)


def note_in_run(dataset: Dataset, references: Sequence[str], remark: Remark, *, dry_run: bool = False) -> list[Note]:
    """Note cases as the remark's run saw them, so that an old output is never held against a new rubric."""
    if remark.run not in run_names(dataset.project):
        return note_cases(dataset, references, remark, dry_run=dry_run)  # A run that was made elsewhere.
    remark.require_substance()
    results = load_results(open_run(dataset.project, remark.run))
    _require_dataset_run(results.run)
    grade = Grade(remark.marks, remark.verdict, remark.text, remark.modes)
    names_a_trial = (remark.trial or results.run.header.trials == 1) and grade != Grade(comment=remark.text)
    remarks = []
    for reference in dict.fromkeys(references):
        if reference in results.cases and names_a_trial:
            result = find_result(results, reference, remark.trial)
            _, tied = graded(results.run, result, Grade.of(result).plus(grade))
            remarks.append((result.case, replace(tied, kind=remark.kind)))
        else:
            remarks.append((results.cases.get(reference) or dataset.version(reference), remark))
    return add_notes(dataset, remarks, dry_run=dry_run)


def find_result(results: Results, case_id: str, trial: int | None) -> Result:
    name = results.run.name
    if case_id not in results.cases:
        raise UsageError(
            f"the run {name} has no case {case_id!r}", remedy=choices(case_id, results.run.cases(), most=5)
        )
    if trial is None and results.run.header.trials > 1:
        raise UsageError(f"the run {name} has several trials of each case", remedy="Say which with --trial N.")
    for result in results.trials:
        if result.key == (case_id, trial or 1):
            return result
    remedy = f"`casewright runs show {name} --trials` lists its trials."
    raise UsageError(f"the run {name} has no trial {trial or 1} of {case_id}", remedy=remedy)


def record_verdicts(results: Results, *, dry_run: bool = False) -> dict[str, Verdict]:
    """Note each case's verdict, so that `--verdict` can draw it. Recording twice adds nothing."""
    run, dataset = results.run, Dataset(results.run.project)
    _require_dataset_run(run)
    remarks = []
    for case_id, trials in results.by_case().items():
        case, remark = results.cases[case_id], _automatic_remark(run, trials)
        if remark is None or not dataset.find(case_id):
            continue
        earlier = [note for note in trial_notes(dataset.folder, case_id) if note.attempt == remark.attempt]
        said = [(note.fingerprint, note.verdict, note.text) for note in earlier[-1:]]
        if said != [(case.fingerprint, remark.verdict, remark.text)]:
            remarks.append((case, remark))
    add_notes(dataset, remarks, dry_run=dry_run)
    return {case.id: remark.verdict for case, remark in remarks if remark.verdict}


def _automatic_remark(run: StoredRun, trials: list[Result]) -> Remark | None:
    """A case is wrong if any of its trials failed. None when it is ungraded, or a person has graded it all."""
    if all(result.is_graded_by_person for result in trials):
        return None
    telling = min(trials, key=lambda result: ("failed", "ungraded", "passed", "void").index(result.outcome))
    if telling.outcome == "ungraded":
        return None
    passed = sum(result.outcome == "passed" for result in trials)
    return Remark(
        text=telling.void or f"{passed} of {len(trials)} trials passed",
        verdict=VERDICTS[telling.outcome],
        marks={line: mark for line, mark in telling.marks.items() if mark != "invalid"},
        run=run.name,
        attempt=f"run-{run.header.id}",
        automatic=True,
    )


def _require_dataset_run(run: StoredRun) -> None:
    if (origin := run.header.origin).has_own_cases:
        whose = f"those of the suite {origin.suite}" if origin.suite else "its own"
        cause = f"the cases of {run.name} are {whose}, not the dataset's"
        raise UsageError(cause, remedy="Grade it with `casewright runs grade`, which keeps the grades in the run.")
