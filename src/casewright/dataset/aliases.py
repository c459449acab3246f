"""What a target is told that a case is called. An id often holds the label, as `billing-my-card-was-1a2b3c` does."""

import re
from collections.abc import Iterable

from casewright.base.text import slug
from casewright.dataset.case import Case
from casewright.files.formats.documents import digest

LABEL_LENGTH = 24
"""As much of a class as a derived id holds."""
SHORTEST_ABBREVIATION = 3
_HASHED = re.compile(r".+-([0-9a-f]{6})")


def alias_of(case_id: str) -> str:
    return f"case-{digest(case_id)[:12]}"


def name_for_target(case: Case) -> str:
    """Its own name, unless that may give away its answer."""
    is_telling = _is_derived(case) or any(_holds(case.name, label) for label in (case.class_, case.expected) if label)
    return alias_of(case.id) if is_telling else case.name


def ids_by_alias(ids: Iterable[str]) -> dict[str, str]:
    return {alias_of(case_id): case_id for case_id in ids}


def _is_derived(case: Case) -> bool:
    """Made from a heading, or from a class that may have been renamed since. `order-123456` is a person's own."""
    found = _HASHED.fullmatch(case.id)
    return found is not None and (not found[1].isdigit() or digest([case.input, case.vars]).startswith(found[1]))


def _holds(name: str, label: str) -> bool:
    """As `Billing07` holds "billing", and `neg-3` holds "negative"."""
    if not (short := slug(label, LABEL_LENGTH)):
        return label.casefold() in name.casefold()
    spelt = slug(name, len(name) * 2)
    words, joined = re.findall("[a-z]+", spelt), short.replace("-", "")
    if f"-{short}-" in f"-{spelt}-" or (len(joined) > SHORTEST_ABBREVIATION and joined in spelt.replace("-", "")):
        return True
    is_word = "-" not in short
    return any(
        word == joined or (is_word and len(word) >= SHORTEST_ABBREVIATION and short.startswith(word))
        for word in words
        if len(word) > 1
    )
