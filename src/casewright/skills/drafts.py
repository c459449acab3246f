"""Drafted cases and queries, and accepting or dropping them. A case that is already there is never altered."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from casewright.base.errors import DataError, UsageError, choices
from casewright.base.text import one_line
from casewright.conversations.inputs import text_of
from casewright.dataset.exchange.dialects.dialect import Row
from casewright.files import git
from casewright.files.formats.documents import as_text, digest, pretty, read_document
from casewright.files.storage.files import read_bytes, rewrite, write_atomic
from casewright.skills import case_sets, wording
from casewright.skills.lint import capabilities
from casewright.skills.skill import FILE, Skill

_FILE_NAME = re.compile(
    r"(?<![\w/.:-])([\w-]*\.(?:md|txt|csv|json|html|pdf|png|svg|xlsx|docx|ya?ml|py))(?![\w-])", re.ASCII
)
_NEGATED = re.compile(r"(?i)\b(not|never|don't|without|не|никогда|без)\b|不|勿")
_SAYING = re.compile(
    r"(?i)\b(says?|prints?|repl(y|ies)|answers?|contains?|includes?|mentions?|ends?|starts?)\b|отве|содерж|回复|包含"
)

REVIEWED = "evals/reviewed.json"
"""The keys of what has been settled. They are hashes, so a dropped prompt is written nowhere."""


def draft_cases(skill: Skill, since: str | None = None) -> list[Row]:
    """Whatever the source does not make checkable is left as TODO."""
    claims = [claim for _, claim in case_sets.expectations(skill)]
    promised = [promise.text for promise in wording.promises(skill.description)]
    groups: dict[tuple[str, str], list[Row]] = {
        ("exp", "expectation"): [{"prompt": claim, "claim": claim, **_checkable(claim)} for claim in claims],
        ("pro", "promise"): [
            {"prompt": f"TODO: a request that should lead to `{one}`", **_checkable(one)} for one in promised
        ],
        ("imp", "improvement"): [
            {"prompt": f"TODO: a request for the part that {one}"} for one in _gained(skill, since)
        ],
        ("proc", "procedure"): list(_procedure(skill)),
    }
    unknown: Row = {"prompt": "", "expected_output": "TODO: what a good result is", "assertions": []}
    return [
        {"id": f"{skill.name}-{short}-{number:02}", **unknown, **row, "source": source, "needs_review": True}
        for (short, source), rows in groups.items()
        for number, row in enumerate(rows, 1)
    ]


def _checkable(text: str) -> Row:
    """Words that it quotes as something to say, and a file that it says is made."""
    if _NEGATED.search(text):
        return {}
    literals = wording.quoted_phrases(text) if _SAYING.search(text) else []
    made = (
        name
        for promise in wording.promises(text)[:1]
        for name in _FILE_NAME.findall(text[text.find(promise.text[:8]) :])
    )
    outputs = [f"TODO{name}" if name[0] == "." else name for name in made][:1]
    return {"assertions": [f"re:{re.escape(one)}" for one in literals]} | ({"outputs": outputs} if outputs else {})


def _procedure(skill: Skill) -> Iterator[Row]:
    if steps := wording.procedure(skill.body):
        order = []
        for number, (_, text) in enumerate(steps, 1):
            hints = ", ".join(re.findall(r"`([^`]+)`", text)[:2])
            order.append(f"TODO: step {number} - {one_line(text, 60)}" + (hints and f" (hint: {hints})"))
        yield {"prompt": "TODO: a request that takes every step", "process": [{"id": "steps-in-order", "order": order}]}


def _gained(skill: Skill, since: str | None) -> list[str]:
    """A capability counts by what it is, not by where: moving a line owes nobody a case."""
    if since is None:
        return []
    if Path(since).is_dir():
        copies = (Path(since, skill.folder.name, FILE), Path(since, FILE))
        earlier = next((capabilities.texts_of(Skill(file)) for file in copies if file.is_file()), {})
    else:
        earlier = {
            name: data.decode("utf-8-sig", "replace") for name, data in git.files_at(skill.folder, since).items()
        }
    had = {one.message for one in capabilities.capabilities(earlier)}
    now = capabilities.capabilities(capabilities.texts_of(skill)) if FILE in earlier else []
    return [one.message for one in now if one.message not in had]


def write_new(path: Path, existing: Path | None, document: object, rows: Sequence[Row]) -> Path:
    if existing:
        remedy = "`casewright skill review` adds to it. Or copy what you want from the draft, which --json prints."
        raise UsageError("already exists, and is never overwritten", place=existing, remedy=remedy)
    if not rows:
        remedy = f"Write what you expect of it in {case_sets.EXPECTATIONS}."
        raise UsageError("there is nothing to write", remedy=remedy)
    write_atomic(path, pretty(document, indent=2))
    return path


@dataclass(frozen=True)
class Suggestion:
    skill: Skill
    kind: Literal["draft", "query"]
    key: str
    row: Row

    @property
    def text(self) -> str:
        return as_text(self.row["query" if self.kind == "query" else "prompt"])

    @property
    def label(self) -> str:
        if self.kind == "draft":
            return as_text(self.row["source"])
        return "should" if self.row["should_trigger"] else "should not"

    @property
    def fields(self) -> dict[str, str]:
        """What can be edited, as text. A list has an item on each line."""
        if self.kind == "query":
            return {"query": self.text, "trigger": "yes" if self.row["should_trigger"] else "no"}
        lists = {name: self.row.get(name, []) for name in ("expectations", "assertions", "outputs")}
        if "process" in self.row:
            lists["order"] = self.row["process"][0]["order"]
        return {"prompt": self.text} | {name: "\n".join(items) for name, items in lists.items()}

    def edited(self, edits: Mapping[str, str]) -> "Suggestion":
        """As it would be stored."""
        for name in edits.keys() - self.fields.keys():
            raise UsageError(f"a {self.kind} has no field {name!r}", remedy=choices(name, self.fields))
        fields = self.fields | {name: text.strip() for name, text in edits.items()}
        if self.kind == "query":
            if fields["trigger"] not in ("yes", "no"):
                raise UsageError(f"trigger cannot be {fields['trigger']!r}", remedy="Write yes or no.")
            should = fields["trigger"] == "yes"
            kept = self.row if should == self.row["should_trigger"] else {}
            return replace(self, row=kept | {"query": fields["query"], "should_trigger": should})
        row: Row = {name: self.row[name] for name in ("id", "claim", "source") if name in self.row}
        row["prompt"] = fields.pop("prompt")
        row |= {name: items for name, text in fields.items() if (items := list(filter(str.strip, text.split("\n"))))}
        if "order" in row:
            row["process"] = [{"id": "steps-in-order", "order": row.pop("order")}]
        return replace(self, row=row)

    @property
    def lacks(self) -> str | None:
        """Why it cannot be accepted as it is."""
        if not self.text:
            return "is empty"
        if self.kind == "query":
            return None
        if todos := case_sets.todos(self.row):
            return todos[0]
        return None if self.row.keys() & {"expectations", "assertions", "outputs", "process"} else "checks nothing"

    @property
    def unchecked(self) -> str | None:
        """A draft's checks hold only a claim's quoted words and its file. The rest needs the judge."""
        if "claim" not in self.row or self.row.get("expectations"):
            return None
        checks = ", ".join([*self.row.get("assertions", ()), *self.row.get("outputs", ())])
        return (
            f"{self.row['id']} checks only {checks}, and nothing else of “{self.row['claim']}”. "
            "To have the rest judged, write it under expectations."
        )


def suggestions(skill: Skill, mined: Sequence[Row] = (), since: str | None = None) -> list[Suggestion]:
    """Those that are neither settled nor in the skill's case sets."""
    held = {("draft", as_text(one.row.get("prompt"))) for one in case_sets.evals_of(skill)}
    held |= {("query", text_of(case.input)) for case in case_sets.queries_of(skill)}
    found = [Suggestion(skill, "draft", digest(row["prompt"])[:8], row) for row in draft_cases(skill, since)]
    found += [Suggestion(skill, "query", digest([row["query"]])[:8], row) for row in mined]
    settled = _reviewed(skill)
    distinct = {one.key: one for one in found}.values()
    return [one for one in distinct if one.key not in settled and (one.kind, one.text) not in held]


def _reviewed(skill: Skill) -> list[str]:
    keys = read_document(path) if (path := skill.folder / REVIEWED).exists() else []
    if not isinstance(keys, list):
        raise DataError("holds no list of keys", place=path, remedy="Delete it, and dropped drafts are offered again.")
    return keys


def settle(accepted: Sequence[Suggestion], dropped: Sequence[Suggestion] = ()) -> Callable[[], None]:
    """`accepted` have been through `edited`. Returns what undoes it."""
    documents: dict[Path, Any] = {}
    for one in accepted:
        if one.lacks:
            raise UsageError(f"{one.key} {one.lacks}", remedy="Edit it as you accept it.")
        _add(one, documents)
    for one in (*accepted, *dropped):
        documents.setdefault(one.skill.folder / REVIEWED, _reviewed(one.skill)).append(one.key)
    before = {path: path.read_bytes() if path.exists() else None for path in documents}
    for path, text in {path: _in_its_style(path, document) for path, document in documents.items()}.items():
        rewrite(path, text)
    after = {path: path.read_bytes() for path in documents}

    def undo() -> None:
        for path in (path for path in after if not path.exists() or path.read_bytes() != after[path]):
            raise UsageError("has been changed since", place=path, remedy="Edit it by hand.")
        for path, content in before.items():
            path.unlink() if content is None else write_atomic(path, content)

    return undo


def _in_its_style(path: Path, document: object) -> str:
    """Indented as the file is."""
    found = re.search(rb"^[ \t]+", read_bytes(path, optional=True), re.MULTILINE)
    step = found[0].decode() if found else "  "
    return re.sub(r"(?m)^ +", lambda depth: step * len(depth[0]), pretty(document, indent=1).decode())


def _add(one: Suggestion, documents: dict[Path, Any]) -> None:
    skill = one.skill
    if one.kind == "draft":
        path = case_sets.evals_file(skill) or skill.folder / case_sets.EVALS
    else:
        path = next(iter(case_sets.query_files(skill)), skill.folder / case_sets.QUERIES)
    if path.suffix != ".json":
        raise UsageError("is YAML, whose comments adding to it would lose", place=path, remedy="Add the query by hand.")
    if path not in documents:
        blank = case_sets.new_evals(skill, []) if one.kind == "draft" else []
        documents[path] = read_document(path) if path.exists() else blank
    rows = document = documents[path]
    if isinstance(document, dict):
        rows = document["evals"] if one.kind == "draft" else next(v for v in document.values() if isinstance(v, list))
    is_taken = "id" in one.row and any(row.get("id") == one.row["id"] for row in rows)
    rows.append(one.row | {"id": f"{one.row['id']}-{one.key}"} if is_taken else one.row)
