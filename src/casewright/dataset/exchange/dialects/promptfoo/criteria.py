"""promptfoo's model-graded assertions, as what our judge is asked. It answers pass or fail, so a threshold is words."""

from casewright.dataset.exchange.dialects.dialect import Row, as_list
from casewright.dataset.exchange.dialects.promptfoo.values import LostError, Values
from casewright.files.formats.documents import as_text

_SHARES = {
    "context-faithfulness": "At least {share} of the claims in the output are supported by the variable `context`.",
    "context-relevance": "At least {share} of the sentences in the variable `context` are needed to answer the "
    "variable `query`, whatever the output says.",
    "context-recall": "The variable `context` supports at least {share} of the statements in this answer, whatever "
    "the output says: {value}",
    "answer-relevance": "The output addresses the question that was asked, with a relevance of at least {share}.",
}
_FACTUAL = ("factuality", "model-graded-factuality")
_RELATIONS = {
    "subset": "says part of it and agrees with it",
    "superset": "says all of it and more, and agrees with it",
    "agree": "says the same",
    "differButFactual": "differs only in ways that do not bear on the facts",
    "disagree": "contradicts it",
}
JUDGED = ("llm-rubric", "g-eval", "model-graded-closedqa", *_FACTUAL, *_SHARES)


def criteria_of(assertion: Row, options: Row, values: Values, threshold: float | None) -> list[Row]:
    kind, value = assertion["type"].removeprefix("not-"), values.of(assertion.get("value"))
    if assertion.get("rubricPrompt") or options.get("rubricPrompt"):
        raise LostError("it has a grading prompt of its own, whose standard belongs in a judge's instructions")
    if kind != assertion["type"] and kind not in ("llm-rubric", "g-eval"):
        raise LostError("promptfoo ignores its `not-`, so what was meant is unclear")
    if not value and (kind not in _SHARES or kind == "context-recall"):
        raise LostError("it has no value")
    if kind in _SHARES:
        return [_share(kind, assertion, as_text(value), values, threshold)]
    if kind in _FACTUAL:
        scores = dict.fromkeys(_RELATIONS, 1) | {"disagree": 0} | dict(options.get("factuality") or {})
        allowed = "; or ".join(text for name, text in _RELATIONS.items() if scores[name])
        lines = [f"Compared with the reference that follows, the output {allowed}. The reference: {as_text(value)}"]
    else:
        lines = [as_text(one).strip() for one in (as_list(value) if kind == "g-eval" else [value])]
    if kind == "g-eval" and len(lines) > 1:
        listed = "; ".join(f"({number}) {line}" for number, line in enumerate(lines, 1))
        least = 0.7 if threshold is None else threshold
        lines = [f"Scored from 0 to 1 on each of these, the output averages at least {least:g}: {listed}"]
    elif threshold and kind in ("llm-rubric", "g-eval"):
        lines = [f"{lines[0]} (On a scale from 0 to 1, the output earns at least {threshold:g} for this.)"]
    return [{"type": "judged", "value": line} for line in lines]


def _share(kind: str, assertion: Row, value: str, values: Values, threshold: float | None) -> Row:
    if not threshold:
        raise LostError("it has no threshold, so any answer would pass it")
    check: Row = {"type": "judged", "value": _SHARES[kind].format(share=f"{threshold * 100:g}%", value=value)}
    if kind.startswith("context-") and (transform := assertion.get("contextTransform")):
        check["context"] = values.program(transform, "javascript", "get_transform")
    elif kind.startswith("context-") and not values.variables.get("context"):
        raise LostError("there is no variable context")
    if kind == "context-relevance" and not values.variables.get("query"):
        raise LostError("there is no variable query")
    return check
