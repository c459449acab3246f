"""A score as people and other tools write it."""

import re
from decimal import Decimal

from casewright.files.formats.documents import as_text

WORDS = {
    **dict.fromkeys(("true", "pass", "passed", "yes", "correct"), 1.0),
    **dict.fromkeys(("false", "fail", "failed", "no", "incorrect"), 0.0),
}
_NUMBER = re.compile(r"\+?((?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,3})?)\s*(%)?")


def read_score(written: object) -> float | None:
    """None if it is no score. One above 1 is on another scale, which is for the caller to deal with."""
    text = as_text(written).strip().lower()
    if found := _NUMBER.fullmatch(text):
        return float(Decimal(found[1].replace(",", ".")) / (100 if found[2] else 1))
    return WORDS.get(text)
