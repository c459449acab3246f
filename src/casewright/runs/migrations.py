"""How a run that an earlier release stored is brought up to today's model. It happens in memory, as the run is read.

The rows of versions 1 and 2 are valid today, so only `run.json` changes.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from casewright.runs.origins import FromPromptSuite
from casewright.runs.scores import Weights

FORMAT_VERSION = 3
_FLAT_ORIGIN = ("dataset_rev", "criteria", "suite", "split")


def migrated_header(stored: Any) -> Any:
    """What is damaged passes through, for the model to refuse."""
    if not (isinstance(stored, dict) and stored.get("version") in (1, 2)):
        return stored
    header = {key: value for key, value in stored.items() if key not in _FLAT_ORIGIN}
    if "origin" not in header:
        header |= _from_flat_origin(stored)
    return header | {"version": FORMAT_VERSION, "origin": _with_balance(header["origin"])}


def _from_flat_origin(stored: dict[str, Any]) -> dict[str, Any]:
    """At first there was no `origin`, and `criteria` also held the experiment and a flag."""
    criteria, revision, suite = stored.get("criteria", {}), stored.get("dataset_rev"), stored.get("suite")
    if not (isinstance(criteria, dict) and isinstance(suite, str | None)):
        raise ValueError("criteria should be an object, and suite should be text")
    draw = dict(criteria)
    fields = {"outside_media": draw.pop("outside-media", False)}
    if "experiment" in draw:
        fields["experiment"] = {"id": draw.pop("experiment"), "arm": draw.pop("arm", None)}
    if suite and stored.get("split"):
        return fields | {"origin": {"kind": "prompt", "folder": suite, "split": stored["split"]}}
    if suite:
        return fields | {"origin": dict(zip(("kind", "name"), suite.split(" ", 1), strict=False))}
    if "file" in draw:
        return fields | {"origin": {"kind": "file", "file": draw["file"], "revision": revision}}
    return fields | {"origin": {"kind": "dataset", "revision": revision, "draw": draw}}


def _with_balance(origin: Any) -> Any:
    """A draw of `count` cases was balanced unless it had no strata, and kept no weights."""
    match origin:
        case {"kind": "dataset", "draw": {"count": _} as draw} if draw.get("by") != "none":
            return origin | {"balanced": True}
    return origin


def with_weights(origin: FromPromptSuite, cases: Iterable[str], weights: Mapping[str, Weights]) -> FromPromptSuite:
    """At first a prompt suite's run did not hold its weights. Only the suite that it was frozen with can give them."""
    return origin.replace(weights={case_id: weights[case_id] for case_id in cases if weights[case_id] != Weights()})
