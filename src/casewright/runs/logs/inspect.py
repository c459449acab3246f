"""Inspect's eval logs. A sample is a case, and each of its epochs is a trial."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from statistics import fmean
from string import ascii_uppercase
from typing import Any

from casewright.base.errors import DataError, UsageError, choices
from casewright.base.text import counted
from casewright.checks.check import LineGrade
from casewright.conversations.conversation import Message, Usage
from casewright.conversations.dialects import read_messages
from casewright.conversations.inputs import opening_input
from casewright.files.formats.documents import as_text, digest
from casewright.runs.logs.log import Log, LoggedCase, LoggedTrial, amount, moment
from casewright.runs.score_parsing import read_score

LETTERS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
"""Correct, partly correct, incorrect, and no answer."""
NOT_LOGGED = "the log ends before this trial"

Row = dict[str, Any]


def is_log(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(spec := document.get("eval"), dict) and "task" in spec


def read_log(header: Row, samples: Iterable[Row], place: str, scorer: str | None) -> Log:
    spec, found = header["eval"], dict[str, tuple[Row, dict[int, LoggedTrial]]]()
    for sample in samples:
        attached = sample.get("attachments") or {}
        sample = sample | {key: _resolved(sample.get(key), attached) for key in ("input", "messages", "output")}
        _, epochs = found.setdefault(as_text(sample["id"]), (_fields(sample), {}))
        epochs[int(sample.get("epoch") or 1)] = _trial(sample)
    if not found:
        remedy = "Run the task again without --no-log-samples, and let at least one sample finish."
        raise DataError("is an Inspect log that holds no samples", place=place, remedy=remedy)
    names = _chosen([trial for _, epochs in found.values() for trial in epochs.values()], scorer, place)
    options = {one["name"]: one.get("options") for one in spec.get("scorers") or ()}
    scoring = digest({name: options.get(name.partition(".")[0]) or None for name in sorted(names)})
    dataset, planned = spec.get("dataset") or {}, range(0)
    # Samples that are numbered after a shuffle have other numbers in the next log.
    is_renumbered = dataset.get("shuffled") and all(key.isdecimal() for key in found)
    remarks = [f"A trial passes only with full marks from {', '.join(names)}. --score chooses one."] * (len(names) > 1)
    if (status := header.get("status", "started")) != "success":
        planned = range(1, min(int((spec.get("config") or {}).get("epochs") or 1), 1000) + 1)
        for key in map(as_text, dataset.get("sample_ids") or ()):
            found.setdefault(key, ({"input": f"(sample {key}, which the log does not hold)"}, {}))
        remarks.append(f"Its status is {status!r}, so the trials that it lacks are void.")
    cases = []
    for key, (fields, epochs) in sorted(found.items(), key=lambda one: one[0].zfill(20)):
        made = (epochs.get(number) or LoggedTrial(error=NOT_LOGGED) for number in sorted({*epochs, *planned}))
        cases.append(LoggedCase(None if is_renumbered else key, fields, scoring, [_scored(t, names) for t in made]))
    if unscored := sum(not one.error and one.score is None for case in cases for one in case.trials):
        remarks.append(f"It lacks a score for {counted(unscored, 'trial')}.")
    setup = digest([(header.get("plan") or {}).get("steps"), spec.get("model_generate_config"), spec.get("model_args")])
    title = f"{spec['task'].rpartition('/')[2]} {spec['model'].rpartition('/')[2]}"
    return Log("Inspect", title, spec["model"], setup, moment(spec.get("created")), cases, remarks=tuple(remarks))


def _resolved(value: Any, attached: Row) -> Any:
    if isinstance(value, dict):
        return {key: _resolved(one, attached) for key, one in value.items()}
    if isinstance(value, list):
        return [_resolved(one, attached) for one in value]
    is_reference = isinstance(value, str) and value.startswith("attachment://")
    return attached.get(value.removeprefix("attachment://"), value) if is_reference else value


def _fields(sample: Row) -> Row:
    asked, target = sample["input"], sample.get("target")
    asked = asked if isinstance(asked, str) else opening_input(_messages(asked), whole=True)
    targets = [as_text(one) for one in (target if isinstance(target, list) else [target]) if one not in (None, "")]
    if options := sample.get("choices"):
        listed = "\n".join(f"{letter}) {one}" for letter, one in zip(ascii_uppercase, options, strict=False))
        asked = f"{asked}\n\n{listed}" if isinstance(asked, str) else [*asked, {"role": "user", "content": listed}]
        return {"input": asked, "expected": ", ".join(targets)}
    notes = f"Also accepted: {', '.join(targets[1:])}" if targets[1:] else None
    return {"input": asked, "expected": next(iter(targets), None), "notes": notes}


def _messages(written: list[Row]) -> list[Message]:
    return read_messages([_as_chat(one) for one in written])


def _as_chat(message: Row) -> Row:
    content, error = message.get("content"), message.get("error")
    chat = {"role": message["role"], "content": content}
    if isinstance(content, list):
        thoughts = [one for one in content if one.get("type") == "reasoning"]
        readable = (one.get("summary") if one.get("redacted") else one.get("reasoning") for one in thoughts)
        chat["reasoning"] = "\n\n".join(filter(None, readable))
        chat["content"] = [_part(one) for one in content if one not in thoughts]
    if message["role"] == "tool":
        failure = {"content": content or error.get("message"), "is_error": True} if error else {}
        return chat | {"tool_call_id": message.get("tool_call_id"), "name": message.get("function"), **failure}
    calls = [
        {"id": one.get("id"), "type": "function", "function": {"name": one["function"], "arguments": one["arguments"]}}
        for one in message.get("tool_calls") or ()
    ]
    return chat | {"tool_calls": calls}


def _part(part: Row) -> Row:
    if part.get("type") == "image":
        return {"type": "image_url", "image_url": {"url": part["image"]}}
    return {"type": "text", "text": part["text"]} if part.get("type") == "text" else part


def _trial(sample: Row) -> LoggedTrial:
    output, error = sample.get("output") or {}, sample.get("error")
    choice: Row = next(iter(output.get("choices") or ()), {})
    said = output.get("completion") or "".join(one.text for one in _messages([choice["message"]] if choice else []))
    scores = dict(_scores(sample.get("scores") or {}))
    usage, cost, latency = _spent(sample)
    fault = as_text(error.get("message") or "an error") if error else None
    return LoggedTrial(
        _messages(sample.get("messages") or []),
        said,
        error="the sample was invalidated" if sample.get("invalidation") else fault,
        scores=scores,
        usage=usage,
        cost=cost,
        latency=latency,
        at=moment(sample.get("completed_at")),
        truncated=choice.get("stop_reason") in ("max_tokens", "model_length"),
        shows_calls=True,
    )


def _spent(sample: Row) -> tuple[Usage | None, float | None, float | None]:
    """The sample's own totals include what its scorers' models took, so they serve only where there were none."""
    events = sample.get("events") or []
    solving = list(takewhile(lambda one: one.get("type") not in ("scorers", "scorer"), events))
    calls = [one.get("output") or {} for one in solving if one.get("event") == "model"]
    if any(one.get("event") == "model" for one in events[len(solving) :]):
        usages = [one["usage"] for one in calls if one.get("usage")]
        latency = sum(amount(one.get("time")) or 0 for one in calls) or None
    else:
        usages, latency = list((sample.get("model_usage") or {}).values()), amount(sample.get("total_time"))
    costs = [amount(one.get("total_cost")) for one in usages]
    cost = round(sum(filter(None, costs)), 8) if costs and None not in costs else None
    return Usage.total(list(map(_usage, usages))) if usages else None, cost, latency


def _usage(counts: Row) -> Usage:
    """Inspect counts cached tokens beside the input, and we count them within it."""
    read, written = (counts.get(f"input_tokens_cache_{kind}") or 0 for kind in ("read", "write"))
    return Usage(
        input_tokens=(counts.get("input_tokens") or 0) + read + written,
        output_tokens=counts.get("output_tokens") or 0,
        cached_input_tokens=read,
        cache_write_input_tokens=written,
    )


def _scores(scores: Row) -> Iterator[tuple[str, LineGrade]]:
    """A value that is not from 0 to 1 has no `score`, and is its own reason. NaN means that it was not scored."""
    for scorer, score in scores.items():
        given = dict(enumerate(score["value"], 1)) if isinstance(score["value"], list) else score["value"]
        named = {f"{scorer}.{key}": one for key, one in given.items()} if isinstance(given, dict) else {scorer: given}
        for name, value in named.items():
            if value is None or (isinstance(value, float) and math.isnan(value)):
                continue
            number = LETTERS[value] if value in LETTERS else read_score(value)
            if number is None or not 0 <= number <= 1:
                yield name, LineGrade(passed=False, reason=as_text(value))
            else:
                yield name, LineGrade(passed=number == 1, score=number, reason=score.get("explanation") or "")


def _chosen(trials: list[LoggedTrial], scorer: str | None, place: str) -> list[str]:
    present = list(dict.fromkeys(name for trial in trials for name in trial.scores))
    names = [name for name in present if scorer in (None, name, name.partition(".")[0])]
    if scorer and not names:
        raise UsageError(f"has no scorer {scorer!r}", place=place, remedy=choices(scorer, present))
    for name, grade in (one for trial in trials for one in trial.scores.items()):
        if name in names and grade.score is None:
            others = ", ".join(one for one in present if one != name)
            remedy = f"Choose another with --score: {others}." if others else "Score it again with `inspect score`."
            cause = f"the scorer {name} gave {grade.reason[:40]!r}, which is no verdict and no score from 0 to 1"
            raise DataError(cause, place=place, remedy=remedy)
    return names


def _scored(trial: LoggedTrial, names: list[str]) -> LoggedTrial:
    """One scorer's failure fails it, but it cannot pass while another's score is missing."""
    given = [trial.scores[name].score or 0 for name in names if name in trial.scores]
    is_decided = given and (len(given) == len(names) or min(given) < 1)
    return replace(trial, score=fmean(given) if is_decided else None)
