"""A skill's own files of cases: expectations, runtime cases and trigger queries."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from casewright.base.errors import DataError, UsageError
from casewright.base.omissions import REMARKS, Unread, name_omissions, refuse_slips, slips_among, unread_keys
from casewright.base.text import one_line, slug
from casewright.dataset.case import Case
from casewright.dataset.content import standalone_case
from casewright.dataset.exchange.dialects.dialect import Row, as_list
from casewright.dataset.exchange.dialects.skills import YES, translate_eval, translate_query
from casewright.dataset.exchange.rows import id_from_cell
from casewright.files.formats.documents import as_text, digest, read_document, texts_in
from casewright.files.project import stays_inside
from casewright.files.storage.files import read_text
from casewright.skills.skill import Skill
from casewright.skills.wording import without_code

EVALS, QUERIES, EXPECTATIONS = "evals/evals.json", "evals/eval_queries.json", "evals/expectations.md"
QUERY_FILES = ("eval_queries.json", "triggering.json", "trigger-eval.json", "trigger_eval.json", "queries.json")
SIDES = {"should-trigger.yaml": True, "should-not-trigger.yaml": False}
RUNTIME_KEYS = ("outputs", "fixtures", "files", "judge", "timeout")
FILE_KEYS = ("skill_name", "skill", "version", *REMARKS)
SHORTEST_CLAIM = 12
RENAME_IT = "Correct the key, or remove it."
DEFAULT_TIMEOUT = 300
BINARY_SUFFIXES = (".pdf", ".png", ".jpg", ".jpeg", ".gif", ".zip", ".docx", ".xlsx", ".pptx")
_CLAIM = re.compile(r"^ *(?:[-*+]|\d+[.)])\s+(.+(?:\n +(?![-*+]\s|\d+[.)]\s)\S.*)*)", re.MULTILINE)


def _folders(skill: Skill) -> Iterator[Path]:
    """Where people keep a skill's cases: in it, or in an `evals` folder of its repository."""
    yield from (skill.folder / "evals", skill.folder / "tests/evals")
    for parent in skill.folder.parents[:2]:
        yield from (parent / "evals" / skill.folder.name, *sorted(parent.glob(f"*/evals/{skill.folder.name}")))


def expectations(skill: Skill) -> list[tuple[int, str]]:
    """Each claim with its line. A Chinese character counts double, since it says more."""
    path = skill.folder / EXPECTATIONS
    text = without_code(read_text(path)) if path.is_file() else ""
    claims = ((text.count("\n", 0, found.start(1)) + 1, one_line(found[1])) for found in _CLAIM.finditer(text))
    return [(line, claim) for line, claim in claims if len(claim.encode("gb18030", "replace")) >= SHORTEST_CLAIM]


@dataclass
class Eval:
    """One runtime case. If it has `problems`, it cannot be run."""

    row: Row
    label: str
    line: int
    case: Case | None = None
    fixtures: dict[str, Path] = field(default_factory=dict)
    """By their paths in the trial's folder."""
    files_as_outputs: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    left_out: list[Unread] = field(default_factory=list)
    is_confined: bool = False

    @property
    def timeout(self) -> float:
        given = self.row.get("timeout")
        return given if isinstance(given, int | float) and given > 0 else DEFAULT_TIMEOUT


def evals_file(skill: Skill) -> Path | None:
    if found := next((folder / "evals.json" for folder in _folders(skill) if (folder / "evals.json").is_file()), None):
        return found
    shared = (parent / EVALS for parent in skill.folder.parents[:2] if (parent / EVALS).is_file())
    return next(
        (path for path in shared if re.search(rf'"skill_name":\s*"{re.escape(skill.name)}"', read_text(path))), None
    )


def read_evals(skill: Skill, path: Path) -> list[Eval]:
    document, text = read_document(path), read_text(path)
    rows = document.get("evals") if isinstance(document, dict) else document
    if not (isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
        raise DataError("holds no list of cases", place=path, remedy='Write it as {"evals": [{"id", "prompt"}]}.')
    lines = [text.count("\n", 0, found.start()) + 1 for found in re.finditer(r'(?<!\\)"prompt"\s*:', text)]
    evals: dict[str, Eval] = {}
    confined = _asks_for_sandbox(document, path)
    for number, row in enumerate(rows, 1):
        label = as_text(row.get("name") or row.get("id", number))
        one = Eval(row, label, lines[number - 1] if len(lines) == len(rows) else 1, is_confined=bool(confined))
        one.problems += todos(row)[:1]
        one.problems += ["has the id of an earlier case"] * (label in evals)
        try:
            _read_eval(skill, one, path.parent)
        except (DataError, ValueError) as error:
            one.problems.append(one_line(getattr(error, "cause", str(error))))
        one.problems += [slip.fault for slip in slips_among(one.left_out)]
        evals[label if label not in evals else f"{label} {number}"] = one
    left_out = ((f"case {one.label}", one.left_out) for one in evals.values())
    whole = unread_keys(document, ("evals", *FILE_KEYS, *["sandbox"] * (confined is not None)))
    refuse_slips(path, [("", (Unread.key(one.what, ["sandbox"]) for one in whole))], RENAME_IT)
    name_omissions(path, whole, left_out)
    return list(evals.values())


def _asks_for_sandbox(document: object, path: Path) -> bool | None:
    """A skill may be a stranger's, so its file can ask for a sandbox but never loosen one."""
    if isinstance(asked := document.get("sandbox") if isinstance(document, dict) else None, dict):
        remedy = "Give the target a `sandbox` table in casewright.toml to loosen it."
        raise DataError("sandbox: should be true or false", place=path, remedy=remedy)
    return asked if isinstance(asked, bool) else None


def is_confined(skill: Skill) -> bool:
    path = evals_file(skill)
    return path is not None and bool(_asks_for_sandbox(read_document(path), path))


def new_evals(skill: Skill, rows: list[Row]) -> dict[str, Any]:
    return {"skill_name": skill.name, "evals": rows}


def evals_of(skill: Skill) -> list[Eval]:
    return read_evals(skill, path) if (path := evals_file(skill)) else []


def todos(row: Row) -> list[str]:
    """What is left to fill in, each as a fault."""
    found = (re.match(r"\s*TODO\b:?(.*)", text, re.DOTALL) for text in texts_in(row))
    return [f"has a TODO: {one_line(todo[1], 60)}" for todo in found if todo]


def _read_eval(skill: Skill, one: Eval, beside: Path) -> None:
    translated = translate_eval(one.row, also_read=(*RUNTIME_KEYS, *REMARKS))
    row, fields, one.left_out = one.row, translated.fields, translated.left_behind
    outputs = [item if isinstance(item, dict) else {"path": item} for item in as_list(row.get("outputs"))]
    for key in ("fixtures", "files"):
        for name in map(as_text, as_list(row.get(key))):
            if found := _own_file(name, skill.folder, beside):
                # A prompt may name an input by its path or by its name alone.
                one.fixtures |= dict.fromkeys([Path(name).name, *([name] if key == "files" else [])], found)
            elif key == "files":
                one.files_as_outputs.append(name)
            else:
                raise ValueError(f"the fixture {name} is missing")
    for output in (*outputs, *({"path": name} for name in one.files_as_outputs)):
        one.left_out += unread_keys(output, ("path", "contains", *REMARKS), "outputs.")
        if output.get("contains") and as_text(output.get("path")).lower().endswith(BINARY_SUFFIXES):
            raise ValueError(f"looks for text in {output['path']}, which is not a text file")
        fields["checks"].append(
            {"type": "inspect", "path": output.get("path"), "contains": as_list(output.get("contains"))}
        )
    if "judge" in row:
        for word in as_list(row["judge"]):
            if as_text(word).startswith("{skill}/") and not _own_file(word.removeprefix("{skill}/"), skill.folder):
                raise ValueError(f"the judge's script {word} is missing")
        fields["checks"].append({"type": "inspect", "name": "judge", "command": row["judge"]})
    del fields["id"]
    one.case = standalone_case(id_from_cell(one.label), fields, "the case")


def _own_file(name: str, *folders: Path) -> Path | None:
    stays_inside(name)
    for folder in folders:
        if (path := folder / name).is_file():
            if not path.resolve().is_relative_to(folder.resolve()):
                raise ValueError(f"{name} is a link that leaves its folder")
            return path
    return None


def query_files(skill: Skill) -> list[Path]:
    if sides := [path for name in SIDES if (path := skill.folder / "evals/trigger" / name).is_file()]:
        return sides
    return [folder / name for folder in _folders(skill) for name in QUERY_FILES if (folder / name).is_file()][:1]


def read_queries(paths: list[Path]) -> list[Case]:
    """Each is a case that expects YES or NO. A repeated query counts once."""
    cases: dict[str, Case] = {}
    for path in paths:
        left_out = []
        for number, row in enumerate(_query_rows(path), 1):
            place = f"{path}, query {number}"
            try:
                translated = translate_query(row, also_read=("source", *REMARKS))
            except DataError as error:
                raise DataError(error.cause, place=place, remedy=error.remedy) from None
            left_out.append((f"query {number}", translated.left_behind))
            fields = translated.fields
            text = one_line(as_text(fields["input"])).casefold()
            case = standalone_case(f"{slug(text, 36) or 'query'}-{digest(text)[:6]}", fields, place)
            if cases.setdefault(text, case).expected != case.expected:
                raise DataError("is given as both a trigger and not one", place=place, remedy="Keep one of the two.")
        refuse_slips(path, ((where, slips_among(found)) for where, found in left_out), RENAME_IT)
        name_omissions(path, records=left_out)
    return list(cases.values())


def _query_rows(path: Path) -> list[Row]:
    document = read_document(path)
    lists = [one for one in (document.values() if isinstance(document, dict) else [document]) if isinstance(one, list)]
    if len(lists) != 1 or not lists[0]:
        remedy = 'Write it as [{"query": "…", "should_trigger": true}].'
        raise DataError("holds no list of queries", place=path, remedy=remedy)
    if isinstance(document, dict):
        name_omissions(path, unread_keys({key: one for key, one in document.items() if one is not lists[0]}, FILE_KEYS))
    rows = [row if isinstance(row, dict) else {"prompt": row} for row in lists[0]]
    if (side := SIDES.get(path.name)) is None:
        return rows
    if any(row.get("expected", own := "trigger" if side else "no-trigger") != own for row in rows):
        raise DataError("has an `expected` that contradicts its name", place=path, remedy="Move that query.")
    others = ({key: value for key, value in row.items() if key not in ("prompt", "expected")} for row in rows)
    return [rest | {"query": row.get("prompt"), "should_trigger": side} for row, rest in zip(rows, others, strict=True)]


def queries_of(skill: Skill) -> list[Case]:
    return read_queries(query_files(skill))


def require_queries(skill: Skill, given: Path | None = None) -> list[Case]:
    if paths := [given] if given else query_files(skill):
        return read_queries(paths)
    remedy = f"Name a file of them, or draft {QUERIES} with `casewright skill history`."
    raise UsageError("has no trigger queries", place=skill.folder, remedy=remedy)


def positives(cases: list[Case]) -> list[Case]:
    return [case for case in cases if case.expected == YES]
