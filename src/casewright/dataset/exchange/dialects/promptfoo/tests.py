"""One of promptfoo's tests as a case's checks and rubric. What cannot be carried over holds the case back."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casewright.base.errors import CasewrightError
from casewright.base.omissions import Unread, unread_keys
from casewright.base.secrets import scrubbed, scrubbed_data
from casewright.base.text import one_line
from casewright.checks.kinds import CHECKS
from casewright.dataset.exchange.dialects.dialect import Row, Translation, as_list
from casewright.dataset.exchange.dialects.promptfoo.assertions import all_of, checks_of, number_in, transformed
from casewright.dataset.exchange.dialects.promptfoo.values import LostError, Values
from casewright.files.formats.documents import as_text
from casewright.files.formats.models import validated

# What is carried over, is harmless, or has a reason of its own to hold a case back. Any other key holds it back.
_OF_A_TEST = (
    *("description", "metadata", "metric", "vars", "assert", "threshold", "options", "assertScoringFunction"),
    *("prompts", "providers", "provider", "providerOutput", "$ref"),
)
_OF_OPTIONS = (
    *("transform", "postprocess", "rubricPrompt", "factuality", "provider", "prefix", "suffix"),
    *("disableVarExpansion", "disableDefaultAsserts", "disableConversationVar"),
)
_OF_A_SET = ("type", "threshold", "weight", "assert")
_OF_AN_ASSERTION = ("type", "threshold", "weight", "value", "transform", "contextTransform", "rubricPrompt", "provider")


def hold(found: Translation, reason: str) -> None:
    reason = scrubbed(reason)
    if (check := {"type": "held_back", "reason": one_line(reason, 400)}) not in found.fields.setdefault("checks", []):
        found.fields["checks"].append(check)


def not_carried(key: Unread) -> str:
    guess = f' (did you mean "{key.nearest}"?)' if key.is_slip else ""
    return f'"{key.what}"{guess} was not carried over, and could change the verdict'


def hold_for(found: Translation, unknown: Iterable[Unread]) -> None:
    for key in unknown:
        hold(found, not_carried(key))
        found.left_behind.append(key)


def take_out_keys(found: Translation) -> None:
    if (hidden := scrubbed_data(found.fields)) != found.fields:
        found.fields = hidden
        hold(found, "it holds a key, which was taken out")


@contextmanager
def holding(found: Translation, what: str) -> Iterator[None]:
    try:
        yield
    except LostError as error:
        hold(found, f"{what} was not carried over, since {error}")
        found.leave(what)


def translate_test(
    test: Row, root: Path | None, folder: Path | None = None, *, is_structured: bool = False
) -> Translation:
    """Its variables are as the prompt gets them. Paths start at `folder`, or else at the project's `root`."""
    description = test.get("description")
    found = Translation({"rubric": [], "checks": [], "notes": None if description is None else as_text(description)})
    variables, options = (one if isinstance(one := test.get(key), dict) else {} for key in ("vars", "options"))
    values = Values(variables, root, folder or root, is_structured)
    checks = list[Row]()
    with holding(found, "the threshold"):
        checks = _Assertions(found, options, values).of_set(test, is_weighed=False)
    if checks and (transform := options.get("transform") or options.get("postprocess")):
        with holding(found, "the transform"):
            checks = [transformed(all_of(checks), transform, values)]
    if test.get("assertScoringFunction"):
        hold(found, "its assertScoringFunction was not carried over")
    hold_for(found, [*unread_keys(test, _OF_A_TEST), *unread_keys(options, _OF_OPTIONS, "options.")])
    is_line = [one["type"] == "judged" and "context" not in one and "{{" not in one["value"] for one in checks]
    found.fields["rubric"] = [one["value"] for one, line in zip(checks, is_line, strict=True) if line]
    found.fields["checks"][:0] = [one for one, line in zip(checks, is_line, strict=True) if not line]
    return found


@dataclass(frozen=True)
class _Assertions:
    found: Translation
    options: Row
    values: Values

    def of_set(self, owner: Row, *, is_weighed: bool) -> list[Row]:
        """Of a test or an `assert-set`. Weights decide nothing until some threshold reads the score."""
        if (threshold := number_in(owner, "threshold")) == 0:
            raise LostError("at 0 any answer would pass")
        is_weighed = is_weighed or threshold is not None
        members: list[tuple[list[Row], float]] = []
        for assertion in as_list(owner.get("assert")):
            name = assertion.get("type", next(iter(assertion), "")) if isinstance(assertion, dict) else assertion
            with holding(self.found, f"the assertion {one_line(as_text(name), 60)}"):
                members += self._member(assertion, is_weighed=is_weighed)
        if not (is_weighed and members):
            return [check for checks, _ in members for check in checks]
        group: Row = {"type": "group", "checks": [all_of(checks) for checks, _ in members]}
        weights = [weight for _, weight in members]
        group |= {"weights": weights} if len(set(weights)) > 1 else {}
        return [group | ({} if threshold is None else {"threshold": threshold})]

    def _member(self, assertion: Any, *, is_weighed: bool) -> list[tuple[list[Row], float]]:
        if not (isinstance(assertion, dict) and isinstance(assertion.get("type"), str)):
            raise LostError("it has no type")
        weight, is_set = number_in(assertion, "weight"), assertion["type"] == "assert-set"
        if weight == 0 and (is_weighed or not is_set):  # It cannot fail its test.
            self.found.leave("an assertion of weight 0")
            return []
        is_script = assertion["type"].removeprefix("not-") in ("javascript", "python")
        known = _OF_A_SET if is_set else (*_OF_AN_ASSERTION, *["config"] * is_script)
        hold_for(self.found, unread_keys(assertion, (*known, "metric"), "assert."))
        if assertion.get("metric"):
            self.found.leave("assert.metric")
        if is_set:
            checks = self.of_set(assertion, is_weighed=is_weighed)
        else:
            checks = checks_of(assertion, self.options, self.values, is_weighed=is_weighed)
        for check in checks:
            _require_sound(check)
        return [(checks, weight or 1)] if checks else []


def _require_sound(check: Row) -> None:
    try:
        read = validated(CHECKS[check["type"]].model_validate, check, check["type"])
    except CasewrightError as error:
        raise LostError(error.cause) from None
    if read.cannot_fail:
        raise LostError("any answer would pass it")
