"""`sqs.config.json`, and the comments that waive a finding."""

import re
from pathlib import Path
from typing import Literal

from pydantic import Field

from casewright.base.formats.documents import read_document
from casewright.base.formats.models import Record, unread, validated
from casewright.base.omissions import REMARKS, name_omissions

FILE = "sqs.config.json"
LINES_FOR_FILE_WAIVERS = 25
Severity = Literal["info", "warning", "error"]


class LintConfig(Record):
    rules: dict[str, Severity | Literal["off"]] = Field(default_factory=dict)
    ignore: tuple[str, ...] = ()
    """The names of skills, or globs of them."""
    mistakes: str | None = None
    history: str | None = None
    """The folder of transcripts, when not the agents' own."""


def load_config(root: Path, given: Path | None = None) -> LintConfig:
    """From beside the skills, whether `root` is one skill or their folder."""
    path = given or next((one / FILE for one in (root, root.resolve().parent) if (one / FILE).is_file()), None)
    if path is None:
        return LintConfig()
    config = validated(LintConfig.model_validate, document := read_document(path), path)
    name_omissions(path, unread(document, config, REMARKS))
    folders = {"mistakes": config.mistakes, "history": config.history}
    return config.replace(**{key: str(path.parent / Path(one).expanduser()) for key, one in folders.items() if one})


def is_waived(code: str, text: str, line: int) -> bool:
    lines = text.split("\n")

    def allows(kind: str, rows: list[str]) -> bool:
        return any(re.search(rf"\b(sqs|casewright)-{kind}:[\w, ]*\b{code}\b", row) for row in rows)

    return allows("allow", lines[max(0, line - 2) : line]) or allows("allow-file", lines[:LINES_FOR_FILE_WAIVERS])
