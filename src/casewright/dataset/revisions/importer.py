"""Importing a file as a revision. It touches only the cases that the same file gave before."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from casewright.base.errors import DataError, UsageError, refuse_all
from casewright.base.omissions import Unread, name_omissions
from casewright.base.progress import Progress, unwatched
from casewright.dataset.case import Case
from casewright.dataset.content import Content
from casewright.dataset.drift.coverage import SourceCoverage, review_file
from casewright.dataset.drift.relocation import relocations_within
from casewright.dataset.exchange.reader import Reader, Reading, needs_expected
from casewright.dataset.exchange.rows import derive_id
from casewright.dataset.exchange.sections import plain_title
from casewright.dataset.revisions.from_sections import case_from_reading, is_set_by_hand, last_imported
from casewright.dataset.revisions.renames import former_name
from casewright.dataset.revisions.revision import Draft, RevisionReport, revise
from casewright.dataset.revisions.three_way import GONE, ImportConflict, content_fields
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.index import Entry
from casewright.dataset.store.manifest import ColumnMapping, Manifest
from casewright.dataset.store.sources import sources_of
from casewright.files.formats.documents import digest, same_json
from casewright.files.formats.models import validated
from casewright.sources.source import Section, Source, Sources

ANSWER_FIELDS = ("class", "expected", "rubric", "checks")
NO_INPUT = Unread("a row with no input")


@dataclass
class Findings:
    """What an import noticed about its file."""

    file: str = ""
    mapping: ColumnMapping = field(default_factory=ColumnMapping)
    rows: int = 0
    unused_columns: list[str] = field(default_factory=list)
    duplicates: dict[str, list[str]] = field(default_factory=dict)
    """The places of identical rows, by the id of the one case that they became."""
    conflicts: list[dict[str, str]] = field(default_factory=list)
    """Groups of cases with the same input and different answers: each one's place, by its id."""
    skipped: list[str] = field(default_factory=list)
    """The places of rows with no input."""
    left_behind: dict[str, int] = field(default_factory=dict)
    """What another tool's file says that did not carry over, with the number of its records that say it."""
    guesses: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return {
            "file": self.file,
            "mapping": self.mapping.replace(repeats=(), patterns={}).to_json(),
            "rows": self.rows,
            "unusedColumns": self.unused_columns,
            "duplicates": [{"id": key, "places": places} for key, places in self.duplicates.items()],
            "conflicts": [{"ids": list(group), "places": list(group.values())} for group in self.conflicts],
            "skipped": self.skipped,
            "leftBehind": self.left_behind,
            "guesses": self.guesses,
        }


def open_reader(dataset: Dataset, path: Path, given: ColumnMapping, sources: Sources | None = None) -> Reader:
    """A reader with the mapping that an import would use: the given, then the remembered, then the obvious."""
    file = dataset.project.relative(path)
    source = (sources or sources_of(dataset)).read_as(file, given.encoding)
    imports = dataset.manifest().imports if dataset.exists else {}
    if remembered := imports.get(former_name(dataset, source) or file):
        reader = _as_remembered(source, remembered, given)
    else:
        reader = Reader(source, given).guessed()
        if given.masked is None and reader.holds_conversations:
            reader = Reader(source, reader.mapping.replace(masked=True))
    if not reader.mapping.masked:
        return reader
    from casewright.conversations.personal.configured import patterns_of

    return Reader(source, reader.mapping.replace(patterns=patterns_of(dataset.project)))


def _as_remembered(source: Source, remembered: ColumnMapping, given: ColumnMapping) -> Reader:
    """What was guessed about a column does not hold for another. A file read plainly stays so, unless asked."""
    before, now = remembered.to_json(), given.to_json()
    changed = {name for name, value in now.items() if value != before.get(name)}
    if changed & {"expected", "choices"}:
        stale = ["key", "final", "several", "order", *(["check"] if remembered.choices and given.choices == () else [])]
        before = {name: value for name, value in before.items() if name not in stale}
    if "input" in changed and remembered.turns == remembered.input:
        before.pop("turns", None)
    reader = Reader(source, ColumnMapping.model_validate(before | now))
    is_asked = changed & {"expected", "choices", "key", "final", "turns"} or ("check" in changed and given.check)
    return reader.with_shape() if is_asked or remembered.choices else reader


def import_file(
    dataset: Dataset,
    path: Path,
    given: ColumnMapping,
    *,
    why: str | None,
    whole: bool = False,
    dry_run: bool = False,
    quiet: bool = False,
    progress: Progress = unwatched,
) -> tuple[RevisionReport, Findings]:
    """`quiet` is for a preview, which shows the findings of a mapping that may never be used."""
    findings = Findings()

    def build(draft: Draft) -> None:
        nonlocal findings
        findings = _import(draft, open_reader(dataset, path, given, draft.sources).checked(), quiet=quiet, whole=whole)

    return revise(dataset, build, why=why, dry_run=dry_run, create=True, progress=progress), findings


def cases_in_file(dataset: Dataset, path: Path, given: ColumnMapping) -> list[Case]:
    """The cases that a file holds, whatever the dataset has. Nothing is written."""
    draft = Draft(dataset, Manifest.empty())
    reader = open_reader(dataset, path, given, draft.sources).checked()
    reader.refuse_slips(readings := list(map(reader.read, reader.sections())))
    reader.name_omissions(readings)
    skipped = ((one.within, [NO_INPUT]) for one in readings if not one.fields.get("input"))
    name_omissions(reader.source.file, records=skipped)
    named = _name_cases({}, _fold_identical(readings), {})
    return [case_from_reading(draft, case_id, None, group[0]) for case_id, group in named.items()]


def _import(draft: Draft, reader: Reader, *, quiet: bool, whole: bool) -> Findings:
    file, mapping = reader.source.file, reader.mapping
    gives_expected = mapping.expected or mapping.key == "marks" or mapping.dialect or reader.is_markdown
    if needs_expected(mapping.check) and not gives_expected:
        cause = f"--check {mapping.check} compares with the expected answer, and no column gives one"
        raise UsageError(cause, place=file, remedy=f"Add --expected COLUMN, from: {', '.join(reader.columns())}.")
    if former := former_name(draft.dataset, reader.source):
        moved = (one.replace(file=file) if one.file == former else one for one in draft.manifest.ignored)
        draft.manifest = draft.manifest.replace(ignored=tuple(moved))
    own = [entry for entry in draft.entries if entry.file == (former or file) and entry.imported]
    review = review_file(reader.source, own, draft.manifest.ignored_in(file), None)
    ignored = set(review.ignored)
    readings = [reader.read(section) for section in reader.sections() if not _is_within(reader, section, ignored)]
    findings = Findings(file, mapping, len(readings), reader.unused_columns(), guesses=reader.guesses())
    findings.left_behind = dict(Counter(left.what for one in readings for left in dict.fromkeys(one.left_behind)))
    reader.refuse_slips(readings)
    if not quiet:
        reader.name_omissions(readings)
    findings.skipped = [reading.place for reading in readings if not reading.fields.get("input")]
    if len(findings.skipped) == len(readings) and not ignored:
        cause = "holds no row with an input" + (f" in {mapping.input!r}" if mapping.input else "")
        raise DataError(cause, place=file, remedy="Check the file, and the --input column.")

    groups = _fold_identical(readings)
    foreign = {entry.id: entry for entry in draft.entries if not (entry.file == (former or file) and entry.imported)}
    cases = _name_cases(foreign, groups, _present_ids(draft, reader, review, own))
    _write_cases(draft, cases)
    active = [entry.id for entry in own if entry.status == "active"]
    retired = sum(_retire(draft, draft.dataset.case(one), mapping) for one in active if one not in cases)
    if not whole:
        otherwise = "If these are further cases, import them under another file name."
        draft.object_to_retiring(retired, len(active) - retired, file, otherwise)

    findings.duplicates = {key: [one.place for one in group] for key, group in cases.items() if group[1:]}
    findings.conflicts = _conflicts({key: group[0] for key, group in cases.items()})
    repeats = {one.section.sha256 for group in groups for one in group} - {group[0].section.sha256 for group in groups}
    others = {name: one for name, one in draft.manifest.imports.items() if name != former}
    imports = others | {file: mapping.replace(repeats=tuple(sorted(repeats)))}
    draft.manifest = draft.manifest.replace(imports=dict(sorted(imports.items())))
    return findings


def _is_within(reader: Reader, section: Section, others: set[Section]) -> bool:
    ancestors = section.heading.ancestors if section.heading else []
    return section in others or not others.isdisjoint(map(reader.source.section_under, ancestors))


def _fold_identical(readings: list[Reading]) -> list[list[Reading]]:
    groups = defaultdict(list)
    for reading in readings:
        if reading.fields.get("input"):
            groups[digest([reading.id, reading.fields])].append(reading)
    return list(groups.values())


def _present_ids(draft: Draft, reader: Reader, review: SourceCoverage, own: list[Entry]) -> dict[Section, str]:
    """The case that each section gave before, wherever the section stands now."""
    places = dict(review.intact)
    for relocation in relocations_within(draft.dataset, review, reader):
        if section := relocation.same_section:
            places[relocation.entry.id] = section
    retired_first = sorted(own, key=lambda entry: entry.status == "active")
    return {places[entry.id]: entry.id for entry in retired_first if entry.id in places}


def _name_cases(
    foreign: dict[str, Entry], groups: list[list[Reading]], present: dict[Section, str]
) -> dict[str, list[Reading]]:
    """`foreign` holds the cases that this file did not give, whose ids it must not take."""
    askers = Counter(group[0].request for group in groups)
    taken = {*foreign, *present.values(), *(group[0].id for group in groups)}
    cases: dict[str, list[Reading]] = {}
    for group in groups:
        first = group[0]
        case_id = first.id or next((present[one.section] for one in group if one.section in present), None)
        case_id = case_id or new_id(first, taken, shares_input=askers[first.request] > 1)
        if case_id in cases:
            cause = f"the id {case_id!r} is also at {cases[case_id][0].place}, with other content"
            raise DataError(cause, place=first.place, remedy="Give each row an id of its own, or pass --id ''.")
        if other := foreign.get(case_id):
            cause = f"the id {case_id!r} belongs to a case from {other.file or 'no source'}"
            remedy = "If that file was renamed, run `casewright dataset accept --all`. Otherwise pass --id ''."
            raise DataError(cause, place=first.place, remedy=remedy)
        taken.add(case_id)
        cases[case_id] = group
    return cases


def new_id(reading: Reading, taken: set[str | None], *, shares_input: bool = False) -> str:
    if not (isinstance(reading.fields.get("input"), str) and isinstance(reading.fields.get("class"), str | None)):
        validated(Content.model_validate, reading.fields, reading.place)  # The id is made from these two.
    heading = reading.section.heading
    title = plain_title(heading.title) if heading and not heading.title.lower().startswith("query") else ""
    salt: list[object] = [reading.fields] if shares_input else []
    while (case_id := derive_id(reading.fields, title, *salt)) in taken:
        salt.append(reading.section.file)
    return case_id


def _write_cases(draft: Draft, cases: dict[str, list[Reading]]) -> None:
    faults = []
    for case_id, (reading, *_) in cases.items():
        draft.sources.require(reading.section.file).require_legible(reading.section)
        try:
            before = draft.existing(case_id)
            after = case_from_reading(draft, case_id, before, reading)
        except DataError as error:
            faults.append(f"{reading.place}: {' '.join(error.cause.split())}")
            continue
        if before and before.status == "retired" and is_set_by_hand(draft, before):
            after = after.replace(status="retired")
            draft.edits_kept.setdefault(case_id, []).append("status")
        draft.put(before, after)
    if faults:
        raise refuse_all(faults, place="", remedy="Nothing was imported. Correct the file and import it again.")


def _retire(draft: Draft, case: Case, mapping: ColumnMapping) -> bool:
    """A case whose section has gone, unless someone has restored it since an import found that."""
    changes = draft.dataset.history(case.id).changes
    was_gone = next((row.read == GONE for row in reversed(changes) if row.read is not None), False)
    if was_gone and is_set_by_hand(draft, case):
        draft.edits_kept[case.id] = ["status"]
        return False
    if changes[1:]:
        base, ours = last_imported(draft, case, changes, mapping), content_fields(case)
        if any(
            base.get(name) and not same_json(base[name], ours.get(name)) for name in ("input", "expected", "rubric")
        ):
            draft.conflicts.append(ImportConflict(case.id, "status", "active", "edited", "removed"))
    draft.read[case.id] = GONE
    draft.put(case, case.replace(status="retired"))
    return True


def _conflicts(cases: dict[str, Reading]) -> list[dict[str, str]]:
    askers: dict[str, dict[str, Reading]] = defaultdict(dict)
    for case_id, reading in cases.items():
        askers[reading.request][case_id] = reading
    return [
        {case_id: reading.place for case_id, reading in group.items()}
        for group in askers.values()
        if len(group) > 1
        and len({digest([one.fields.get(name) for name in ANSWER_FIELDS]) for one in group.values()}) > 1
    ]
