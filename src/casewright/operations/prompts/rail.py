"""What works with Prompt Rail's own scripts: a gate for their run files, and a runner for them to call."""

from typing import Annotated, Any

from pydantic import Field

from casewright.base.errors import UnfinishedError
from casewright.base.flags import Flag
from casewright.calls.caller import ask_once
from casewright.conversations.conversation import Message
from casewright.files.formats.documents import parse_json
from casewright.files.formats.models import Record, validated
from casewright.files.storage.files import decode
from casewright.gate.classic import ClassicRule
from casewright.gate.stored import GateRule
from casewright.operations.answers import Answer, Status, decided
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.prompts.tuning.run_files import RunFiles
from casewright.targets.protocol import Request


@operation("prompt gate")
def gate(
    here: Context,
    *,
    files: RunFiles,
    min_train_gain: Annotated[float, Flag("For the classic rule.")] = ClassicRule.min_train_gain,
    max_test_drop: Annotated[float, Flag("For the classic rule.")] = ClassicRule.max_test_drop,
    force: Annotated[bool, Flag("Gate runs of different suites.")] = False,
    rule: Annotated[GateRule, Flag("`evidence` allows for noise, and may be INCONCLUSIVE.")] = "classic",
) -> Answer[None]:
    """Gate four of Prompt Rail's run files. Exits with 0 for KEEP, 1 for REVERT and 3 for OVERFIT."""
    classic = ClassicRule(min_train_gain=min_train_gain, max_test_drop=max_test_drop)
    verdict = files.gate(rule, classic, here.warn, force=force)
    scores = {"rule": rule, "train": verdict.train.candidate, "test": verdict.test and verdict.test.candidate}
    told = decided(verdict.decision, verdict.reason)
    return Answer(None, verdict.to_json() | scores, [told], Status.of_decision(verdict.decision))


class _RunnerInput(Record):
    prompt: str
    case: str = "case"
    vars: dict[str, Any] = Field(default_factory=dict)


@operation("prompt call")
def call(here: Context, target: Annotated[str, Flag(offers="targets")]) -> Answer[None]:
    """Act as a runner for Prompt Rail's scripts: read {prompt, case, vars}, and print a target's answer."""
    given = validated(_RunnerInput.model_validate, parse_json(decode(here.piped(), "stdin"), "stdin"), "stdin")
    asked, messages = str(given.vars.get("input", "")), [Message(role="user", content=given.prompt)]
    if asked not in given.prompt:  # The prompt had no placeholder, so it is the system message.
        messages = [Message(role="system", content=given.prompt), Message(role="user", content=asked)]
    reply = ask_once(here.project, target, Request(messages, asked or given.prompt, given.case, given.vars))
    if reply.truncated:
        raise UnfinishedError("the reply was cut short", remedy="Raise the target's token limit.")
    return Answer(None, reply.output.encode(), [reply.output.encode()])
