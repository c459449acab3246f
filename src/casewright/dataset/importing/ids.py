"""Ids that come from what a case says, never from where it stands in its file."""

from typing import Any

from casewright.base.documents import digest
from casewright.base.messages import text_of
from casewright.base.text import slug
from casewright.dataset.case import is_valid_id


def id_from_cell(cell: str) -> str:
    return cell if is_valid_id(cell) else f"{slug(cell, 60) or 'case'}-{digest(cell)[:6]}"


def derive_id(fields: dict[str, Any], title: str = "", *salt: object) -> str:
    """`class-first-words-hash`. `salt` tells apart cases that ask the same thing."""
    words = [slug(fields.get("class") or "", 24), slug(title or text_of(fields["input"]), 32)]
    suffix = digest([fields["input"], fields.get("vars") or {}, *salt])[:6]
    return f"{'-'.join(filter(None, words)) or 'case'}-{suffix}"
