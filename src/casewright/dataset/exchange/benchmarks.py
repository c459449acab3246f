"""Guessing and reading the shapes that benchmarks are published in: options, worked solutions and turns."""

import re
from collections.abc import Iterator, Sequence
from string import ascii_lowercase
from typing import Any

from casewright.base.errors import DataError, UsageError
from casewright.base.text import one_line
from casewright.checks.extractors import numbers_in
from casewright.dataset.exchange.multiple_choice import (
    CHOOSE_ALL,
    CHOOSE_ONE,
    KEYS,
    Options,
    options_in,
    posed,
    require_right_options,
    right_options,
    structure_in,
)
from casewright.dataset.exchange.rows import find_column, plain_name, unused_columns
from casewright.dataset.store.manifest import ColumnMapping
from casewright.files.formats.documents import as_text

Row = dict[str, Any]

FINALS = {"hashes": "what follows ####", "boxed": "what is in the last \\boxed{}"}
ORDERS = ("file", "shuffled")
SHORT_PASSAGE = 40
"""A longer one that the question already quotes is not repeated."""
# These mean a field only where no usual name does.
_MORE_NAMES = {
    "input": "problem ctx stem goal sentence",
    "expected": "answerkey correctanswer correctanswers correctoption correct answerindex answeridx answers cop",
    "choices": "choices options endings mc1targets mc2targets targetscores",
    "class": "subject activitylabel type",
    "id": "questionid",
    "passage": "passage article context paragraph story",
}
_OPTION_COLUMN = re.compile(r"(|op|opt|option|choice|answer|ending|sol)([a-z]|\d\d?)")
_WRONG_COLUMN = re.compile(r"(?:incorrectanswer|wronganswer|distractor)\d")
_AFTER_HASHES = re.compile(r"(?<!#)####(?!#)[ \t]*([^\s#][^\n#]*)\Z")
_BARE_BOX = re.compile(r"\\boxed\s+(\w+)")


def final_answer(solution: str, final: str) -> str | None:
    if final == "hashes":
        return found[1] if (found := _AFTER_HASHES.search(solution.rstrip())) else None
    from casewright.checks.answers.statements import statements  # Its patterns take long to compile.

    found_in = statements(_BARE_BOX.sub(r"\\boxed{\1}", solution)) if "box" in solution else []
    boxes = {one.position: one.text.strip() for one in found_in if one.is_boxed}
    return boxes[max(boxes)] if boxes else None


def _cell(row: Row, column: str | None) -> Any:
    value = row[column] if column in row else row.get(find_column(column, list(row)) or "") if column else None
    return None if value in ("", []) else value


def _options(row: Row, mapping: ColumnMapping) -> Options | None:
    return options_in([_cell(row, one) for one in mapping.choices]) if mapping.choices else None


def _keyed(rows: Sequence[Row], mapping: ColumnMapping) -> list[tuple[Options, Any]]:
    """The options and the key of each row that has both."""
    found = ((options, _key_cell(row, options, mapping)) for row in rows if (options := _options(row, mapping)))
    return [(options, cell) for options, cell in found if cell is not None]


def _key_cell(row: Row, options: Options, mapping: ColumnMapping) -> Any:
    return list(options.marks) or _cell(row, mapping.expected)


def _turns(cell: Any) -> list[str]:
    turns = structure_in(cell)
    return turns if isinstance(turns, list) and all(isinstance(one, str) for one in turns) else []


def _passage(row: Row, column: str) -> str:
    """A text, or a list of its paragraphs."""
    cell = _cell(row, column)
    return "" if cell is None else "\n\n".join(_turns(cell) or [as_text(cell)]).strip()


def _named(names: str, columns: Sequence[str]) -> str | None:
    return next(filter(None, (find_column(name, columns) for name in names.split())), None)


def _most(found: Sequence[object]) -> bool:
    return sum(map(bool, found)) * 2 > len(found)


def guess_shape(rows: Sequence[Row], columns: Sequence[str], mapping: ColumnMapping) -> ColumnMapping:
    """Fill in what the mapping leaves open. A key that can be read in two ways stays open."""
    turns = find_column("turns", columns)
    is_asked = mapping.input is None or find_column(mapping.input, columns) == turns
    if turns and mapping.turns is None and is_asked and _most([_turns(row.get(turns)) for row in rows]):
        mapping = mapping.replace(turns=turns)
    if mapping.input is None:
        is_toss_up = _named("question query prompt text", columns)
        mapping = mapping.replace(
            input=mapping.turns or (None if is_toss_up else _named(_MORE_NAMES["input"], columns))
        )
    if mapping.choices is None:
        mapping = _with_options(rows, columns, mapping)
    elif mapping.choices and mapping.expected is None:
        mapping = mapping.replace(expected=_named(_MORE_NAMES["expected"], columns))
    if mapping.choices:
        return _with_key(rows, mapping)
    return mapping if mapping.turns else _with_final(rows, columns, mapping)


def with_benchmark_names(
    rows: Sequence[Row], columns: Sequence[str], mapping: ColumnMapping, given: ColumnMapping
) -> ColumnMapping:
    """In a benchmark, `subject` is a class, and a `label` that is the key is none."""
    is_benchmark = mapping.choices or mapping.turns or mapping.final or (mapping.check == "math" and not given.check)
    free = unused_columns(mapping, columns)
    passage = _named(_MORE_NAMES["passage"], free) if mapping.passage is None else None
    if passage and (is_benchmark or plain_name(mapping.input or "") == "question"):
        mapping = mapping.replace(passage=passage if any(_passage(row, passage) for row in rows) else None)
    if not is_benchmark:
        return mapping
    if given.class_ is None and mapping.class_ in (None, mapping.expected):
        mapping = mapping.replace(class_=_named(_MORE_NAMES["class"], free))
    column = _named(_MORE_NAMES["id"], free)
    if mapping.id is None and column and len({as_text(row.get(column)) for row in rows}) == len(rows):
        mapping = mapping.replace(id=column)
    return mapping


def _option_columns(columns: Sequence[str]) -> tuple[str, ...]:
    """A run such as A, B, C or option_1, option_2."""
    runs: dict[str, dict[str, str]] = {}
    for column in columns:
        if found := _OPTION_COLUMN.fullmatch(plain_name(column)):
            runs.setdefault(found[1], {})[found[2]] = column
    for run in runs.values():
        for names in (ascii_lowercase, range(27), range(1, 27)):
            wanted = [str(name) for name in names[: len(run)]]
            if len(run) > 1 and run.keys() == set(wanted):
                return tuple(run[name] for name in wanted)
    return ()


def _with_options(rows: Sequence[Row], columns: Sequence[str], mapping: ColumnMapping) -> ColumnMapping:
    free = unused_columns(mapping, columns)
    key = _named(_MORE_NAMES["expected"], free) if mapping.expected is None else mapping.expected
    for column in filter(None, [*(find_column(name, free) for name in _MORE_NAMES["choices"].split()), mapping.input]):
        cells = (structure_in(_cell(row, column)) for row in rows)
        found = [
            options_in([cell]) if column != mapping.input or (isinstance(cell, dict) and "stem" in cell) else None
            for cell in cells
            if cell is not None
        ]
        if _most([one and one.texts[1:] for one in found]):
            is_marked = any(one and one.marks for one in found)
            return mapping.replace(choices=(column,), expected=mapping.expected if is_marked else key)
    wrong = [one for one in free if _WRONG_COLUMN.fullmatch(plain_name(one))]
    if key and wrong:
        return mapping.replace(choices=(key, *wrong), expected=key, key=mapping.key or "text")
    in_columns = mapping.replace(choices=_option_columns(free), expected=key)
    if any(right_options(*one, name) for one in _keyed(rows, in_columns) for name in KEYS):
        return in_columns
    return mapping


def likely_keys(rows: Sequence[Row], mapping: ColumnMapping) -> list[str]:
    """The ways to read the key that fit the most rows. Ways that give the same answers count as one."""
    keyed = _keyed(rows, mapping)
    if not keyed or any(options.marks for options, _ in keyed):
        return ["marks"] * bool(keyed)
    answers = {key: [right_options(options, cell, key) for options, cell in keyed] for key in KEYS}
    misfits = {key: found.count(None) for key, found in answers.items()}
    if not misfits["letter"] and all(options.labels for options, _ in keyed):
        return ["letter"]
    best = [key for key in KEYS if misfits[key] == min(misfits.values())]
    return [key for at, key in enumerate(best) if answers[key] not in (answers[one] for one in best[:at])]


def _with_key(rows: Sequence[Row], mapping: ColumnMapping) -> ColumnMapping:
    if not mapping.key and len(keys := likely_keys(rows, mapping)) == 1:
        mapping = mapping.replace(key=keys[0])
    keyed = _keyed(rows, mapping)
    if mapping.check is None and keyed and not (mapping.checks or mapping.rubric):
        mapping = mapping.replace(check="equals")
    if not mapping.key or mapping.key not in KEYS:
        return mapping
    answers = [right_options(options, cell, mapping.key) or [] for options, cell in keyed]
    # Such files list the right answer first, and a target that always says A would pass.
    is_sorted = mapping.key == "marks" or mapping.expected in (mapping.choices or ())
    if mapping.order is None and is_sorted and all(0 in one for one in answers):
        mapping = mapping.replace(order="shuffled")
    return mapping.replace(several=any(one[1:] for one in answers) or None)


def _with_final(rows: Sequence[Row], columns: Sequence[str], mapping: ColumnMapping) -> ColumnMapping:
    def finals(column: str | None, final: str) -> list[str | None]:
        return [final_answer(as_text(cell), final) for row in rows if (cell := _cell(row, column)) is not None]

    solution = find_column("solution", columns)
    column = solution if mapping.expected is None else mapping.expected
    if mapping.final is None and (final := next((one for one in FINALS if _most(finals(column, one))), None)):
        mapping = mapping.replace(final=final)
    if mapping.expected is None:
        mapping = mapping.replace(expected=column if mapping.final else find_column("bestanswer", columns))
    if mapping.check is not None or mapping.checks or mapping.rubric or not mapping.expected:
        return mapping
    if mapping.final == "hashes":
        are_numbers = all(len(numbers_in(one)) == 1 for one in finals(column, "hashes") if one)
        are_plain = not any(re.search(r"[A-Za-z\\]", one or "") for one in finals(column, "hashes"))
        return mapping.replace(check="number") if are_numbers and are_plain else mapping
    return mapping.replace(check="math") if mapping.final or _most(finals(solution, "boxed")) else mapping


def require_shape(rows: Sequence[Row], mapping: ColumnMapping, file: str) -> None:
    """Refuse a flag that cannot apply, and a key that could be misread without a sign of it."""
    for flag, known in (("key", KEYS), ("final", FINALS), ("order", ORDERS)):
        if (value := getattr(mapping, flag)) and value not in known:
            raise UsageError(f"--{flag} cannot be {value!r}", remedy=f"Use one of: {', '.join(known)}.")
    if mapping.choices is None and (mapping.key or mapping.order or mapping.instruction):
        raise UsageError("has no options that were recognised", place=file, remedy="Name them with --choices COL,….")
    if mapping.choices and not mapping.key and (keys := likely_keys(rows, mapping)):
        cause = f"cannot tell whether {mapping.expected!r} holds {' or '.join(KEYS[key] for key in keys)}"
        raise UsageError(cause, place=file, remedy=f"Say which with {' or '.join(f'--key {key}' for key in keys)}.")


def shaped(fields: Row, row: Row, mapping: ColumnMapping) -> Row:
    """The fields of a row, once its passage, its options, its worked solution or its turns have been read."""
    fields = _with_answer(fields, row, mapping)
    if not (mapping.passage and (passage := _passage(row, mapping.passage)) and (asked := fields.get("input"))):
        return fields
    question, *media = asked if isinstance(asked, list) else [asked]
    if not isinstance(question, str):
        raise DataError("has a passage, but its input is not text", remedy="Leave the passage out with --passage ''.")
    text = question if passage in question and len(passage) > SHORT_PASSAGE else f"{passage}\n\n{question}"
    return fields | {"input": [text, *media] if media else text}


def _with_answer(fields: Row, row: Row, mapping: ColumnMapping) -> Row:
    if mapping.turns:
        fields = _as_turns(fields, row, mapping)
    elif mapping.turns == "":
        fields = {"turns": None} | fields  # Those of an earlier import go.
    if mapping.choices and fields.get("input"):
        return _as_question(fields, row, mapping)
    if mapping.final and (solution := fields.get("expected")):
        if not (answer := final_answer(solution, mapping.final)):
            cause = f"the expected answer is {FINALS[mapping.final]}, and {one_line(solution, 60)!r} has none"
            raise DataError(cause, remedy="Correct the row, or keep the whole cell with --final ''.")
        return fields | {"expected": answer, "notes": fields.get("notes") or solution}
    return fields


def _as_turns(fields: Row, row: Row, mapping: ColumnMapping) -> Row:
    cell = _cell(row, mapping.turns)
    turns = _turns(cell)
    if cell is not None and not turns:
        raise DataError(f"{mapping.turns!r} is not a list of texts", remedy="Correct the row, or pass --turns ''.")
    references = _turns(_cell(row, mapping.expected))
    if mapping.input == mapping.turns:
        fields, turns = fields | {"input": turns[0] if turns else None}, turns[1:]
    if references and len(references) <= len(turns) + 1:  # One for each answer, and the last answer is graded.
        *earlier, last = references + [""] * (len(turns) + 1 - len(references))
        notes = "\n".join(f"Reference for answer {number}: {one}" for number, one in enumerate(earlier, 1) if one)
        fields = fields | {"expected": last or None, "notes": "\n".join(filter(None, [fields.get("notes"), notes]))}
    return fields | {"turns": [{"user": one} for one in turns]}


def _as_question(fields: Row, row: Row, mapping: ColumnMapping) -> Row:
    if not (options := _options(row, mapping)):
        remedy = "Give them as a list, or name a column for each with --choices. With --choices '' none are read."
        raise DataError(f"has no options in {', '.join(mapping.choices or ())}", remedy=remedy)
    asked, cell = structure_in(_cell(row, mapping.input)), _key_cell(row, options, mapping)
    asked = asked["stem"] if isinstance(asked, dict) and "stem" in asked else fields["input"]
    question, *media = asked if isinstance(asked, list) else [asked]
    if not isinstance(question, str):
        raise DataError("has options, but its input is not text", remedy="Name a column of text with --input.")
    right = [] if cell is None else require_right_options(options, cell, mapping.key or "letter")
    text, letters = posed(question, options.texts, right, shuffle=mapping.order == "shuffled")
    usual = CHOOSE_ALL if mapping.several and mapping.check != "one_of" else CHOOSE_ONE
    text = "\n\n".join(filter(None, [text, usual if mapping.instruction is None else mapping.instruction]))
    return fields | {"input": [text, *media] if media else text, "expected": letters or None}


def extractor_for(mapping: ColumnMapping) -> str | None:
    """What a check that is named by its type alone takes out of a reply."""
    if mapping.choices and mapping.check in ("equals", "contains", "one_of"):
        return "choice"
    return "number" if mapping.final and mapping.check == "number" else None


def shape_in_words(mapping: ColumnMapping) -> Iterator[str]:
    """How the rows are read, each with the flag that changes it."""
    if mapping.passage:
        yield f"The text in {mapping.passage} goes before each question (--passage '' leaves it out)."
    if mapping.choices:
        yield f"The options are in {', '.join(mapping.choices)} (--choices), and are added to each question."
        if mapping.key:
            yield f"The key is {KEYS[mapping.key]} (--key), and the expected answer is its letter."
        if mapping.several and mapping.check != "one_of":
            yield "Some questions have several right options, and a reply must give all (--check one_of takes any one)."
        if mapping.order == "shuffled":
            yield "The options are shuffled, in the same way at every import (--order file keeps their order)."
    elif mapping.final:
        yield f"The expected answer is {FINALS[mapping.final]} in {mapping.expected} (--final '' keeps the whole cell)."
    if mapping.turns:
        yield f"Each text in {mapping.turns} is one turn of the user's (--turns)."
