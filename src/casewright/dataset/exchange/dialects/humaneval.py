"""HumanEval's JSONL, and the sets in its shape: the start of a function, and a `check` that tests it."""

from typing import Any

from casewright.dataset.exchange.dialects.dialect import Dialect, Row, Translation
from casewright.files.formats.documents import as_text

KEYS = ("prompt", "test", "entry_point")


def _translate(row: Row, _: Any) -> Translation:
    prompt, test, entry_point = (as_text(row.get(key) or "") for key in KEYS)
    tests = f"{test.rstrip()}\n\ncheck({entry_point})\n" if test and entry_point else ""
    check = {"type": "code", "prelude": prompt, "tests": tests}
    fields = {"id": row.get("task_id"), "input": prompt, "expected": row.get("canonical_solution"), "checks": [check]}
    found = Translation(fields)
    found.leave_all_but(row, *KEYS, "task_id", "canonical_solution")
    return found


HUMANEVAL = Dialect(lambda row, _: row.keys() >= set(KEYS), _translate)
