"""The case that a trace becomes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from casewright.base.errors import UsageError
from casewright.batches.files import input_from
from casewright.conversations.conversation import Message, ToolCall, history, main_thread, results_in
from casewright.conversations.masks import Mask
from casewright.dataset.case import MAX_ID_LENGTH
from casewright.files.formats.documents import as_text
from casewright.runs.modes.definitions import TAG as MODE_TAG
from casewright.runs.modes.definitions import FailureMode
from casewright.traces.modes.summary import avoiding
from casewright.traces.reading.trace import Trace

TAG = "from-trace"
Exchange = tuple[ToolCall, Message]


@dataclass(frozen=True)
class Promotion:
    trace: Trace
    step: int
    """The case stops at the user's last message up to here, and the target answers that afresh."""
    scripted: bool = False
    """The target gives the earlier answers too, and the user's later messages become turns."""
    system: bool = True

    def __post_init__(self) -> None:
        self.trace.require_step(self.step)
        if not any(one.is_users for one in self.trace.messages[: self.step]):
            cause = f"the user has said nothing by step {self.step}"
            raise UsageError(cause, place=self.trace.name, remedy="Choose a later step, or another trace.")

    @property
    def _turn(self) -> slice:
        """What answered that message."""
        messages = self.trace.messages
        asked = [number for number, one in enumerate(messages, 1) if one.is_users]
        start = max(number for number in asked if number <= self.step)
        return slice(start, min((number - 1 for number in asked if number > start), default=len(messages)))

    @property
    def unrecorded(self) -> list[ToolCall]:
        """The calls that the case has no result for."""
        calls = _calls(main_thread(self.trace.messages[: self._turn.stop]))
        return [call for call, result in calls if not _can_replay(call, result)]

    @property
    def unoffered(self) -> list[str]:
        """The tools that the model had, but that the case cannot offer, since it has no result of theirs."""
        recording, replayed = self.trace.row.trace, {one["name"] for one in self._results()}
        return [tool["name"] for tool in recording.tools if tool["name"] not in replayed] if recording else []

    def fields(self, modes: Sequence[FailureMode], mask: Mask) -> dict[str, Any]:
        """As a proposal gives them. They are masked afresh: an import may have had fewer rules, or none."""
        trace, grade = self.trace, self.trace.grade
        before = history(trace.messages[: self._turn.start])
        said = [one for one in before if self.system or one.role in ("user", "assistant")]
        first = next((index for index, one in enumerate(said) if one.role == "assistant"), len(said))
        cut = max(first, 1 + [one.role for one in said].index("user")) if self.scripted else len(said)
        note = grade.comment and (avoiding(grade.comment) if trace.verdict == "fail" else grade.comment)
        later = [one.text for one in said[cut:] if one.role == "user" and one.text.strip()]
        results = list(self._results())
        # Only what was said is masked. In a tool's schema, a key such as `password` holds no password.
        opening, later, note, exchanged = mask.whole(
            [input_from(said[:cut]), later, note, [[one["input"], one["result"]] for one in results]],
            beside=[trace.metadata, *([one.text, [call.input for call in one.tool_calls]] for one in trace.messages)],
        )
        for one, (given, result) in zip(results, exchanged, strict=True):
            one |= {"input": given, "result": result}
        rubric = dict.fromkeys(filter(None, [note, *(mode.line for mode in modes)]))
        fields = {
            "id": case_id_of(trace.run.name, trace.name),
            "input": opening,
            "turns": [{"user": text} for text in later],
            "tool_results": results,
            "rubric": [line.replace("{{", "{ {") for line in rubric],  # Double braces would name a variable.
            "checks": [mode.check.to_json() for mode in modes if mode.check],
            "tags": [TAG, *(MODE_TAG + mode.name for mode in modes)],
            "notes": f"From step {self.step} of `casewright traces show {trace.run.name} {trace.name}`.",
        }
        return {name: value for name, value in fields.items() if value}

    def _results(self) -> Iterator[dict[str, Any]]:
        messages, recording = self.trace.messages, self.trace.row.trace
        earlier = _exchanges(main_thread(messages[: self._turn.start]))
        own = _exchanges(main_thread(messages[: self._turn.stop])[len(main_thread(messages[: self._turn.start])) :])
        if not self.scripted:  # The target starts at this turn, so a call made before it gets its latest result.
            latest = {_gist(call): (call, result) for call, result in earlier}
            earlier = [one for gist, one in latest.items() if gist not in {_gist(call) for call, _ in own}]
        untold = {tool["name"]: tool for tool in recording.tools} if recording else {}
        for call, result in [*earlier, *own]:
            tool = untold.pop(call.name, {})
            told = {key: tool[key] for key in ("description", "parameters") if tool.get(key)}
            yield {"name": call.name, "input": call.input or {}, "result": result.text, "failed": result.failed, **told}


def case_id_of(batch: str, trace: str) -> str:
    return f"{batch}-{trace.replace(':', '-')}"[-MAX_ID_LENGTH:]


def modes_of(trace: Trace, modes: Mapping[str, FailureMode], chosen_for: str | None = None) -> list[FailureMode]:
    """Those that a person gave it, or where nobody has judged it, those that detectors found."""
    found = (name for name in trace.findings if not trace.verdict or name == chosen_for)
    names = dict.fromkeys([*trace.grade.modes, *found])
    return [modes.get(name, FailureMode(name)).in_run(trace.run.name) for name in names]


def _calls(messages: Sequence[Message]) -> Iterator[tuple[ToolCall, Message | None]]:
    return zip((call for one in messages for call in one.tool_calls), results_in(messages), strict=True)


def _can_replay(call: ToolCall, result: Message | None) -> bool:
    return result is not None and isinstance(call.input or {}, dict)


def _exchanges(messages: Sequence[Message]) -> list[Exchange]:
    return [(call, result) for call, result in _calls(messages) if result and _can_replay(call, result)]


def _gist(call: ToolCall) -> tuple[str, str]:
    return call.name, as_text(dict(sorted((call.input or {}).items())))
