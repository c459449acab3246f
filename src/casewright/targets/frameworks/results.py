"""A framework's result as a conversation, and a conversation as that framework's history."""

from collections.abc import Sequence
from itertools import dropwhile
from typing import Any

from casewright.checks.evidence import UNSEEN_WORK
from casewright.conversations.conversation import Conversation, Message, UnknownPart, Usage
from casewright.conversations.delegation import UNNAMED
from casewright.conversations.dialects import read_messages
from casewright.conversations.usage import recorded_usage
from casewright.conversations.values import parsed
from casewright.files.formats.documents import as_text
from casewright.targets.frameworks import langchain
from casewright.targets.frameworks.langchain import Step
from casewright.targets.protocol import CrashError, Request, VoidError
from casewright.targets.recorder import FRAMEWORK
from casewright.targets.replies import read_result, reply_from

_SDK_ERROR = "An error occurred while running the tool"
"""How the OpenAI Agents SDK tells the model of a tool's exception. Its item has no other mark."""
_OUT_OF_SIGHT = "an agent ran outside the contextvars of any call under way, so await it or use asyncio.to_thread"
_TASK_LEFT = "a task that the function started was still running when it returned, so await it"
_DIRECT = "a model was offered tools outside the framework, so instrument its client with OpenTelemetry"
_MISFIT = "Casewright's hooks do not fit this release of {}, so upgrade Casewright or install another release"
_BROKE_OFF = "an agent's run broke off or had not ended, and left no record of what it did"


def read_returned(value: Any, request: Request) -> Conversation:
    """What a function returned, after the recorder."""
    if not (isinstance(value, dict) and FRAMEWORK in value):
        return read_result(value, request.messages)
    if value["is_void"]:
        raise VoidError(_MISFIT.format(", ".join(value["misfits"])))
    try:
        reply = _conversation(value, request) if value[FRAMEWORK] else _completed(value, request)
    except ValueError as error:
        raise CrashError(f"its steps are not valid: {error}") from None
    return with_misfits(reply, value["misfits"])


def with_misfits(reply: Conversation, misfits: Sequence[str]) -> Conversation:
    """Where a hook did not fit its library, calls may be missing from whatever the reply shows."""
    return _with_unread(reply, _unseen({_MISFIT.format(", ".join(misfits)): True})) if misfits else reply


def _with_unread(reply: Conversation, unread: tuple[UnknownPart, ...]) -> Conversation:
    *before, last = reply.replies
    steps = (*before, last.replace(unread=unread + last.unread))
    return reply.replace(steps=steps, passages=reply.passages if reply.steps else ())


def facts_for(request: Request) -> dict[str, Any]:
    """What a function is given. A turn that a framework answered is in `messages` as that framework wrote it."""
    facts = request.for_program()
    if not any(map(_history_in, request.messages)):
        return facts
    messages: list[dict[str, Any]] = []
    start = 0
    for message in request.messages:
        if history := _history_in(message):
            messages[start:] = history
        elif not message.agent and message.role != "tool":
            messages.append({"role": message.role, "content": message.text})
            start = len(messages) if message.role == "user" else start
    return facts | {"messages": messages}


def _history_in(message: Message) -> Any:
    return message.native.get("history") if isinstance(message.native, dict) else None


def _conversation(value: dict[str, Any], request: Request) -> Conversation:
    output, runs = value["output"], value["runs"]
    earlier = [one for message in request.messages for one in _history_in(message) or ()]
    if value[FRAMEWORK] == "langchain":
        turn = langchain.latest_turn(value["history"], request.messages[-1].text)
        turn = langchain.without_earlier(turn, earlier, value["events"])
        written = langchain.steps_of(turn, value["events"])
        asked = next((step["agent"] for step in written if not step.get("is_hidden")), None)
        steps, history = _read(written, None, asked), list(map(langchain.as_history, turn))
        output = langchain.text_of(turn[-1]) if output is None and turn else output
        is_unseen = not value["events"]
    else:
        [main] = [run for run in runs if run["is_main"]]
        written, history = main["steps"] or [], value["history"]
        if main["resumes"]:  # It repeats the turn in which it stopped.
            written = list(dropwhile(lambda step: all(one in earlier for one in step["messages"]), written))
            history = list(dropwhile(earlier.__contains__, history))
        steps = _read(written, main["agent"], main["agent"])
        steps[-1:-1] = _read(langchain.steps_of([], value["events"]), "agent", None)
        is_unseen = main["is_unseen"]
    steps = _with_requests(_with_other_runs(steps, runs), value["requests"])
    given = (
        reply_from(value["reply"], request.messages) if (value.get("reply") or {}).get("output") is not None else None
    )
    if output is None:
        output = next((step.text for step in reversed(steps) if step.role == "assistant"), "")
    answer = given.output if given else as_text(output)
    steps = _ending_in(answer, steps)
    is_stray = _has_stray_calls(value) or (is_unseen and any(step.tool_calls for step in steps))
    unseen = _unseen({_OUT_OF_SIGHT: is_stray, _TASK_LEFT: value["has_task_left"]})
    steps[-1] = steps[-1].replace(unread=steps[-1].unread + unseen)
    if value[FRAMEWORK] == "pydantic-ai":
        start = next((index for index, one in enumerate(history) if one["kind"] == "response"), 0)
        history = [{"role": "assistant", "content": answer, "pydantic_ai": history[start:]}]
    steps[-1] = steps[-1].replace(native={"history": history})
    whole = Conversation.of(steps).replace(output=answer, reported=("calls", "steps"))
    return _with_given(whole, given) if given else whole


def _unseen(causes: dict[str, Any]) -> tuple[UnknownPart, ...]:
    return tuple(UnknownPart(kind=f"{UNSEEN_WORK}: {cause}") for cause, holds in causes.items() if holds)


def _with_requests(steps: list[Message], requests: Sequence[dict[str, Any]]) -> list[Message]:
    """A model class of the application's own makes such requests too, and the framework has already shown those."""

    def gist(said: Sequence[Message]) -> object:
        tokens = [(one.usage.input_tokens, one.usage.output_tokens) for one in said if one.usage]
        return [call.id for one in said for call in one.tool_calls] or ("".join(one.text for one in said), tokens)

    shown = [gist([one]) for one in steps]
    added: list[Message] = []
    for request in requests:
        if request["steps"] is None and request["has_tools"]:
            added.append(Message(role="assistant", content="", agent=UNNAMED, unread=_unseen({_DIRECT: True})))
        elif (said := _read(request["steps"] or (), UNNAMED, None)) and gist(said) in shown:
            shown.remove(gist(said))
        else:
            added += said
    return [*steps[:-1], *added, *steps[-1:]]


def _has_stray_calls(value: dict[str, Any]) -> bool:
    """Nothing tells whose they are, so any call that was under way may have made them."""
    return value["has_stray_call"] or any(
        run["steps"] is None or any(one.tool_calls or one.unread for one in _read(run["steps"], None, None))
        for run in value["strays"]
    )


def _completed(value: dict[str, Any], request: Request) -> Conversation:
    """The function wrote its own account. If that lists calls, those that it left out are added."""
    given = read_result(value["reply"], request.messages)
    seen = _with_other_runs(_read(langchain.steps_of([], value["events"]), "agent", None), value["runs"])
    known, seen = set(map(id, seen)), _with_requests(seen, value["requests"])
    if "calls" not in given.reported:  # Its spans may yet tell them, but would not show these.
        is_direct = any(one.tool_calls or one.unread for one in seen if id(one) not in known)
        unseen = _unseen({_DIRECT: is_direct, _TASK_LEFT: value["has_task_left"]})
        return _with_unread(given, unseen) if unseen else given
    told = {call.name for call in given.tool_calls}
    missed: list[Message] = []
    for step in seen:
        calls = tuple(call for call in step.tool_calls if call.name not in told)
        is_result = step.role == "tool" and any(
            call.id == step.tool_call_id for one in missed for call in one.tool_calls
        )
        if calls or is_result or step.unread:
            missed.append(step.replace(tool_calls=calls, usage=None, handoff=None))
    if unseen := _unseen({_OUT_OF_SIGHT: _has_stray_calls(value), _TASK_LEFT: value["has_task_left"]}):
        missed.append(Message(role="assistant", content="", unread=unseen))
    if not missed:
        return given
    return given.replace(
        steps=(*missed, *given.replies),
        tool_calls=Conversation.of(missed).tool_calls + given.tool_calls,
        passages=given.passages if given.steps else (),
    )


def _with_given(whole: Conversation, given: Conversation) -> Conversation:
    """What the function says beside its messages counts too."""
    steps = list(whole.steps)
    if given.usage:
        steps = [step.replace(usage=None) for step in steps[:-1]] + [steps[-1].replace(usage=given.usage)]
    seen = {call.name for call in whole.tool_calls}
    if more := tuple(call for call in given.replies[0].tool_calls if call.name not in seen):
        steps[-1] = steps[-1].replace(tool_calls=steps[-1].tool_calls + more)
    if unread := tuple(part for one in given.steps for part in one.unread):
        steps[-1] = steps[-1].replace(unread=steps[-1].unread + unread)
    made = Conversation.of(steps)
    reported = tuple(dict.fromkeys((*whole.reported, *given.reported)))
    reasoning = given.reasoning or made.reasoning
    return given.replace(
        steps=made.steps, tool_calls=made.tool_calls, usage=made.usage, reasoning=reasoning, reported=reported
    )


def _ending_in(answer: str, steps: list[Message]) -> list[Message]:
    last = steps[-1] if steps else None
    is_speech = last and last.role == "assistant" and not (last.tool_calls or last.handoff)
    if last and is_speech and parsed(last.text.strip()) in ("", parsed(answer.strip())):
        return [*steps[:-1], last.replace(content=answer)]
    return [*steps, Message(role="assistant", content=answer)]


def _read(written: Sequence[Step], agent: str | None, asked: str | None) -> list[Message]:
    """`agent` speaks wherever a step names nobody. The agent that was `asked` has no name in a conversation."""
    prompted: set[tuple[str, str]] = set()
    messages: list[Message] = []
    for step in written:
        name = step.get("agent") or agent
        name = None if name == asked else name
        if name and step.get("system") and (name, step["system"]) not in prompted:
            prompted.add((name, step["system"]))
            messages.append(Message(role="system", content=step["system"], agent=name))
        said = [one.replace(agent=name) for one in read_messages(step["messages"]) if one.role in ("assistant", "tool")]
        said = [
            one.replace(failed=True) if one.role == "tool" and one.text.startswith(_SDK_ERROR) else one for one in said
        ]
        if usages := [usage for counts in step.get("usage", ()) if (usage := recorded_usage(counts))]:
            said = said or [Message(role="assistant", content="", agent=name)]
            last = max((index for index, one in enumerate(said) if one.role == "assistant"), default=0)
            said[last] = said[last].replace(usage=Usage.total(usages))
        messages += said
        if target := step.get("handoff"):
            is_own = messages and messages[-1].role == "assistant" and messages[-1].agent == name
            speech = messages.pop() if is_own else Message(role="assistant", content="", agent=name)
            messages.append(speech.replace(handoff=target))
    return messages


def _with_other_runs(steps: list[Message], runs: Sequence[dict[str, Any]]) -> list[Message]:
    """Each stands before the result of the call that made it. Else it comes first, or just before the answer."""
    front = 0 if any(run["is_main"] for run in runs) else None
    for run in runs:
        if run["is_main"]:
            front = None
            continue
        if run["steps"] is None:
            unread = _unseen({_BROKE_OFF: True})
            inner = [Message(role="assistant", content="", agent=run["agent"], unread=unread)]
        else:
            is_earlier_part = run["is_asked"] and not run["call"] and front is not None
            inner = _read(run["steps"], run["agent"], run["agent"] if is_earlier_part else None)
        results = (index for index, one in enumerate(steps) if run["call"] and one.tool_call_id == run["call"])
        place = next(results, max(len(steps) - 1, 0) if front is None else front)
        steps[place:place] = inner
        front = None if front is None else front + len(inner)
    return steps
