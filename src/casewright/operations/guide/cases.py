"""The guide's first two steps: a file, its columns and how replies are graded, up to the import."""

import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.text import counted, one_line
from casewright.checks.extractors import numbers_in
from casewright.dataset.exchange.benchmarks import final_answer, likely_keys
from casewright.dataset.exchange.multiple_choice import KEYS
from casewright.dataset.exchange.reader import Reader
from casewright.dataset.exchange.rows import USUAL_NAMES
from casewright.dataset.exchange.sections import case_headings
from casewright.dataset.revisions.edits import CaseEdit, update_cases
from casewright.dataset.revisions.importer import import_file
from casewright.dataset.store.manifest import ColumnMapping
from casewright.dataset.store.sources import sources_of
from casewright.files.formats.documents import as_text
from casewright.operations.answers import Line, Passage, Table
from casewright.operations.context import Context
from casewright.operations.dataset.imports import cautions_about
from casewright.operations.guide.files import likely_cases, likely_specifications
from casewright.operations.guide.progress import WHY, is_from_guide
from casewright.operations.guide.step import BACK, GuideStage, GuideStep, Move
from casewright.sources.anchors import pointer_steps
from casewright.sources.encodings import readings
from casewright.sources.source import MARKDOWN_SUFFIXES, RECORD_SUFFIXES, Source, Sources

AGREES = "Says the same as the expected answer, in any words."
ROWS_LOOKED_AT, MAX_COLUMNS_SHOWN, MAX_WORDS_MATCHED, CELL_WIDTH = 200, 6, 4, 36
FIELDS = {
    "input": "the input, which the target is given",
    "expected": "the expected answer",
    "rubric": "a rubric, which says what a good reply does",
    "class": "the class, which groups the results",
    "id": "the id of each case",
    "checks": "checks, as JSON",
}
MORE_NAMES = {"input": "message request", "expected": "correct reply response solution truth"}
"""Words that hint at a column's use. They only order the options, so they can be looser than an import's guess."""
CHECKS = {
    "equals": "it equals the expected answer, in upper or lower case",
    "contains": "it contains the expected answer, as whole words",
    "number": "its one number is the expected one",
    "math": "its final answer equals the expected one as mathematics",
}
NO_FILE = (
    "No file of cases is in this folder. A CSV with the columns input and expected is enough; xlsx, JSON, JSONL, "
    "YAML and Markdown work too. To look at an example first, run `casewright demo`."
)
ONLY_DOCUMENTS = "No file of cases is in this folder. You can write them beside a specification, or have them drafted."

_CODE = re.compile(r"0\d|\d{16}")  # Digits that must match as they are written.
_LABEL = re.compile(r"yes|no|true|false|none|[a-z]|\w+_\w+")

columns_step = partial(GuideStep, GuideStage.CONFIRM_THE_COLUMNS)


@dataclass(frozen=True)
class CaseImport:
    """A file as it would be imported."""

    reader: Reader
    criterion: str = ""
    """A rubric line for every case, where the file gives none."""

    def mapped(self, **fields: Any) -> "CaseImport":
        mapping = ColumnMapping.model_validate(self.reader.mapping.to_json() | fields)
        return replace(self, reader=Reader(self.reader.source, mapping))

    def graded(self, check: str = "", criterion: str = "") -> "CaseImport":
        return replace(self.mapped(check=check), criterion=criterion)

    @property
    def has_columns(self) -> bool:
        return not (self.reader.is_markdown or self.reader.mapping.dialect)

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        """The first ones, by column where there are columns, and otherwise by field."""
        if self.has_columns:
            rows = self.reader.source.lists[self.reader.mapping.records or ""][:ROWS_LOOKED_AT]
            return [row if isinstance(row, dict) else {"input": row} for row in rows]
        reader = self.graded().reader
        return [reader.read(section).fields for section in reader.sections()[:ROWS_LOOKED_AT]]

    def values(self, field: str) -> list[str]:
        key = self.reader.mapping.to_json().get(field, "") if self.has_columns else field
        return [as_text(row[key]) for row in self.rows if key and row.get(key) not in (None, "", [])]

    def example(self, column: str) -> str:
        values = (row[column] for row in self.rows if row.get(column) not in (None, ""))
        return one_line(as_text(next(values, "")), CELL_WIDTH)

    @property
    def checks(self) -> list[str]:
        """Those that can compare with its expected answers, the likeliest first."""
        mapping, answers = self.reader.mapping, self.values("expected")
        if mapping.choices and mapping.key:
            return ["equals"]
        if not answers:
            return []
        if mapping.final:
            answers = [final_answer(one, mapping.final) or one for one in answers]
        are_numbers = all(numbers_in(one) == [one.strip()] and not _CODE.match(one.strip()) for one in answers)
        is_math = mapping.final == "boxed" or mapping.check == "math"
        return ["math"] * is_math + ["number"] * are_numbers + ["equals", "contains"]

    @property
    def has_labels(self) -> bool:
        """Whether the answers are choices from a set. A reply can mention one of those without choosing it."""
        answers = [one.strip().casefold() for one in self.values("expected")]
        are_repeated = len(set(answers)) * 2 <= len(answers)
        are_classes = self.values("expected") == self.values("class")
        return are_repeated or are_classes or any(map(_LABEL.fullmatch, answers))

    def as_usually_graded(self) -> "CaseImport":
        """No model repeats a sentence word for word, so long answers go to a judge."""
        if not self.checks or self.values("rubric") or self.values("checks"):
            return self.graded()
        mapping = self.reader.mapping
        if mapping.choices or mapping.check == "math" or (mapping.final and self.checks[0] != "equals"):
            return self.graded(self.checks[0])
        is_short = all(len(one.split()) <= MAX_WORDS_MATCHED for one in self.values("expected"))
        return self.graded(self.checks[0]) if is_short else self.graded(criterion=AGREES)

    def in_words(self, check: str) -> str | None:
        if check == "equals" and self.reader.mapping.choices:
            return "it chooses rightly among the options"
        if check == "number" and self.reader.mapping.final:
            return "its final number is the expected one"
        return CHECKS.get(check)

    def describe(self) -> Iterator[Passage]:
        yield f"{self.reader.source.file} has {counted(len(self.reader.sections()), 'case')}."
        if self.has_columns:
            mapping = self.reader.mapping.to_json()
            uses = {one: [name for name in USUAL_NAMES if mapping.get(name) == one] for one in self.reader.columns()}
            for column in self.reader.mapping.choices or ():
                uses[column].append("options")
            columns = sorted(uses, key=lambda column: not uses[column])
            rows = [[one_line(one, 18), ", ".join(uses[one]) or "not used", self.example(one)] for one in columns]
            yield Table(["column", "used as", "first value"], rows[:MAX_COLUMNS_SHOWN])
            if rest := rows[MAX_COLUMNS_SHOWN:]:
                yield f"and {counted(len(rest), 'more column')}"
        else:
            fields = [field for field in USUAL_NAMES if self.values(field)]
            yield Table(["field", "first value"], [[field, self.example(field)] for field in fields])
        yield from (re.sub(r" \(--.*?\)", "", guess) for guess in self.reader.guesses())
        conditions = [
            self.in_words(self.reader.mapping.check or ""),
            self.values("checks") and "it passes the file's checks",
            self.values("rubric") and "a judge finds that it meets the rubric",
            self.criterion and f"a judge finds this true of it: “{self.criterion}”",
        ]
        passes = ", and ".join(str(one) for one in conditions if one)
        yield f"A reply passes if {passes}" + "." * (not self.criterion) if passes else "You grade each reply by hand."


def stored_import(here: Context) -> CaseImport:
    """What the guide imported."""
    entry = next(entry for entry in here.dataset.entries() if entry.status == "active")
    file = entry.file or ""
    case_import = CaseImport(Reader(sources_of(here.dataset).require(file), here.dataset.manifest().imports[file]))
    return case_import if case_import.values("rubric") else replace(case_import, criterion=entry.rubric)


@dataclass(frozen=True)
class CaseSteps:
    here: Context
    then: Callable[[], GuideStep]

    def ask_for_file(self) -> GuideStep:
        project = self.here.project
        files: dict[str, Move] = {project.relative(path): partial(self._open, path) for path in likely_cases(project)}
        documents = [name for name in map(project.relative, likely_specifications(project)) if name not in files]
        question, text = "Which file holds your cases?", [] if files else [NO_FILE]
        if documents and not files:
            question, text = "Where do your cases come from?", [ONLY_DOCUMENTS]
        options = files | {label: move for name in documents for label, move in self._beside(name).items()}
        return GuideStep(
            GuideStage.CHOOSE_A_FILE, question, options, text, self._open_typed, "a file's path", takes_path=True
        )

    def _beside(self, file: str) -> dict[str, Move]:
        text = [
            f"`casewright` opens the workbench, where this same choice shows {file} with its cases in the margin.",
            f"`casewright dataset draft {shlex.quote(file)} --with MODEL` has a model draft cases for each section.",
        ]
        step = GuideStep(GuideStage.CHOOSE_A_FILE, "What next?", {BACK: self.ask_for_file}, text, document=file)
        return {f"Open {file}, and write cases beside it": lambda: step}

    def _open_typed(self, name: str) -> GuideStep:
        """A file that is dropped on a terminal arrives quoted as for a shell."""
        try:
            [unquoted] = shlex.split(name)
        except ValueError:
            unquoted = name
        return self._open(path if (path := self.here.path(name)).exists() else self.here.path(unquoted))

    def _open(self, path: Path) -> GuideStep:
        source = Sources(self.here.project).require(self.here.project.relative(path))
        is_ours = source.suffix in (*RECORD_SUFFIXES, *MARKDOWN_SUFFIXES)
        if not (is_ours and source.needs_encoding and (shown := readings(source.data))):
            return self._open_source(source)

        def decoded(encoding: str) -> GuideStep:
            (named := Source(source.file, source.data, encoding)).require_text()
            return self._open_source(named)

        # No encoding comes first, so that Enter alone never chooses one.
        options: dict[str, Move] = {"None: choose another file": self.ask_for_file}
        options |= {label: partial(decoded, name) for name, label in shown.items()}
        question = f"{source.file} is not Unicode. Which of these reads rightly?"
        return GuideStep(GuideStage.CHOOSE_A_FILE, question, options, typed=decoded, hint="an encoding's name")

    def _open_source(self, source: Source) -> GuideStep:
        reader = Reader(source, ColumnMapping())
        if reader.is_markdown and reader.guessed() and not case_headings(source, None) and source.outline.headings:
            titles = {heading.level: heading.title for heading in reversed(source.outline.headings)}
            parts = {
                f"Each like {'#' * n} {one_line(titles[n], CELL_WIDTH)}": ColumnMapping(level=n)
                for n in sorted(titles)[::-1]
            }
            return self._ask_for_part("Which headings are cases?", source, parts)
        if len(source.lists) > 1 and (source.tables or not _has_dialect(reader)):
            parts = {
                f"{pointer_steps(pointer)[0]} ({counted(len(rows), 'row')})": ColumnMapping(records=pointer)
                for pointer, rows in sorted(source.lists.items(), key=lambda item: -len(item[1]))
                if rows
            }
            return self._ask_for_part("Which table holds the cases?", source, parts)
        return self._read(reader)

    def _ask_for_part(self, question: str, source: Source, parts: dict[str, ColumnMapping]) -> GuideStep:
        options: dict[str, Move] = {label: partial(self._read, Reader(source, one)) for label, one in parts.items()}
        options |= self._beside(source.file) if source.suffix in MARKDOWN_SUFFIXES else {}
        return GuideStep(GuideStage.CHOOSE_A_FILE, question, options | {BACK: self.ask_for_file})

    def _read(self, reader: Reader) -> GuideStep:
        return self._ask_what_is_open(CaseImport(reader.guessed()).mapped(encoding=reader.source.encoding))

    def _ask_what_is_open(self, case_import: CaseImport) -> GuideStep:
        """What the names of the columns do not make obvious."""
        case_import = replace(case_import, reader=case_import.reader.with_shape())
        mapping = case_import.reader.mapping
        if case_import.has_columns and not mapping.input:
            return self._ask_for_column(case_import, "input", self._ask_what_is_open)
        if mapping.choices and not mapping.key and (keys := likely_keys(case_import.reader.rows, mapping)):
            return self._ask_for_key(case_import, keys)
        is_ungraded = mapping.expected is None and not (
            mapping.rubric or mapping.checks or mapping.key or mapping.turns
        )
        if case_import.has_columns and is_ungraded and set(case_import.reader.columns()) - {mapping.input, mapping.id}:
            return self._ask_for_column(case_import, "expected", self._ask_what_is_open)
        return self.confirm(case_import.as_usually_graded())

    def _ask_for_key(self, case_import: CaseImport, keys: list[str]) -> GuideStep:
        # No reading comes first, so that Enter alone never chooses one.
        options: dict[str, Move] = {"None: choose another file": self.ask_for_file}
        options |= {
            KEYS[key].capitalize(): partial(self._ask_what_is_open, case_import.mapped(key=key)) for key in keys
        }
        first = case_import.graded().mapped(key=keys[0]).reader
        shown = [as_text(first.read(first.sections()[0]).fields["input"]), f"Key: {case_import.values('expected')[0]}"]
        return columns_step("How does the key name the right option?", options, list(shown))

    def _ask_for_column(
        self, case_import: CaseImport, field: str, then: Callable[[CaseImport], GuideStep]
    ) -> GuideStep:
        mapping = case_import.reader.mapping.to_json()

        def choose(column: str) -> GuideStep:
            # A label may well be both the class and the expected answer. No column is the input and more.
            freed = {one: "" for one in USUAL_NAMES if mapping.get(one) == column and "input" in (one, field)}
            stale = dict.fromkeys(("key", "final", "several", "check") if field == "expected" else ())
            return then(case_import.mapped(**freed | stale | {field: column}))

        def unlikeliness(column: str) -> tuple[int, ...]:
            is_id, is_hinted = column == mapping.get("id"), _hints_at(field, column)
            if field == "input":
                is_other = _hints_at("expected", column) or _hints_at("id", column)
                return is_id, is_other, not is_hinted, -len(case_import.example(column))
            return is_id, column != mapping.get(field), not is_hinted, column != mapping.get("class")

        columns = [one for one in case_import.reader.columns() if field == "input" or one != mapping.get("input")]
        options: dict[str, Move] = {
            f"{one}: {case_import.example(one)}": partial(choose, one) for one in sorted(columns, key=unlikeliness)
        }
        options |= {"Choose another file": self.ask_for_file} if field == "input" else {"None": partial(choose, "")}
        return columns_step(f"Which column holds {FIELDS[field]}?", options)

    def confirm(self, case_import: CaseImport) -> GuideStep:
        options: dict[str, Move] = {"Yes, import them": partial(self.store, case_import)}
        if case_import.has_columns:
            options["Change a column"] = partial(self._ask_for_field, case_import)
        options["Grade them another way"] = partial(self.ask_for_grading, case_import, self.confirm)
        options["Choose another file"] = self.ask_for_file
        return columns_step("Is that right?", options, list(case_import.describe()))

    def _ask_for_field(self, case_import: CaseImport) -> GuideStep:
        options: dict[str, Move] = {
            about.capitalize(): partial(self._ask_for_column, case_import, field, self._ask_what_is_open)
            for field, about in FIELDS.items()
        }
        return columns_step(
            "What should come from another column?", options | {BACK: partial(self.confirm, case_import)}
        )

    def ask_for_grading(self, case_import: CaseImport, then: Callable[[CaseImport], GuideStep]) -> GuideStep:
        def judged(criterion: str) -> GuideStep:
            return then(case_import.graded(criterion=criterion))

        ways = {f"If {case_import.in_words(check)}": case_import.graded(check) for check in case_import.checks}
        if ways and not case_import.values("rubric"):
            ways["If a judge finds that it agrees with the expected answer"] = case_import.graded(criterion=AGREES)
        has_own = case_import.values("rubric") or case_import.values("checks")
        ways["By the file's rubric and checks alone" if has_own else "I will grade each by hand"] = case_import.graded()
        options: dict[str, Move] = {label: partial(then, one) for label, one in ways.items()}
        step = columns_step("When does a reply pass?", options)
        return (
            step
            if case_import.values("rubric")
            else replace(step, typed=judged, hint="a sentence for a judge to check")
        )

    def store(self, case_import: CaseImport) -> GuideStep:
        here, file, is_again = self.here, case_import.reader.source.file, is_from_guide(self.here)
        path, steps = here.project.root / file, here.steps("Writing cases")
        _, findings = import_file(here.dataset, path, case_import.reader.mapping, why=WHY, quiet=True, progress=steps)
        ids = [entry.id for entry in here.dataset.entries() if entry.file == file and entry.status == "active"]
        # An import leaves alone what the file does not give, so an earlier way of grading has to be taken off.
        fields: dict[str, list[str]] = {}
        if case_import.criterion or (is_again and not case_import.values("rubric")):
            fields["rubric"] = [case_import.criterion] if case_import.criterion else []
        if is_again and not (case_import.reader.mapping.check or case_import.values("checks")):
            fields["checks"] = []
        if fields:
            update_cases(here.dataset, ids, CaseEdit(set=fields), why=WHY)
        cases = counted(len(ids), "case")
        done = Line(f"✓ Changed the grading of {cases}." if is_again else f"✓ Imported {cases} from {file}.", "good")
        return self.then().after(done, *cautions_about(findings))


def _hints_at(field: str, column: str) -> bool:
    """Whether a word of the name does, as in "Customer question" or "correctReply"."""
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", column)}
    return not words.isdisjoint(f"{USUAL_NAMES[field]} {MORE_NAMES.get(field, '')}".split())


def _has_dialect(reader: Reader) -> bool:
    """Another tool's file has several lists, and its format says which holds the cases."""
    try:
        return bool(reader.guessed().mapping.dialect)
    except UsageError:
        return False
