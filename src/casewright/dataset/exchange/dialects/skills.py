"""A skill's `evals.json`, in each of its dialects, and its trigger sets."""

import re
from typing import Any

from casewright.base.errors import DataError
from casewright.base.text import count_words
from casewright.checks.text import Assertion
from casewright.dataset.exchange.dialects.dialect import Dialect, Row, Translation, as_list
from casewright.files.formats.documents import as_text

YES, NO = "YES", "NO"
MECHANICAL_KEYS = ("outputs", "fixtures", "judge", "process", "source")
LONGEST_LITERAL = 4
_OBJECT_TYPES = {"contains": "contains", "not_contains": "not_contains", "regex": "regex", "not_regex": "not_regex"}
_LABELS = ("id", "name", "type")
_READ = ("id", "name", "prompt", "expected_output", "assertions", "expectations", "process", "area", "category")
_PASSED_OVER = ("source", "needs_review", "claim")
"""What a draft says of itself."""


def _is_literal(text: str, row: Row) -> bool:
    """One tool matches a bare assertion as a substring, and the others give it to a judge.

    It is taken as a substring only where it cannot be a sentence: one word, or a few without a capital in a
    case that is plainly written for that tool.
    """
    siblings = [one for one in as_list(row.get("assertions")) if isinstance(one, str)]
    is_mechanical = any(key in row for key in MECHANICAL_KEYS) or any(
        one.startswith(("re:", "not:")) for one in siblings
    )
    longest = LONGEST_LITERAL if is_mechanical and not text[:1].isupper() else 1
    return text.startswith(("re:", "not:")) or count_words(text) <= longest


def _as_check(written: str) -> dict[str, Any]:
    assertion = Assertion.parse(written)
    kind, value = ("regex", f"(?s){assertion.text}") if assertion.is_pattern else ("contains", assertion.text)
    return {"type": "not_" * assertion.negated + kind, "value": value}


def translate_eval(row: Row, _: Any = None, *, also_read: tuple[str, ...] = ()) -> Translation:
    found, rubric, checks = Translation({}), [], []
    for item in as_list(row.get("expectations")):
        found.leave_all_but(item, "text", "description", *_LABELS, path="expectations.")
        rubric.append(as_text(item.get("text") or item.get("description") or item if isinstance(item, dict) else item))
    for item in as_list(row.get("assertions")):
        if not isinstance(item, dict):
            text = as_text(item)
            checks.append(_as_check(text)) if _is_literal(text, row) else rubric.append(text)
        elif kind := _OBJECT_TYPES.get(re.sub("^(content|output)_", "", str(item.get("type")))):
            checks.append({"type": kind, "value": item.get("value", item.get("pattern"))})
            found.leave_all_but(item, "value", "pattern", "description", *_LABELS, path="assertions.")
        elif prose := item.get("text") or item.get("description"):
            rubric.append(as_text(prose))
            found.leave_all_but(item, "text", "description", *_LABELS, path="assertions.")
        else:
            raise DataError(f"has an assertion of no known kind: {as_text(item)}", remedy="Write it as a sentence.")
    checks += [{"type": "process", **item} if isinstance(item, dict) else item for item in as_list(row.get("process"))]
    fields = {"id": row.get("name") or row.get("id"), "input": row.get("prompt"), "rubric": rubric, "checks": checks}
    found.fields = fields | {"expected": row.get("expected_output"), "class": row.get("area") or row.get("category")}
    found.leave_all_but(row, *_READ, *_PASSED_OVER, *also_read)
    return found


def translate_query(row: Row, _: Any = None, *, also_read: tuple[str, ...] = ()) -> Translation:
    wanted = {"true": YES, "false": NO}.get(as_text(row.get("should_trigger")).strip().lower())
    if wanted is None:
        raise DataError("should_trigger is not true or false", remedy="Give every query one of the two.")
    fields = {"input": row.get("query"), "expected": wanted, "checks": [{"type": "equals"}]}
    found = Translation(fields | {"class": row.get("category") or ("trigger" if wanted == YES else "no-trigger")})
    found.leave_all_but(row, "id", "query", "should_trigger", "category", *also_read)
    return found


EVALS = Dialect(
    lambda row, whole: "prompt" in row and isinstance(whole, dict) and "evals" in whole,
    translate_eval,
    beside=("skill_name", "sandbox"),
)
TRIGGERS = Dialect(lambda row, _: "query" in row and "should_trigger" in row, translate_query, beside=("skill_name",))
