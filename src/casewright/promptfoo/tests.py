"""promptfoo's tests, from wherever they are written to one whole test for each set of variables."""

import base64
import json
import math
import mimetypes
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from casewright.base.errors import DataError
from casewright.base.omissions import unread_keys
from casewright.dataset.exchange.dialects.promptfoo.nunjucks import NotRenderedError, render, variables_in
from casewright.dataset.exchange.dialects.promptfoo.table import test_in
from casewright.files.formats.documents import YAML_SUFFIXES, texts_in, with_texts
from casewright.files.storage.files import read_bytes
from casewright.promptfoo.references import FILE, Files, NotCarriedError, is_code, is_file, listed, table
from casewright.sources.tables import DELIMITED_SUFFIXES, WORKBOOK_SUFFIXES, read_delimited, read_workbook

MAX_TESTS = 100_000
MAX_PASSES = 5
"""How deeply variables may refer to each other."""
KEYS = ("vars", "assert", "options", "metadata", "provider", "providerOutput", "threshold", "description")
Row = dict[str, Any]


@dataclass
class Test:
    row: Row
    lost: list[str] = field(default_factory=list)
    """Why it cannot be run as it was meant."""
    is_structured: bool = False
    """Its models follow a schema."""


@dataclass
class TestReader:
    files: Files
    leave: Callable[[str], None]
    with_env: Callable[[str], str]

    def all_in(self, config: Row) -> list[Test]:
        default = next(self._rows(config.get("defaultTest"), self.files.folder), {})
        scenarios = self.files.entries(config.get("scenarios"))
        rows = list(self._rows(config.get("tests"), self.files.folder))
        for scenario in (self._table(one, "a scenario") for one in scenarios):
            own = list(self._rows(scenario["tests"], self.files.folder)) if "tests" in scenario else [{}]
            shared = list(self._rows(scenario.get("config"), self.files.folder))
            self._require_room(len(rows) + len(own) * len(shared))
            # As keys of its tests, these are named and hold them back.
            unknown = {one.what: True for one in unread_keys(scenario, ("description", "config", "tests"), "scenario.")}
            rows += [_laid_over(*pair) | unknown for pair in product(shared, own)]
        tests: list[Test] = []
        for row in rows if rows or config.get("tests") or scenarios else [{}]:
            is_apart = (default.get("options", {}) | row.get("options", {})).get("disableDefaultAsserts")
            inherited = {key: one for key, one in default.items() if key != "description"}
            tests += self._expanded(_laid_over(inherited | ({"assert": []} if is_apart else {}), row), len(tests))
        stored = None
        for test in tests:
            test.lost += [f"an earlier test's output would be its variable {stored}"] if stored else []
            stored = stored or test.row["options"].get("storeOutputAs")
        return tests

    def _table(self, value: Any, what: str) -> Row:
        return table(value, what, self.files.config)

    def _require_room(self, tests: int) -> None:
        if tests > MAX_TESTS:
            cause = f"expands to more than {MAX_TESTS:,} tests"
            raise DataError(cause, place=self.files.config, remedy="Shorten its lists of variables, or its scenarios.")

    def _rows(self, given: Any, start: Path, within: tuple[Path, ...] = ()) -> Iterator[Row]:
        for item in listed(given):
            source = item.get("path") if isinstance(item, dict) and not item.keys() & set(KEYS) else item
            if isinstance(item, list):
                yield from self._rows(item, start, within)
            elif not isinstance(source, str):
                yield self._whole(self._table(item, "a test"), start)
            elif is_code(source):
                self.leave(f"the tests of {source}: a program writes them, and an import runs none")
            else:
                try:
                    yield from self._rows_in(source, start, within)
                except NotCarriedError as error:
                    self.leave(f"tests: {error}")

    def _rows_in(self, reference: str, start: Path, within: tuple[Path, ...]) -> Iterator[Row]:
        name, _, sheet = reference.partition("#")
        for path in self.files.matching(self.with_env(name), start):
            if path in within:
                raise DataError("includes itself", place=path, remedy="Take out that reference.")
            if path.suffix.lower() in (*DELIMITED_SUFFIXES, *WORKBOOK_SUFFIXES):
                rows, beside = [test_in(row) for row in self._cells(path, sheet)], start
            else:
                rows, beside = listed(self.files.document(path)), path.parent
            if not rows:
                raise DataError("holds no test", place=path, remedy="Fill it, or take it out of the configuration.")
            yield from self._rows(rows, beside, (*within, path))

    def _cells(self, path: Path, sheet: str) -> list[dict[str, str]]:
        if path.suffix.lower() in DELIMITED_SUFFIXES:
            found = read_delimited(self.files.text(path), str(path))
        else:
            sheets = read_workbook(read_bytes(path), str(path))
            known = {str(number): one for number, one in enumerate(sheets.values(), 1)} | sheets
            if (sheet or "1") not in known:
                raise DataError(f"has no sheet {sheet or 1}", place=path, remedy=f"It has: {', '.join(sheets)}.")
            found = known[sheet or "1"]
        return [dict.fromkeys(found.columns, "") | row for row in found.rows]

    def _whole(self, row: Row, start: Path) -> Row:
        """With its variables and assertions, where those are in files of their own."""
        variables: Row = {}
        for given in listed(row.get("vars")):
            paths = self.files.matching(given, self._start_of(given, start)) if isinstance(given, str) else ()
            for one in map(self.files.document, paths) if paths else [given]:
                variables |= self._table(one, "vars")
        parts = {key: self._table(row.get(key), key) for key in ("options", "metadata")}
        row = {key: one for key, one in row.items() if one is not None} | parts
        row |= {"vars": variables, "assert": self._assertions(row.get("assert"))}
        row = with_texts(row, self.with_env)
        return {key: one if key == "vars" else with_texts(one, self._from_root) for key, one in row.items()}

    def _start_of(self, reference: str, start: Path) -> Path:
        is_beside = "*" in reference or (start / reference.removeprefix(FILE)).exists()
        return start if is_beside else self.files.folder

    def _assertions(self, given: Any) -> list[Any]:
        return [
            one | {"assert": self._assertions(one["assert"])} if isinstance(one, dict) and "assert" in one else one
            for one in self.files.entries(given)
        ]

    def _from_root(self, text: str) -> str:
        if not is_file(text):
            return text
        return FILE + self.files.project.relative(self.files.folder / text.removeprefix(FILE))

    def _expanded(self, row: Row, so_far: int) -> Iterator[Test]:
        as_lists = row["options"].get("disableVarExpansion")
        choices = {name: [value] if as_lists else self._choices(value) for name, value in row["vars"].items()}
        self._require_room(so_far + math.prod(map(len, choices.values())))
        for values in product(*choices.values()):
            test = Test(row | {"vars": {}})
            for name, value in zip(choices, values, strict=True):
                try:
                    test.row["vars"][name] = self._value(value)
                except (NotCarriedError, DataError) as error:
                    test.lost.append(f"the variable {name}: {getattr(error, 'cause', error)}")
            _fill_from_each_other(test)
            yield test

    def _choices(self, value: Any) -> list[Any]:
        """A list of texts, or a glob, gives a test for each. Any other list is one value."""
        if is_file(value) and not is_code(value):
            with suppress(NotCarriedError, DataError):  # It is said when the value is read.
                return [f"{FILE}{path}" for path in self.files.matching(value)]
        return value if isinstance(value, list) and value and isinstance(value[0], str) else [value]

    def _value(self, value: Any) -> Any:
        if not isinstance(value, str):
            for text in filter(is_file, texts_in(value)):
                raise NotCarriedError(f"{text} is within it, and a file is read only as a whole variable")
            return _as_in_javascript(value)
        if value.startswith("package:") or (is_file(value) and is_code(value)):
            raise NotCarriedError(f"the program {value} gives it, and an import runs none")
        if not is_file(value):
            return value.removesuffix("\n")
        path = self.files.matching(value)[0]
        kind = mimetypes.guess_type(path.name)[0] or ""
        if kind == "application/pdf":
            raise NotCarriedError(f"the text of {path.name} is not extracted")
        if kind.startswith(("image/", "audio/", "video/")):
            return f"data:{kind};base64," * kind.startswith("image/") + base64.b64encode(read_bytes(path)).decode()
        if path.suffix.lower() in YAML_SUFFIXES:
            return json.dumps(self.files.document(path), separators=(",", ":"), ensure_ascii=False)
        return self.files.text(path).strip()


def _as_in_javascript(value: Any) -> Any:
    """There, 2.0 is 2."""
    if isinstance(value, dict):
        return {key: _as_in_javascript(one) for key, one in value.items()}
    if isinstance(value, list):
        return [_as_in_javascript(one) for one in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def _laid_over(base: Row, own: Row) -> Row:
    merged = {key: base.get(key, {}) | own.get(key, {}) for key in ("vars", "options", "metadata")}
    return base | own | merged | {"assert": [*base.get("assert", ()), *own.get("assert", ())]}


def _fill_from_each_other(test: Test) -> None:
    """Braces that name no variable of the test are text."""
    variables = test.row["vars"]
    for _ in range(MAX_PASSES):
        before = dict(variables)
        for name, value in before.items():
            if isinstance(value, str) and ("{{" in value or "{%" in value):
                with suppress(NotRenderedError):
                    if (used := variables_in(value)) <= variables.keys() - {name}:
                        variables[name] = render(value, variables)
                    elif "env" in used and (lost := f"the variable {name} reads the environment") not in test.lost:
                        test.lost.append(lost)
        if variables == before:
            return
