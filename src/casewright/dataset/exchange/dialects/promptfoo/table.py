"""A row of promptfoo's CSV as a test: `__expected` columns are assertions, and ordinary columns are variables."""

import re
from typing import Any

from casewright.dataset.exchange.dialects.dialect import Row
from casewright.files.formats.documents import as_text

ASSERTION_COLUMN = "__expected"
# A cell that starts with any other word is a text that the output must equal.
_TYPES = (
    r"i?contains(?:-all|-any)?|(?:is|contains)-(?:html|json|sql|xml)|is-refusal|is-valid-[a-z-]+-call|equals|regex"
    r"|starts-with|javascript|python|ruby|webhook|cost|latency|levenshtein|word-count|finish-reason|bleu|gleu|meteor"
    r"|rouge-n|perplexity(?:-score)?|similar(?::(?:cosine|dot|euclidean))?|classifier|moderation|guardrails|pi"
    r"|(?:llm|agent|search)-rubric|g-eval|factuality|model-graded-(?:closedqa|factuality)|tool-call-f1|skill-used"
    r"|(?:answer|context|conversation)-relevance|context-(?:faithfulness|recall)|trace-[a-z-]*spans?[a-z-]*"
    r"|trajectory:[a-z-]+|select-best|max-score"
)
_SHORTHAND = re.compile(rf"((?:not-)?(?:{_TYPES})|fn|eval|grade)(?:\((\d+(?:\.\d+)?)\))?(?::(.*))?", re.DOTALL)
_ALIASES = {"fn": "javascript", "eval": "javascript", "grade": "llm-rubric"}
_SCRIPT_FILE = re.compile(r"file://.*\.(?:(py)|[cm]?[jt]s)(?::[\w.]+)?")
_HAS_THRESHOLD = re.compile(r"(?:not-)?(?:(similar)|answer-relevance|context-\w+|cost|latency|levenshtein)")
_SETTING = re.compile(rf"__config:{ASSERTION_COLUMN}(\d*):threshold")


def assertion_in(cell: str) -> Row:
    if script := _SCRIPT_FILE.fullmatch(cell):
        return {"type": "python" if script[1] else "javascript", "value": cell}
    if not (found := _SHORTHAND.fullmatch(cell)) or (found[1] in _ALIASES and found[3] is None):
        return {"type": "equals", "value": cell}
    assertion: Row = {"type": _ALIASES.get(found[1], found[1])}
    if found[3] is not None:
        assertion["value"] = found[3].strip()
    if scored := _HAS_THRESHOLD.fullmatch(found[1]):
        assertion["threshold"] = float(found[2] or (0.8 if scored[1] else 0.75))
    return assertion


def _number(text: str) -> float | str:
    """What is not one stays as it is, and holds its test back."""
    try:
        return float(text)
    except ValueError:
        return text


def test_in(row: Row) -> Row:
    test: dict[str, Any] = {"vars": {}, "assert": []}
    thresholds = {}
    for name, cell in ((name.strip(), cell) for name, cell in row.items()):
        text = "" if cell is None else as_text(cell).strip()
        if not name.startswith("__"):
            test["vars"][name] = cell
        elif not text:
            continue
        elif name.lower().startswith(ASSERTION_COLUMN):
            test["assert"].append(assertion_in(text))
        elif name in ("__prefix", "__suffix"):
            test.setdefault("options", {})[name[2:]] = cell
        elif name.startswith("__metadata:"):
            key = name.removeprefix("__metadata:")
            items = [one.strip().replace("\\,", ",") for one in re.split(r"(?<!\\),", text)]
            test.setdefault("metadata", {})[key.removesuffix("[]")] = items if key.endswith("[]") else cell
        elif setting := _SETTING.fullmatch(name):
            thresholds[int(setting[1] or 1)] = _number(text)
        else:
            test[name[2:]] = _number(text) if name == "__threshold" else cell
    for number, assertion in enumerate(test["assert"], 1):
        assertion |= {"threshold": thresholds[number]} if number in thresholds else {}
    return test
