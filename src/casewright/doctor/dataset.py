"""Examining `dataset/`, in stages. Each stage relies on the earlier ones having found nothing."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import count

from casewright.base.errors import DataError
from casewright.dataset.case import Case, is_valid_id
from casewright.dataset.content import standalone_case
from casewright.dataset.revisions.edits import set_status
from casewright.dataset.revisions.revision import Draft, revise
from casewright.dataset.store import consistency
from casewright.dataset.store.branches import working_side
from casewright.dataset.store.changes import PlannedChange, differences
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import Change, case_file, log_file, parse_log_row
from casewright.dataset.store.manifest import MANIFEST, REVISIONS, Manifest, RevisionRow, SectionSnapshot
from casewright.dataset.store.side import Side
from casewright.doctor.problems import Parser, Problem, examine_lines, keep_copy
from casewright.files import git
from casewright.files.authors import current_author, now
from casewright.files.formats.documents import json_line, pretty, read_document
from casewright.files.formats.models import CONFLICT_MARKER
from casewright.files.storage import transactions
from casewright.files.storage.files import checksum_of_bytes, read_bytes, write_atomic
from casewright.merge.ancestors import fault_in
from casewright.merge.history_repair import relisted
from casewright.merge.replay import HAND_EDITS
from casewright.merge.run_conflicts import merge_project


def examine_dataset(dataset: Dataset) -> list[Problem]:
    """`dataset` is one that is opened for mending."""
    stages = (_markers, _torn_lines, _manifest, _missing_logs, _case_files, _history, _twins, _hand_edits, _media)
    if not (dataset.exists or dataset.ids()):
        return []
    return dataset.read(lambda: next(filter(None, (list(stage(dataset)) for stage in stages)), []))


def _replace(dataset: Dataset, files: dict[str, bytes | None]) -> None:
    with dataset.writing():
        for name in files:
            keep_copy(dataset.project, dataset.folder / name)
        transactions.commit(dataset.folder, files.items())


def _markers(dataset: Dataset) -> Iterator[Problem]:
    paths = (*dataset.folder.glob("*.json*"), *dataset.folder.glob("[!.]*/*.json*"))
    marked = sorted(path for path in paths if path.is_file() and CONFLICT_MARKER.search(read_bytes(path)))

    def mend() -> None:
        for path in marked:
            keep_copy(dataset.project, path)
        merge_project(dataset)

    return (Problem("conflict", str(path), "holds git conflict markers", consistency.MERGE_IT, mend) for path in marked)


def _torn_lines(dataset: Dataset) -> Iterator[Problem]:
    kinds: dict[str, Parser] = {
        REVISIONS: RevisionRow.model_validate_json,
        "log/*.jsonl": parse_log_row,
        "sections/*.jsonl": SectionSnapshot.model_validate_json,
    }
    for pattern, parse in kinds.items():
        for path in sorted(dataset.folder.glob(pattern)):
            yield from examine_lines(dataset.project, path, parse, dataset.writing)


def _manifest(dataset: Dataset) -> Iterator[Problem]:
    try:
        dataset.manifest()
    except DataError as error:
        if "format version" in error.cause:
            yield Problem.of("version", error)
            return
        rebuilt = Manifest.empty().replace(revision=max((one.rev for one in dataset.revisions()), default=0))
        remedy = "Restore it from git. Rebuilding it forgets the import mappings and the ignored sections."
        cause = error.cause if dataset.exists else "is missing"
        mend = partial(_replace, dataset, {MANIFEST: pretty(rebuilt.to_json())})
        yield Problem("damaged", str(dataset.folder / MANIFEST), cause, remedy, mend)


def _missing_logs(dataset: Dataset) -> Iterator[Problem]:
    def strike(case_id: str) -> None:
        rows = (relisted(one, {case_id: None}).to_json() for one in dataset.revisions())
        _replace(dataset, {REVISIONS: b"".join(map(json_line, rows))})

    for case_id in sorted({case_id for one in dataset.revisions() for case_id in one.ids} - _logged(dataset)):
        path = dataset.folder / log_file(case_id)
        try:
            past = next(git.past_versions(path, whole=True), None) if is_valid_id(case_id) else None
        except git.UnreadableError as error:
            yield Problem("damaged", str(path), f"is missing, and git may have it: {error.cause}", error.remedy)
            continue
        if past:
            mend = partial(_replace, dataset, {log_file(case_id): past})
            yield Problem("damaged", str(path), "is missing", "Put it back from git's history.", mend)
        elif not dataset.find(case_id):
            remedy = "Git has no copy. Restore it from a backup, or strike it from the revisions."
            yield Problem("damaged", str(path), "is missing, and so is its case", remedy, partial(strike, case_id))


def _logged(dataset: Dataset) -> set[str]:
    return {path.name.removesuffix(".jsonl") for path in dataset.folder.glob("log/*.jsonl")}


def _case_files(dataset: Dataset) -> Iterator[Problem]:
    for case_id in sorted(_logged(dataset).union(dataset.ids())):
        try:
            cause = None if dataset.find(case_id) else "is missing, or has a name that no id can have"
        except DataError as error:
            cause = error.cause
        if cause:
            remedy, files = _mending(dataset, case_id)
            mend = partial(_replace, dataset, files)
            yield Problem("damaged", dataset.path_of(case_id), cause, remedy, mend)


def _mending(dataset: Dataset, case_id: str) -> tuple[str, dict[str, bytes | None]]:
    name = case_file(case_id)
    if changes := dataset.history(case_id).changes:
        return "Put it back as its log has it.", {name: pretty(changes[-1].case.to_json())}
    with suppress(DataError, OSError):
        written = read_document(dataset.folder / name)
        if is_valid_id(case_id) and isinstance(written, dict) and written.pop("id", case_id) == case_id:
            case = standalone_case(case_id, {key: written[key] for key in written.keys() - {"rev", "status"}}, name)
            return "It was written by hand, as in a proposal. Complete it.", {name: pretty(case.to_json())}
    return "No log has it, so it can only be moved away.", {name: None, log_file(case_id): None}


def _history(dataset: Dataset) -> Iterator[Problem]:
    try:
        consistency.require_numbering(dataset.folder)
        consistency.require_merged(dataset.folder, dataset.entries)
    except consistency.UnmergedError as error:
        yield Problem("history", error.place, error.cause, error.remedy, partial(merge_project, dataset))
    else:
        if fault := fault_in(dataset, working_side(dataset.folder)):
            yield Problem("history", str(dataset.folder), fault, consistency.MERGE_IT, partial(merge_project, dataset))


def _twins(dataset: Dataset) -> Iterator[Problem]:
    spellings = defaultdict(list)
    for case_id in dataset.ids():
        spellings[case_id.lower()].append(case_id)
    for first, *others in spellings.values():
        for case_id in others:
            free = next(name for number in count(2) if (name := f"{case_id[:190]}-{number}").lower() not in spellings)
            cause = f"its id differs only by case from {first}, so they are one file on macOS and Windows"
            mend = partial(_rename, dataset, case_id, free)
            yield Problem("twin", dataset.path_of(case_id), cause, f"Rename it {free}.", mend)
            return  # One at a time, so that each new name is still free.


def _rename(dataset: Dataset, old: str, new: str) -> None:
    """Its history moves with it, and a revision says so."""
    with dataset.writing():
        case, manifest, log = dataset.case(old), dataset.manifest(), dataset.history(old).rows
        rows = [row.replace(case=row.case.replace(id=new)) if isinstance(row, Change) else row for row in log]
        side = Side(manifest, [relisted(one, {old: new}) for one in dataset.revisions()], {new: rows})
        case = case.replace(id=new, rev=manifest.revision + 1, question_rev=case.question_rev or case.rev)
        change = PlannedChange(case, "update", [{"path": "id", "from": old, "to": new}], restarts=False)
        side.revise([change], now(), current_author(dataset.project.root), f"Rename {old} to {new}")
        for name in (gone := (case_file(old), log_file(old))):
            keep_copy(dataset.project, dataset.folder / name)
        transactions.commit(dataset.folder, [*side.files(), *((name, None) for name in gone)])


def _hand_edits(dataset: Dataset) -> Iterator[Problem]:
    def edited() -> Iterator[tuple[Case | None, Case]]:
        for case in map(dataset.case, dataset.ids()):
            changes = dataset.history(case.id).changes
            if not changes or differences(changes[-1].case, case):
                yield changes[-1].case if changes else None, case

    def build(draft: Draft) -> None:
        for before, case in edited():
            draft.put(before, case)

    mend = partial(revise, dataset, build, why=HAND_EDITS)
    for before, case in edited():
        paths = ", ".join(change["path"] for change in differences(before, case)) if before else ""
        cause = f"was edited by hand: {paths}" if before else "was added by hand"
        yield Problem("hand-edit", dataset.path_of(case.id), cause, "Adopt it as a revision.", mend)


def _media(dataset: Dataset) -> Iterator[Problem]:
    def mend(case_id: str, name: str) -> None:
        path, wanted = dataset.project.root / name, dataset.case(case_id).media.get(name)
        versions = git.past_versions(path, whole=True) if dataset.project.contains(path) else ()
        if found := next((data for data in versions if checksum_of_bytes(data) == wanted), None):
            write_atomic(path, found)
        else:
            set_status(dataset, [case_id], "retired", why=f"Its media file {name} is missing")

    for entry in (one for one in dataset.entries() if one.status == "active"):
        for name in (name for name, _ in entry.media if not (dataset.project.root / name).is_file()):
            cause, remedy = (
                f"its media file {name} is missing",
                "Put it back from git's history, or else retire the case.",
            )
            yield Problem("media", dataset.path_of(entry.id), cause, remedy, partial(mend, entry.id, name))
