"""A source read through a mapping: what each of its sections says that a case should be."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from casewright.base.errors import DataError, UsageError, choices
from casewright.base.omissions import Unread, is_slip, name_omissions, refuse_slips, unread_keys
from casewright.dataset.content import unread_in_rubric
from casewright.dataset.dialogue import dialogue_in, unread_dialogue
from casewright.dataset.exchange.benchmarks import (
    extractor_for,
    guess_shape,
    require_shape,
    shape_in_words,
    shaped,
    with_benchmark_names,
)
from casewright.dataset.exchange.dialects import DIALECTS
from casewright.dataset.exchange.dialects.dialect import Translation
from casewright.dataset.exchange.rows import (
    USUAL_NAMES,
    guess_mapping,
    id_from_cell,
    read_row,
    resolve_mapping,
    unread_column,
    unused_columns,
)
from casewright.dataset.exchange.sections import case_headings, read_section, require_one_case, unread_sections
from casewright.dataset.store.manifest import ColumnMapping
from casewright.files.formats.documents import as_text, digest, parse_json
from casewright.sources.anchors import pointer_steps
from casewright.sources.source import JSONL_SUFFIXES, MARKDOWN_SUFFIXES, RECORD_SUFFIXES, Section, Source

if TYPE_CHECKING:
    from casewright.conversations.masks import Mask

CHECKS_AGAINST_EXPECTED = ("equals", "number", "contains", "not_contains", "math")
ROWS_RECOGNISED = 100
FOR_ANY_FILE = {"check", "encoding", "repeats", "masked", "patterns"}
"""The keys of a mapping that say nothing of columns."""


@dataclass(frozen=True, eq=False)
class Reading:
    section: Section
    place: str
    """Where a person finds it: the file, with a line or a pointer."""
    id: str | None
    fields: dict[str, Any]
    left_behind: Sequence[Unread] = ()
    mapping: ColumnMapping = field(default_factory=ColumnMapping)

    @property
    def within(self) -> str:
        """Its place without the file's name."""
        rest = self.place.removeprefix(self.section.file)
        return f"line {rest[1:]}" if rest[1:].isdecimal() else rest[2:]

    @cached_property
    def request(self) -> str:
        """Comparable with `Entry.request`."""
        return digest([self.fields.get("input"), self.fields.get("vars") or {}])


@dataclass(frozen=True)
class Reader:
    source: Source
    mapping: ColumnMapping

    @property
    def is_markdown(self) -> bool:
        return self.source.suffix not in RECORD_SUFFIXES

    def columns(self, records: str | None = None) -> list[str]:
        pointer = records or self.mapping.records or ""
        if pointer in self.source.tables:
            return self.source.tables[pointer].columns
        rows = self.source.lists.get(pointer, [])
        return list(dict.fromkeys(key for row in rows for key in (row if isinstance(row, dict) else ["input"])))

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [row for row in self.source.lists.get(self.mapping.records or "", ()) if isinstance(row, dict)]

    def guessed(self) -> "Reader":
        """A reader whose mapping is filled in as far as the file makes it obvious."""
        if self.source.suffix not in (*MARKDOWN_SUFFIXES, *RECORD_SUFFIXES):
            remedy = "Import reads CSV, TSV, xlsx, Parquet, JSON, JSONL, YAML and Markdown, by the file's extension."
            raise UsageError("is not a kind of file that can be imported", place=self.source.file, remedy=remedy)
        if self.is_markdown:
            return self
        if found := self._dialect():
            return Reader(self.source, self.mapping.replace(dialect=found[0], records=found[1] or None))
        records = self._choose_records()
        mapping = guess_mapping(self.columns(records), self.mapping).replace(records=records or None)
        reader = Reader(self.source, mapping).with_shape()
        return Reader(self.source, with_benchmark_names(reader.rows, reader.columns(), reader.mapping, self.mapping))

    def with_shape(self) -> "Reader":
        """A reader that has also guessed at options, worked solutions and turns."""
        if self.is_markdown or self.mapping.dialect:
            return self
        return Reader(self.source, guess_shape(self.rows, self.columns(), self.mapping))

    def checked(self) -> "Reader":
        """A reader whose mapping is known to fit the file."""
        file, mapping = self.source.file, self.mapping
        whole_check(mapping.check)
        if self.is_markdown:
            unusable = mapping.to_json().keys() - {"level", "input", *FOR_ANY_FILE}
            if unusable or mapping.input not in (None, "heading", "body"):
                remedy = "For Markdown, use --level N, --input heading and --check."
                raise UsageError("is Markdown, which has no columns", place=file, remedy=remedy)
            return self
        if mapping.level:
            raise UsageError("has no headings", place=file, remedy="--level is for Markdown; leave it out.")
        if not mapping.dialect:
            reader = Reader(self.source, resolve_mapping(mapping, self.columns(), file))._with_the_only_answer()
            require_shape(reader.rows, reader.mapping, file)
            return reader
        DIALECTS.require(mapping.dialect)
        if self._names_columns(mapping.dialect):
            remedy = "Leave out the column flags, or read it by columns with --format ''."
            raise UsageError(f"is read in the format {mapping.dialect}, not by columns", place=file, remedy=remedy)
        return self

    def _names_columns(self, dialect: str) -> bool:
        """Beyond the input, in a format that leaves open which variable that is."""
        allowed = {"dialect", "records", *FOR_ANY_FILE, *(["input"] if DIALECTS[dialect].with_input else [])}
        return bool(self.mapping.to_json().keys() - allowed)

    def _with_the_only_answer(self) -> "Reader":
        """Where a check needs an answer, and one column is all that can give it. It may give the class as well."""
        mapping = self.mapping
        if not needs_expected(mapping.check) or mapping.expected is not None or mapping.choices:
            return self
        left = [*filter(None, [mapping.class_]), *self.unused_columns()]
        return Reader(self.source, mapping.replace(expected=left[0])) if len(left) == 1 else self

    @property
    def holds_conversations(self) -> bool:
        """An export of chats. Whoever writes cases by hand also says how to grade them."""
        mapping = self.mapping
        if mapping.dialect or self.is_markdown or mapping.expected or mapping.rubric or mapping.checks:
            return mapping.dialect == "chat"
        return (mapping.input or "").casefold() in ("messages", "conversation")

    @cached_property
    def _mask(self) -> "Mask":
        """Its placeholders name only the kind, so every clone reads a row as the same case."""
        from casewright.conversations.masks import Mask

        return Mask(None, self.mapping.patterns)

    def _masked(self, fields: dict[str, Any], row: Any) -> dict[str, Any]:
        masked: dict[str, Any] = self._mask.whole(fields, beside=row)
        if masked.get("id") != fields.get("id"):
            masked["id"] = f"case-{digest(fields['id'])[:12]}"
        return masked

    def _dialect(self) -> tuple[str, str] | None:
        """Another tool's format, and the pointer to its records. Naming a column says that it is none."""
        wanted = self.mapping.dialect
        tried = [wanted] if wanted else DIALECTS.built_in  # A plug-in's is used only by its name.
        columns = [name for table in self.source.tables.values() for name in table.columns]
        is_plain_table = self.source.tables and not any(DIALECTS[one].recognises_table(columns) for one in tried)
        if wanted == "" or is_plain_table:
            return None
        tried = [name for name in tried if not self._names_columns(name)]
        for name in tried:
            for pointer, rows in self.source.lists.items():
                records = (row for row in rows[:ROWS_RECOGNISED] if isinstance(row, dict))
                is_chosen = self.mapping.records in (None, pointer)
                if is_chosen and any(DIALECTS[name].recognises(row, self.source.as_written) for row in records):
                    return wanted or name, pointer
        return (wanted, self._choose_records()) if wanted and tried else None

    def _choose_records(self) -> str:
        file, names = self.source.file, [pointer_steps(pointer)[0] for pointer in self.source.lists if pointer]
        if (chosen := self.mapping.records) is not None:
            if chosen not in self.source.lists:
                raise UsageError(f"has no rows under {chosen[1:]!r}", place=file, remedy=choices(chosen[1:], names))
            return chosen
        if not any(self.source.lists.values()):
            raise DataError("holds no rows", place=file, remedy="It needs a header and rows, or a list of records.")
        likely = [
            pointer
            for pointer, rows in self.source.lists.items()
            if isinstance(rows[0], dict)
            and guess_mapping(self.columns(pointer), self.mapping).input in self.columns(pointer)
        ]
        if len(candidates := likely or list(self.source.lists)) > 1:
            remedy = "Choose one with --sheet NAME."
            raise UsageError(f"holds several tables: {', '.join(names)}", place=file, remedy=remedy)
        return candidates[0]

    def sections(self) -> list[Section]:
        if not self.is_markdown:
            return self.source.children(self.mapping.records or "")
        self.source.require_text()
        if headings := case_headings(self.source, self.mapping.level):
            return [self.source.section_under(heading) for heading in headings]
        levels = ", ".join(map(str, sorted({heading.level for heading in self.source.outline.headings})))
        raise DataError(
            f"has no heading at level {self.mapping.level}" if self.mapping.level else "has no `Query:` heading",
            place=self.source.file,
            remedy=f"Use --level N to make a case of every heading at one level; it has {levels or 'none'}.",
        )

    def read(self, section: Section) -> Reading:
        row = None
        if section.heading:
            place = f"{section.file}:{section.heading.start + 1}"
            require_one_case(self.source, section.heading)
            fields, left_behind = read_section(self.source.outline, section.heading, self.mapping)
        else:
            place, row = self._row(str(section.anchor))
            try:
                fields, left_behind = self._fields_of(row)
            except DataError as error:
                raise DataError(error.cause, place=place, remedy=error.remedy) from None
        if self.mapping.masked:
            fields = self._masked(fields, row)
        if self.mapping.check:
            fields["checks"] = _with_check(fields, self.mapping)
        cell = fields.pop("id", None)
        case_id = None if cell in (None, "") else id_from_cell(as_text(cell))
        return Reading(section, place, case_id, fields, left_behind, self.mapping)

    def unused_columns(self) -> list[str]:
        if self.is_markdown or self.mapping.dialect:
            return []
        return [one for one in unused_columns(self.mapping, self.columns()) if one not in self._dialogue_keys]

    @cached_property
    def _dialogue_keys(self) -> set[str]:
        """Records give these by their names, with no mapping."""
        return {key for row in self.source.lists.get(self.mapping.records or "", ()) for key in dialogue_in(row)}

    def _dialogue_of(self, row: Any) -> dict[str, Any]:
        return dict.fromkeys(self._dialogue_keys) | dialogue_in(row)

    def refuse_slips(self, readings: Sequence[Reading]) -> None:
        """Also of a key that other records spell rightly. A record that has both means two things by them."""
        rows = self.rows
        used = [column for name in USUAL_NAMES if (column := self.mapping.to_json().get(name))]
        whole = self._unread_of_file() + [
            Unread(column, meant)
            for column in self.unused_columns()
            for meant in used
            if is_slip(column, meant) and not any(column in row and meant in row for row in rows)
        ]
        remedy = "Correct the name, or name the column with its flag. An empty name, as in --checks '', takes none."
        refuse_slips(self.source.file, [("", whole), *((one.within, one.left_behind) for one in readings)], remedy)

    def name_omissions(self, readings: Sequence[Reading]) -> None:
        """What the file and its single records say that no case can."""
        of_records = ((one.within, one.left_behind) for one in readings if one.left_behind)
        name_omissions(self.source.file, self._unread_of_file(), of_records)

    def _unread_of_file(self) -> list[Unread]:
        """Columns, other sheets, and keys beside the records."""
        mapping = self.mapping
        rows = self.source.lists.get(mapping.records or "", ())[:ROWS_RECOGNISED]
        misshapen = {one.what: one for row in rows for one in unread_dialogue(row)}
        whole = [misshapen.get(column) or unread_column(column, mapping) for column in self.unused_columns()]
        if self.is_markdown:
            whole += unread_sections(self.source, case_headings(self.source, mapping.level))
        if mapping.records:
            beside = DIALECTS[mapping.dialect].beside if mapping.dialect else ()
            whole += unread_keys(self.source.as_written, (*pointer_steps(mapping.records), *beside, "$schema"))
        return whole

    def _fields_of(self, row: Any) -> tuple[dict[str, Any], list[Unread]]:
        if not self.mapping.dialect:
            fields = read_row(row, self.mapping) | self._dialogue_of(row)
            fields = shaped(fields, row, self.mapping) if isinstance(row, dict) else fields
            misshapen = (one for one in unread_dialogue(row) if one.what in self._dialogue_keys)
            return fields, [*unread_in_rubric(fields), *misshapen]
        if not isinstance(row, dict):
            return {}, [Unread(f"the entry {as_text(row)[:60]}")]
        found = self._translated(row)
        return found.fields, found.left_behind

    def _translated(self, row: dict[str, Any]) -> Translation:
        dialect = DIALECTS[self.mapping.dialect or ""]
        if dialect.with_input:
            source = self.source
            return dialect.with_input(row, source.as_written, self.mapping.input or None, source.root, source.file)
        return dialect.translate(row, self.source.as_written)

    def guesses(self) -> list[str]:
        """What the import decided that the names of the columns do not say, each with the flag that corrects it."""
        mapping, table = self.mapping, self.source.tables.get(self.mapping.records or "")
        said = list(shape_in_words(mapping))
        if table and not table.has_header:
            said.insert(0, f"The file has no header, so its columns are called {', '.join(table.columns)}.")
        if mapping.dialect and DIALECTS[mapping.dialect].with_input and not mapping.input:
            names = dict.fromkeys(filter(None, (self._translated(row).input_from for row in self.rows)))
            said += [f"The input is the variable {' or '.join(names)} (--input names another)."] * bool(names)
        return said

    def _row(self, pointer: str) -> tuple[str, Any]:
        parent, _, index = pointer.rpartition("/")
        file = self.source.file
        if parent not in self.source.lists or not index.isdecimal():
            raise DataError(f"{pointer} is not a row", place=file, remedy="Import the file again.")
        if parent in self.source.tables:
            file += f":{self.source.tables[parent].lines[int(index)]}"
        else:
            file += f", record {int(index) + 1}" if self.source.suffix in JSONL_SUFFIXES else f": {pointer}"
        return file, self.source.lists[parent][int(index)]


def whole_check(written: str | None) -> dict[str, Any] | None:
    """The check that `--check` spells out, unless it names only a type."""
    if not (written and written.lstrip().startswith("{")):
        return None
    check: dict[str, Any] = parse_json(written, "--check")
    if not isinstance(check.get("type"), str):
        raise UsageError("--check has no type", remedy='Write it as in {"type": "number", "extract": "number"}.')
    return check


def needs_expected(written: str | None) -> bool:
    if check := whole_check(written):
        return check["type"] in CHECKS_AGAINST_EXPECTED and "value" not in check
    return written not in (None, "", "json_valid")


def _with_check(fields: dict[str, Any], mapping: ColumnMapping) -> list[Any]:
    own, expected = list(fields.get("checks") or ()), fields.get("expected")
    if check := whole_check(mapping.check):
        return own if check in own else [*own, check]
    check = check_from(mapping.check or "", expected)
    if extract := extractor_for(mapping):
        if mapping.check == "one_of":
            check = {"type": "one_of", "values": expected.split(", ") if expected else []}
        check = check | {"extract": extract}
    is_there = mapping.dialect == "inspect" and check | {"extract": "choice"} in own
    return own if is_there else [*own, check]


def check_from(kind: str, expected: str | None) -> dict[str, Any]:
    # Where a check can read `expected` itself, it follows when the answer is corrected.
    needs_value = kind not in (*CHECKS_AGAINST_EXPECTED, "json_valid") and expected
    return {"type": kind, "value": expected} if needs_value else {"type": kind}
