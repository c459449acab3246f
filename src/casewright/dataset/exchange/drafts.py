"""Holding a model's draft cases to their source: anchors must resolve, and rubric lines must be its own words."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from casewright.base.errors import CasewrightError, DataError
from casewright.base.formats.documents import texts_in
from casewright.base.formats.models import validated
from casewright.base.inputs import text_of, with_paths
from casewright.base.omissions import name_omissions, unread_keys
from casewright.base.text import one_line
from casewright.dataset.case import is_valid_id
from casewright.dataset.content import Content, adopt_paths
from casewright.dataset.exchange.rows import derive_id
from casewright.dataset.store.dataset import Dataset
from casewright.sources.anchors import Anchor
from casewright.sources.source import Section, Sources

# Checks can start programs, so a model never writes them.
DRAFTED_FIELDS = ("class", "complexity", "tags", "input", "rubric", "expected", "notes")


@dataclass(frozen=True)
class Rejection:
    input: str
    why: str
    line: str | None = None
    """The rubric line that was left out of its case. None when the whole case was."""


@dataclass
class Vetting:
    dataset: Dataset
    file: str
    out: Path
    cases: dict[str, dict[str, Any]] = field(default_factory=dict)
    rejected: list[Rejection] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._sources = Sources(self.dataset.project)
        entries = self.dataset.read(self.dataset.entries)
        self._taken = {entry.id.lower() for entry in entries}
        self._known = {entry.input: entry.id for entry in entries if entry.file == self.file}

    def add(self, draft: Any) -> None:
        asked = one_line(str(draft.get("input") if isinstance(draft, dict) else draft), 80)
        try:
            if not isinstance(draft, dict):
                raise DataError("is not a case")
            self._add(draft, asked)
        except CasewrightError as error:
            self.rejected.append(Rejection(asked, one_line(error.cause)))

    def _add(self, draft: dict[str, Any], asked: str) -> None:
        anchor = _anchor(draft)
        section = self._sources.section(self.file, anchor)
        given = {name: draft[name] for name in DRAFTED_FIELDS if name in draft}
        content = validated(Content.model_validate, given, "the case")
        name_omissions(f"the draft “{asked}”", unread_keys(draft, (*DRAFTED_FIELDS, "id", "anchor", "source")))
        passages = [one_line(text) for text in _passages(section)]
        rubric = []
        for line in content.rubric:
            if any(one_line(line.text) in passage for passage in passages):
                rubric.append(line.text)
            else:
                self.rejected.append(Rejection(asked, "the line is not verbatim in its section", line.text))
        fields = content.to_json() | {"rubric": rubric, "input": self._with_media(content.input)}
        source = {"file": self.file} | ({"anchor": anchor.to_json()} if anchor else {})
        if not any(case == {"id": key, **fields, "source": source} for key, case in self.cases.items()):
            case_id = self._id_for(draft.get("id"), fields)
            self.cases[case_id] = {"id": case_id, **fields, "source": source}

    def _with_media(self, value: Any) -> Any:
        project = self.dataset.project
        adopted = adopt_paths(value, (project.root / self.file).parent, project)
        return with_paths(adopted, lambda path: Path(os.path.relpath(project.root / path, self.out.parent)).as_posix())

    def _id_for(self, wanted: Any, fields: dict[str, Any]) -> str:
        """A case that the file already gave keeps its id, and no other case's id is ever taken."""
        if (known := self._known.get(text_of(fields["input"]))) and known not in self.cases:
            return known
        case_id, attempt = wanted if isinstance(wanted, str) and is_valid_id(wanted) else derive_id(fields), 0
        while case_id.lower() in self._taken:
            case_id = derive_id(fields, "", attempt := attempt + 1)
        self._taken.add(case_id.lower())
        return case_id


def _anchor(draft: dict[str, Any]) -> Anchor | None:
    source = draft.get("source")
    given = draft.get("anchor") or (source.get("anchor") if isinstance(source, dict) else None)
    if isinstance(given, str):
        given = {"pointer" if given.startswith("/") else "heading": given}
    return validated(Anchor.model_validate, given, "anchor") if given else None


def _passages(section: Section) -> list[str]:
    """The section's text; for a record, each of its texts."""
    return texts_in(json.loads(section.text) if section.anchor and section.anchor.pointer else section.text)
