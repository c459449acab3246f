"""Applying a proposal: a file of cases that someone has read out of the sources."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, ValidationError, field_validator, model_validator

from casewright.base.errors import DataError, refuse_all
from casewright.base.omissions import Unread, name_omissions, refuse_slips, unread_keys
from casewright.base.progress import Progress, unwatched
from casewright.dataset.case import CONTENT_FIELDS, Case, Provenance, ValidId, is_valid_id
from casewright.dataset.content import Content, adopt_paths
from casewright.dataset.dialogue import DIALOGUE_FIELDS, FORMAT_KEY, dialogue_in, unread_dialogue
from casewright.dataset.revisions.archive import adopt_history
from casewright.dataset.revisions.revision import Draft, RevisionReport, revise
from casewright.dataset.store.dataset import Dataset
from casewright.files.formats.documents import read_document
from casewright.files.formats.models import Model, Record, problems, unread
from casewright.sources.anchors import Anchor

NOTHING_WRITTEN = "Nothing was written. Correct the file and apply it again."
STATUSES = ("active", "retired")
WORKED_OUT = ("rev", "questionRev", "media", FORMAT_KEY)
"""An export carries these, and the dataset gives them afresh."""


class ProposedSource(Model):
    model_config = ConfigDict(extra="ignore")

    file: str
    anchor: Anchor | None = None
    sha256: str | None = None
    """An export carries this: the case was read from that version of the section, not from today's."""
    imported: bool = False


class ProposedCase(Content):
    model_config = ConfigDict(extra="ignore")

    id: ValidId
    source: ProposedSource | None = None
    # An export carries these too.
    status: Any = None
    overrides: Any = None

    @model_validator(mode="before")
    @classmethod
    def _without_duplicate_ids(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key: value for key, value in given.items() if key not in DIALOGUE_FIELDS} | dialogue_in(given)

    @field_validator("source", mode="before", json_schema_input_type=ProposedSource | str | None)
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"file": value} if isinstance(value, str) else value


class _Cases(Record):
    cases: list[ProposedCase]
    partial: bool = False
    """It only adds and changes, as if --partial were given."""


class _Samples(Record):
    samples: list[ProposedCase]


Proposal = _Cases | _Samples | list[ProposedCase]
"""The shapes of a whole file, for its schema. `parse_proposal` reads case by case, to name each fault's place."""


def apply_proposal(
    dataset: Dataset,
    path: Path,
    *,
    why: str | None,
    partial: bool = False,
    whole: bool = False,
    dry_run: bool = False,
    progress: Progress = unwatched,
) -> RevisionReport:
    document = read_document(path)
    if isinstance(document, dict) and "history" in document and not dataset.exists:
        return adopt_history(dataset, document, path, dry_run=dry_run)
    cases = parse_proposal(document, path, dataset)
    partial = partial or is_partial(document)
    return apply_cases(dataset, cases, path, why=why, partial=partial, whole=whole, dry_run=dry_run, progress=progress)


def is_partial(document: Any) -> bool:
    return isinstance(document, dict) and document.get("partial") is True


def parse_proposal(document: Any, place: str | Path, dataset: Dataset | None = None) -> list[ProposedCase]:
    """Names what it leaves out, except for extra keys that the cases in `dataset` have and will keep."""
    key = "samples" if isinstance(document, dict) and "cases" not in document else "cases"
    items = document.get(key) if isinstance(document, dict) else document
    if not isinstance(items, list):
        raise DataError("holds no list of cases", place=place, remedy='Write it as {"cases": [...]}.')
    cases: dict[str, ProposedCase] = {}
    faults, left_out = [], []
    for position, item in enumerate(items, 1):
        where = f"case {position}" + (f" ({item['id']})" if isinstance(item, dict) and "id" in item else "")
        try:
            case = ProposedCase.model_validate(_without_own_keys(item, dataset))
        except ValidationError as error:
            faults += [f"{where}: {problem}" for problem in problems(error, ProposedCase)]
        else:
            left_out.append((case.id, list(_left_out(item, case, dataset))))
            if cases.setdefault(case.id, case) is not case:
                faults.append(f"{where}: duplicate id; an earlier case has it")
    if faults:
        raise refuse_all(faults, place=place, remedy=NOTHING_WRITTEN)
    refuse_slips(place, left_out, NOTHING_WRITTEN)
    known = key, "version", "revision", "$schema", *(("partial", "rejected") if is_partial(document) else ())
    name_omissions(place, unread_keys(document, known), left_out)
    return list(cases.values())


def _without_own_keys(given: Any, dataset: Dataset | None) -> Any:
    """An export repeats a case's own `turns` or `user`, which stay its own however like a dialogue they look."""
    if not (dataset and dialogue_in(given) and is_valid_id(case_id := str(given.get("id")))):
        return given
    stored = dataset.find(case_id)
    own = stored.to_json() if stored and not stored.has_dialogue else {}
    return {key: value for key, value in given.items() if key not in DIALOGUE_FIELDS or value != own.get(key)}


def _left_out(given: dict[str, Any], case: ProposedCase, dataset: Dataset | None) -> Iterator[Unread]:
    if case.status not in (None, *STATUSES):
        yield Unread.key(case.status, STATUSES, "the status ")
    for name in case.overrides if isinstance(case.overrides, list) else ():
        if name not in CONTENT_FIELDS:
            yield Unread.key(name, CONTENT_FIELDS, "the override ")
    if any(unread(given, case, WORKED_OUT)) or given.keys() & set(DIALOGUE_FIELDS):
        held = stored.to_json() if dataset and (stored := dataset.find(case.id)) else {}
        new = {key: value for key, value in given.items() if value != held.get(key)}
        yield from unread(new, case, WORKED_OUT)
        yield from unread_dialogue(new)


def apply_cases(
    dataset: Dataset,
    cases: list[ProposedCase],
    path: Path,
    *,
    why: str | None,
    partial: bool = True,
    whole: bool = False,
    dry_run: bool = False,
    progress: Progress = unwatched,
) -> RevisionReport:
    """Media paths start beside `path`. Unless `partial`, every active case that is not named is retired."""

    def build(draft: Draft) -> None:
        faults = []
        for proposed in cases:
            try:
                _propose(draft, proposed, path.parent)
            except DataError as error:
                fault = " ".join(str(error).splitlines())
                faults.append(f"{proposed.id}: {fault.removeprefix(f'{proposed.id}: ')}")
        if faults:
            raise refuse_all(faults, place=path, remedy=NOTHING_WRITTEN)
        active = [] if partial else [entry.id for entry in draft.entries if entry.status == "active"]
        unnamed = [dataset.case(case_id) for case_id in active if case_id not in draft.edits]
        for case in unnamed:
            draft.put(case, case.replace(status="retired"))
        if not whole:
            otherwise = "To change only the cases that it names, add --partial."
            draft.object_to_retiring(len(unnamed), len(active) - len(unnamed), path, otherwise)

    return revise(dataset, build, why=why, dry_run=dry_run, create=True, progress=progress)


def _propose(draft: Draft, proposed: ProposedCase, base: Path) -> None:
    before = draft.existing(proposed.id)
    fields = {name: value for name, value in proposed.to_json().items() if name in CONTENT_FIELDS}
    fields["input"] = adopt_paths(proposed.input, base, draft.dataset.project)
    case = draft.reread(proposed.id, before, fields)
    exported = bool(proposed.source and proposed.source.sha256) and (
        before is None or before.fingerprint == case.replace(media=before.media).fingerprint
    )
    if before and exported:
        case = case.replace(media=before.media)
    if before is None and isinstance(proposed.overrides, list):
        case = case.replace(overrides=tuple(sorted(name for name in CONTENT_FIELDS if name in proposed.overrides)))
    status = "retired" if proposed.status == "retired" else "active"
    draft.put(before, case.replace(status=status, source=_origin(draft, proposed.source, before, exported)))


def _origin(draft: Draft, source: ProposedSource | None, before: Case | None, exported: bool) -> Provenance | None:
    if source is None:
        return None
    file = draft.dataset.project.relative(Path(source.file))
    stored = before.source if before and before.source and before.source.file == file else None
    imported = stored.imported if stored else source.imported
    if exported and stored and stored.anchor == source.anchor:
        return stored  # Nobody has read the section again, so any drift still stands.
    if exported and before is None:
        text = draft.sources.get(file)
        section = text.locate(source.anchor) if text else None
        if section is None or isinstance(section, str) or section.sha256 != source.sha256:
            return Provenance(file=file, anchor=source.anchor, sha256=source.sha256, imported=imported)
    origin = draft.origin(draft.sources.section(file, source.anchor), source.anchor, imported=imported)
    return stored.replace(anchor=origin.anchor, sha256=origin.sha256) if stored else origin
