"""Reading a judge's answer. Whatever is not one clear verdict for every line is an error, never a grade."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from casewright.base.conversation import Conversation
from casewright.base.formats.documents import embedded_json
from casewright.base.text import one_line
from casewright.checks.check import GradingError, LineGrade

WORDS = {"pass": True, "passed": True, "passes": True, "fail": False, "failed": False, "fails": False}
VERDICT_KEYS = ("verdict", "grade", "pass", "passed", "result")
MAX_REASON_LENGTH = 600

# A verdict on a line of its own, as in `**r2**: FAIL - no offer is made`.
_PLAIN = re.compile(
    r"^[\s*_`#>-]*(r\d+)[\s*_`]*[:=.)-][\s*_`]*(\w+)[*_`]*(?:[ \t]*(?:[-–—:.,;(](.*))?)$", re.IGNORECASE | re.MULTILINE
)

Claim = tuple[str, Any, str]
"""A line's id, what was said of it, and why."""


def read_verdicts(answer: Conversation, line_ids: Sequence[str], judged_output: str) -> dict[str, LineGrade]:
    if answer.truncated or answer.refused:
        raise GradingError("the judge's answer was cut short" if answer.truncated else "the judge refused")
    text, quoted = _normal(answer.output), _normal(judged_output)
    # What the judge merely repeats from the output is the output's claim, not the judge's.
    claims = [claim for raw, value in embedded_json(text) if raw not in quoted for claim in _claims(value)]
    claims = claims or [(one[1], one[2], one[3] or "") for one in _PLAIN.finditer(text) if one[0].strip() not in quoted]
    grades: dict[str, LineGrade] = {}
    for name, word, reason in claims:
        if (line_id := name.strip().lower()) not in line_ids:
            continue
        passed = word if isinstance(word, bool) else WORDS.get(str(word).strip(" *_`.!").lower())
        if passed is None:
            raise GradingError(f"the verdict for {line_id} is {one_line(str(word), 40)!r}, not pass or fail")
        if line_id in grades and grades[line_id].passed != passed:
            raise GradingError(f"the judge both passed and failed {line_id}")
        grades[line_id] = LineGrade(passed=passed, reason=one_line(reason, MAX_REASON_LENGTH))
    if missing := [line_id for line_id in line_ids if line_id not in grades]:
        raise GradingError(f"the judge gave no verdict for {', '.join(missing)}")
    return {line_id: grades[line_id] for line_id in line_ids}


def _normal(text: str) -> str:
    """Without invisible characters, and with full-width letters as plain ones."""
    visible = re.sub("[\u00ad\u200b-\u200f\u2060\ufeff]", "", text)
    return re.sub(
        "[\uff10-\uff19\uff21-\uff3a\uff41-\uff5a]+", lambda wide: unicodedata.normalize("NFKC", wide[0]), visible
    )


def _claims(value: Any, name: str = "") -> Iterator[Claim]:
    """Verdicts keyed by line, or listed with an `id`, at any depth."""
    if isinstance(value, list):
        for item in value:
            yield from _claims(item)
    elif isinstance(value, dict):
        fields = {key.lower(): item for key, item in value.items()}
        own_name = str(fields.get("id") or fields.get("line") or name)
        if own_name and (said := [fields[key] for key in VERDICT_KEYS if key in fields]):
            yield from ((own_name, word, str(fields.get("reason") or "")) for word in said)
        else:
            for key, item in value.items():
                yield from _claims(item, key)
    elif name:
        yield name, value, ""
