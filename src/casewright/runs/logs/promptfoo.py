"""The results of `promptfoo eval -o`. Each prompt with each provider is an arm, and a repeat is a trial."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from casewright.base.errors import DataError, UsageError, choices
from casewright.base.text import counted
from casewright.checks.check import LineGrade
from casewright.conversations.conversation import Message, Usage
from casewright.conversations.dialects import read_messages
from casewright.dataset.exchange.rows import USUAL_NAMES, find_column
from casewright.files.formats.documents import as_text, digest
from casewright.runs.logs.log import Log, LoggedCase, LoggedTrial, amount, moment

ERROR = 2
"""The `failureReason` of a result that has no output to grade."""

Row = dict[str, Any]


def results_in(document: Any) -> list[Row] | None:
    """JSON has them under `results`, once or twice, and JSONL has one on each line."""
    for _ in range(2):
        document = document.get("results") if isinstance(document, dict) else document
    is_listed = isinstance(document, list) and document and isinstance(document[0], dict)
    return document if is_listed and document[0].keys() >= {"success", "provider", "prompt"} else None


def read_logs(document: Any, place: str, metric: str | None) -> list[Log]:
    whole = document if isinstance(document, dict) else {}
    summary = whole["results"] if isinstance(whole.get("results"), dict) else whole
    results = sorted(results_in(document) or (), key=lambda one: (one.get("promptIdx", 0), one.get("testIdx", 0)))
    metrics = list(dict.fromkeys(name for one in results for name in one.get("namedScores") or ()))
    if metric and metric not in metrics:
        raise UsageError(f"has no metric {metric!r}", place=place, remedy=choices(metric, metrics))
    arms = defaultdict[tuple[Any, str, str], list[Row]](list)
    for result in results:
        provider = result["provider"]
        name = provider.get("label") or provider["id"]
        arms[result.get("promptIdx"), name, result["prompt"].get("label") or ""].append(result)
    labels, logs = list(dict.fromkeys(label for _, _, label in arms)), []
    for (position, name, label), own in arms.items():
        prompts = dict(enumerate(summary.get("prompts") or ()))
        short = label.partition(": ")[0]
        short = short if len(short) <= 24 and "{" not in short else f"prompt {labels.index(label) + 1}"
        cases, provider = _cases(own, metric, place), own[0]["provider"]
        logs.append(
            Log(
                "promptfoo",
                f"{name.rpartition('/')[2][-30:]} {short if labels[1:] else ''}",
                name,
                digest([provider["id"], _settings_of(provider, whole), own[0].get("promptId") or label]),
                moment(summary.get("timestamp")),
                cases,
                prompts.get(position, {}).get("raw"),
                tuple(_remarks(own, cases)),
            )
        )
    return logs


def _settings_of(provider: Row, whole: Row) -> list[Any]:
    listed = (whole.get("config") or {}).get("providers")
    tables = [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []
    key = "label" if provider.get("label") else "id"
    return [one.get("config") for one in tables if one.get(key) == provider[key]]


def _remarks(results: list[Row], cases: list[LoggedCase]) -> Iterator[str]:
    if cached := sum(bool((one.get("response") or {}).get("cached")) for one in results):
        yield f"promptfoo took {counted(cached, 'reply', 'replies')} from its cache, which may be older than the run."
    if unscored := sum(not one.error and one.score is None for case in cases for one in case.trials):
        yield f"It has no verdict for {counted(unscored, 'trial')}: nothing was asserted, or a grader broke."


def _cases(results: list[Row], metric: str | None, place: str) -> list[LoggedCase]:
    cases: dict[str, LoggedCase] = {}
    for result in results:
        test = result.get("testCase") or {}
        given = test.get("vars") or result.get("vars") or {}
        variables = {name: one for name, one in given.items() if not name.startswith("__") and name != "_conversation"}
        scoring = digest([test.get("assert") or [], test.get("threshold"), metric])
        case = LoggedCase(None, _fields(test, variables), scoring, [])
        cases.setdefault(digest([case.fields, scoring]), case).trials.append(_trial(result, metric, place))
    return list(cases.values())


def _fields(test: Row, variables: Row) -> Row:
    said = {name: as_text(one) for name, one in sorted(variables.items()) if as_text(one).strip()}
    named = (column for name in USUAL_NAMES["input"].split() if (column := find_column(name, list(said))))
    main = next(named, None) or max(said, key=lambda name: len(said[name]), default=None)
    return {
        "input": said[main] if main else test.get("description") or "(a test without variables)",
        "vars": {name: one for name, one in variables.items() if name != main},
        "expected": _expected(test, variables),
        "notes": test.get("description"),
    }


def _expected(test: Row, variables: Row) -> str | None:
    """The one text that every passing output had to be, or else to hold."""
    binding = [one for one in test.get("assert") or () if one.get("weight") != 0 and test.get("threshold") is None]
    for kinds in (("equals",), ("contains", "icontains")):
        values = [one.get("value") for one in binding if one.get("type") in kinds]
        if len(values) == 1 and isinstance(values[0], str | int | float):
            text = as_text(values[0])
            if text.startswith("{{") and text.endswith("}}"):
                text = as_text(variables.get(text[2:-2].strip(), text))
            return None if "{{" in text or text.startswith("file://") else text
    return None


def _trial(result: Row, metric: str | None, place: str) -> LoggedTrial:
    response, grading = result.get("response") or {}, result.get("gradingResult") or {}
    output, parts = response.get("output"), grading.get("componentResults") or []
    is_void = result.get("failureReason") == ERROR or response.get("error") or (output is None and not grading)
    is_fresh, latency = not response.get("cached"), amount(result.get("latencyMs"))
    return LoggedTrial(
        _opening(as_text(result["prompt"].get("raw") or "")),
        "" if output is None else as_text(output),
        error=as_text(result.get("error") or response.get("error") or "there is no output") if is_void else None,
        score=_score(result, parts, metric, place),
        scores=_scores(parts),
        usage=_usage(response.get("tokenUsage") or {}),
        # The result's own cost is 0 where the price is not known.
        cost=amount(response.get("cost", result.get("cost") or None)) if is_fresh else None,
        latency=latency / 1000 if latency is not None and is_fresh else None,
        truncated=response.get("finishReason") == "length",
    )


def _opening(prompt: str) -> list[Message]:
    with suppress(ValueError, RecursionError):
        if messages := read_messages(json.loads(prompt)):
            return messages
    return [Message(role="user", content=prompt)]


def _score(result: Row, parts: list[Row], metric: str | None, place: str) -> float | None:
    """promptfoo's verdict holds, whatever weights and thresholds led to it."""
    if not isinstance(result["success"], bool):
        raise TypeError("success is neither true nor false")
    counting = [one for one in parts if metric in (None, (one.get("assertion") or {}).get("metric"))]
    if not result["success"] and any((one.get("metadata") or {}).get("graderError") for one in counting):
        return None
    if metric:
        score = (result.get("namedScores") or {}).get(metric)
        if counting or score is None:
            return float(all(one["pass"] for one in counting)) if counting else None
        if not 0 <= score <= 1:
            raise DataError(f"the metric {metric} is {score}, not from 0 to 1", place=place, remedy="Choose another.")
        return float(score)
    if result["success"]:
        return 1.0 if parts or (result.get("testCase") or {}).get("assert") else None
    return score if (score := amount(result.get("score")) or 0) < 1 else 0


def _scores(parts: list[Row]) -> dict[str, LineGrade]:
    scores, seen = {}, Counter[str]()
    for part in parts:
        assertion = part.get("assertion") or {}
        name = assertion.get("metric") or assertion.get("type") or "assert-set"
        seen[name] += 1
        reason = as_text(part.get("reason") or "")
        grade = LineGrade(passed=part["pass"], score=amount(part.get("score")), reason=reason)
        scores[name if seen[name] == 1 else f"{name} {seen[name]}"] = grade
    return scores


def _usage(counts: Row) -> Usage | None:
    sent, received, total = (counts.get(name) or 0 for name in ("prompt", "completion", "total"))
    if not (sent or received):
        return Usage(unsplit_tokens=total) if total else None
    cached = (counts.get("completionDetails") or {}).get("cacheReadInputTokens") or counts.get("cached") or 0
    return Usage(input_tokens=sent, output_tokens=received, cached_input_tokens=min(cached, sent))
