"""Notes and verdicts on cases."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from casewright.base.errors import UsageError
from casewright.dataset.case import Case
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import Comment, Mark, Note, NoteKind, NoteVerdict, log_file, read_history
from casewright.files.authors import Author, current_author, now
from casewright.files.storage import transactions


@dataclass(frozen=True)
class Remark:
    """What someone has to say about one version of a case."""

    text: str = ""
    kind: NoteKind | None = None
    verdict: NoteVerdict | None = None
    marks: Mapping[str, Mark] = field(default_factory=dict)
    """By the id of a rubric line or a check."""
    modes: Sequence[str] = ()
    run: str | None = None
    trial: int | None = None
    attempt: str | None = None
    queue: str | None = None
    overall: bool = False
    kept: tuple[str, ...] = ()
    settles: bool = False
    automatic: bool = False
    step: int | None = None
    more: tuple[Comment, ...] = ()
    withdraws: bool = False

    def require_substance(self) -> None:
        if not (self.text.strip() or self.verdict or self.marks or self.modes):
            raise UsageError("the note says nothing", remedy='Add -m "text", or a --verdict.')

    @property
    def note_kind(self) -> NoteKind:
        if self.kind:
            return self.kind
        if "invalid" in self.marks.values():
            return "rubric-suspect"
        return "graded" if self.verdict or self.marks else "observation"


def note_on(case: Case, remark: Remark, by: Author) -> Note:
    case.require_lines(remark.marks, case.lines)
    checks = case.numbered_checks
    return Note(
        type="note",
        at=now(),
        kind=remark.note_kind,
        case_rev=case.rev,
        run=remark.run,
        verdict=remark.verdict,
        rubric={line_id: mark for line_id, mark in remark.marks.items() if line_id not in checks},
        text=remark.text,
        by=by,
        fingerprint=case.fingerprint,
        trial=remark.trial,
        attempt=remark.attempt,
        checks={line_id: mark for line_id, mark in remark.marks.items() if line_id in checks},
        modes=tuple(remark.modes),
        step=remark.step,
        more=remark.more,
        withdraws=remark.withdraws,
        queue=remark.queue,
        overall=remark.overall,
        kept=remark.kept,
        settles=remark.settles,
        automatic=remark.automatic,
    )


def add_notes(dataset: Dataset, remarks: Sequence[tuple[Case, Remark]], *, dry_run: bool = False) -> list[Note]:
    """Each note is about its case as given, which need not be the current version."""
    by = current_author(dataset.project.root)
    notes = [note_on(case, remark, by) for case, remark in remarks]
    rows = defaultdict(list)
    dataset.read(dataset.manifest)
    for (case, _), note in zip(remarks, notes, strict=True):
        rows[case.id].append(read_history(dataset.folder, case.id, having=b'"was"').placed(note, case).to_json())
    if not dry_run:
        with dataset.writing():
            writes = (dataset.extended(log_file(dataset.case(key).id), added) for key, added in rows.items())
            transactions.commit(dataset.folder, writes)
    return notes


def note_cases(dataset: Dataset, references: Sequence[str], remark: Remark, *, dry_run: bool = False) -> list[Note]:
    """Leave one remark on each `id` or `id@revision`."""
    remark.require_substance()
    cases = dataset.read(lambda: [dataset.version(reference) for reference in dict.fromkeys(references)])
    return add_notes(dataset, [(case, remark) for case in cases], dry_run=dry_run)
