"""promptfoo's tests: a list of them, a whole config with `tests` and `defaultTest`, or a table."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from casewright.dataset.exchange.dialects.dialect import Dialect, Row, Translation, as_list
from casewright.dataset.exchange.dialects.promptfoo.secrets import note_keys
from casewright.dataset.exchange.dialects.promptfoo.table import ASSERTION_COLUMN, test_in
from casewright.dataset.exchange.dialects.promptfoo.tests import hold, holding, take_out_keys, translate_test
from casewright.dataset.exchange.dialects.promptfoo.values import FILE, LostError, Values
from casewright.dataset.exchange.rows import USUAL_NAMES, find_column
from casewright.files.formats.documents import as_text

_WHOLE_PROJECT = "only `init --from` carries that over"
_READ = ("description", "vars", "assert", "threshold", "options", "assertScoringFunction")
_READ_OPTIONS = ("transform", "postprocess", "rubricPrompt", "factuality")
_READS_VARIABLES = re.compile(r'"language": ?"(?:python|javascript)"|variable `')


def _table(value: Any) -> Row:
    return value if isinstance(value, dict) else {}


def _layers(row: Row, document: Any) -> tuple[Any, Row]:
    is_test = row.keys() & {"vars", "assert", "$ref"} and not _is_table(row)
    return _table(document).get("defaultTest"), row if is_test else test_in(row)


def variables_of(row: Row, document: Any) -> Row:
    default, own = _layers(row, document)
    return _table(_table(default).get("vars")) | _table(own.get("vars"))


def likely_input(variables: Row) -> str | None:
    """One with a usual name, or else the longest that is not JSON."""
    named = (column for name in USUAL_NAMES["input"].split() if (column := find_column(name, list(variables))))
    texts = {name: as_text(value) for name, value in variables.items()}
    return next(named, None) or max(
        texts, key=lambda name: (texts[name][:1] not in "{[", len(texts[name])), default=None
    )


def translate(
    row: Row, document: Any, main: str | None = None, root: Path | None = None, file: str = ""
) -> Translation:
    """`main` is the variable that becomes the input, and `file` is the row's, from the project's `root`."""
    given, own = _layers(row, document)
    default, variables, lost = _table(given), variables_of(row, document), Translation({"checks": []})
    options = _table(default.get("options")) | _table(own.get("options"))
    values = Values(variables, root, root and (root / file).parent)
    for name, value in variables.items():
        with holding(lost, f"the variable {name}"):
            variables[name] = _variable(value, values, expands=not options.get("disableVarExpansion"))
    elsewhere = [given, own.get("vars"), default.get("vars"), own.get("$ref"), default.get("$ref")]
    for reference in (one for one in elsewhere if one and not isinstance(one, dict)):
        hold(lost, f"part of the test is in {as_text(reference)}, and {_WHOLE_PROJECT}")
    for key in (key for key in ("provider", "providerOutput") if own.get(key) or default.get(key)):
        hold(lost, f"its {key} was not carried over")
    inherited = [] if options.get("disableDefaultAsserts") else as_list(default.get("assert"))
    test = default | own | {"vars": variables, "options": options, "assert": [*inherited, *as_list(own.get("assert"))]}
    note_keys(test)
    found = translate_test(test, root, values.folder)
    main = main or likely_input(variables)
    is_read = _READS_VARIABLES.search(as_text([found.fields["checks"], found.fields["rubric"]]))
    found.input_from = main
    found.fields["input"] = as_text(variables[main]) if main and variables.get(main) is not None else None
    found.fields["vars"] = {name: value for name, value in variables.items() if is_read or name != main}
    found.fields["checks"] += lost.fields["checks"]
    found.left_behind += lost.left_behind
    if re.search(r'"provider": ?["{]', as_text(test["assert"])):
        found.leave("an assertion's own grader")
    found.leave_all_but(options, *_READ_OPTIONS, "disableVarExpansion", "disableDefaultAsserts", path="options.")
    found.leave_all_but(default, *_READ, path="defaultTest.")
    found.leave_all_but(own, *_READ)
    take_out_keys(found)
    return found


def _variable(value: Any, values: Values, *, expands: bool) -> Any:
    if isinstance(value, list) and expands and value and isinstance(value[0], str):
        raise LostError(f"it makes a test for each of its values, and {_WHOLE_PROJECT}")
    if isinstance(value, str) and value.startswith((FILE, "package:")):
        return content if isinstance(content := values.of(value), str) else as_text(content)
    if isinstance(value, dict | list) and f'"{FILE}' in as_text(value):
        raise LostError(f"it names files, and {_WHOLE_PROJECT}")
    return values.rendered(value) if isinstance(value, str) and "{{" in value else value


def _is_table(columns: Iterable[str]) -> bool:
    return any(name.strip().lower().startswith(ASSERTION_COLUMN) for name in columns)


def _recognises(row: Row, document: Any) -> bool:
    is_config = (
        isinstance(document, dict) and "tests" in document and ("prompts" in document or "providers" in document)
    )
    return _is_table(row) or ("vars" in row and "input" not in row and ("assert" in row or is_config))


PROMPTFOO = Dialect(_recognises, translate, _is_table, beside=("description", "defaultTest"), with_input=translate)
