"""The streams of events that Claude Code and Codex print, as conversations."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.text import cut_short, one_line
from casewright.conversations.conversation import Conversation, Message, ToolCall, UnknownPart, Usage
from casewright.conversations.delegation import asked_by, said_by, with_unseen_work, with_work
from casewright.conversations.dialects import read_messages
from casewright.conversations.usage import read_usage
from casewright.files.formats.documents import as_text, with_texts
from casewright.programs.machine_paths import portable
from casewright.programs.processes import ProcessResult
from casewright.targets.models.faults import FLAGGED, SPENT, TOP_UP
from casewright.targets.outages import failure_of_process, failure_of_text
from casewright.targets.protocol import AllowanceError, VoidError
from casewright.targets.replies import ended

MAX_RESULT_LENGTH = 20_000
CODEX_TOOLS = ("command_execution", "file_change", "web_search", "mcp_tool_call", "collab_tool_call")
# By Claude Code's names for the errors that every trial would meet.
REMEDIES = {
    "authentication_failed": "Log the agent in, or check the key in its environment.",
    "model_not_found": "Check the model's name in the target's command.",
}


def storable(step: Message, folder: Path) -> Message:
    """Without this machine's paths, and with a tool's result cut to its limit."""
    step = Message.model_validate(with_texts(step.to_json(), partial(portable, folder=folder)))
    return step.replace(content=cut_short(step.text, MAX_RESULT_LENGTH)) if step.role == "tool" else step


def _with_steps(reply: Conversation, steps: list[Message]) -> Conversation:
    """The answer is always among them. One alone says no more than the reply does."""
    said = (step.text for step in steps if step.role == "assistant" and not step.agent)
    if reply.output and not any(reply.output in text for text in said):
        steps = [*steps, Message(role="assistant", content=reply.output)]
    return reply.replace(steps=tuple(steps)) if len(steps) > 1 or any(one.unread for one in steps) else reply


def _events(finished: ProcessResult) -> Iterator[dict[str, Any]]:
    for line in finished.stdout.split("\n"):
        with suppress(ValueError, RecursionError):
            if isinstance(event := json.loads(line), dict):
                yield event


def _failure(said: Any, kind: str | None, usage: Usage | None = None) -> Exception:
    cause = f"the agent failed: {one_line(as_text(said), 300)}"
    if kind == "billing_error" or SPENT.search(cause):
        return AllowanceError(cause, remedy=TOP_UP)
    return UsageError(cause, remedy=REMEDIES[kind]) if kind in REMEDIES else VoidError(cause, usage)


def read_claude(finished: ProcessResult) -> Conversation:
    """An agent that was refused, or ran out of turns or budget, exits with an error but has given a reply."""
    events = list(_events(finished))
    results = [event for event in events if event.get("type") == "result"]
    if not results:
        raise failure_of_process(finished, "its stream has no result; use --output-format stream-json --verbose")
    result = results[-1]
    calls = _claude_calls(events)
    steps = _claude_steps(events, calls)
    reply = Conversation(output="", tool_calls=tuple(calls.values()), usage=_claude_usage(result))
    if result.get("stop_reason") == "refusal":  # Its text is the program's notice, not the model's answer.
        return _with_steps(reply.replace(refused=True), steps)
    own = [event for event in events if event.get("type") == "assistant" and not event.get("parent_tool_use_id")]
    said = [block["text"] for event in own for block in _blocks(event) if block["type"] == "text"]
    reply = _with_steps(reply.replace(output=as_text(result.get("result") or (said[-1] if said else ""))), steps)
    if result.get("subtype") in ("error_max_turns", "error_max_budget_usd"):
        return reply.replace(truncated=True)
    if result.get("is_error") or result.get("subtype", "success") != "success":
        cause = result.get("result") or result.get("errors") or result.get("subtype")
        if not (result.get("result") or (own and own[-1].get("error"))):  # Its provider's errors come with these.
            raise failure_of_text(f"the agent failed: {one_line(as_text(cause), 300)}", as_text(cause), reply.usage)
        raise _failure(cause, own[-1].get("error") if own else None, reply.usage)
    return ended(reply, result.get("stop_reason"))


def _blocks(event: dict[str, Any]) -> list[dict[str, Any]]:
    content = event["message"]["content"] if event.get("type") in ("assistant", "user") else None
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return content if isinstance(content, list) else []


def _claude_calls(events: list[dict[str, Any]]) -> dict[str, ToolCall]:
    calls: dict[str, ToolCall] = {}
    for event in events:
        agent = asked_by(calls.get(asker)) if (asker := event.get("parent_tool_use_id")) else None
        for block in _blocks(event):
            if block["type"] == "tool_use":
                calls[block["id"]] = ToolCall(name=block["name"], input=block.get("input"), agent=agent)
            elif block["type"] == "tool_result" and block.get("is_error") and block["tool_use_id"] in calls:
                calls[block["tool_use_id"]] = calls[block["tool_use_id"]].replace(failed=True)
        for denial in event.get("permission_denials") or ():
            call = calls.get(denial["tool_use_id"]) or ToolCall(
                name=denial["tool_name"], input=denial.get("tool_input")
            )
            calls[denial["tool_use_id"]] = call.replace(failed=True, denied=True)
    return calls


def _claude_steps(events: list[dict[str, Any]], calls: dict[str, ToolCall]) -> list[Message]:
    """Sub-agents work side by side, and each of their events names the call that started them."""
    threads: dict[str | None, list[dict[str, Any]]] = {}
    for event in events:
        threads.setdefault(event.get("parent_tool_use_id") or None, []).append(event)
    main = list(_claude_thread(threads.pop(None, []), calls))
    work: dict[str | None, list[Message]] = {
        asker: said_by(asked_by(calls.get(str(asker))), list(_claude_thread(own, calls)))
        for asker, own in threads.items()
    }
    return with_work(main, work)


def _claude_thread(events: list[dict[str, Any]], calls: dict[str, ToolCall]) -> Iterator[Message]:
    """A message comes a block at a time, each with its id and its usage so far."""
    written: dict[object, dict[str, Any]] = {}
    for position, event in enumerate(events):
        speaks = (event.get("type") == "assistant" or event.get("parent_tool_use_id")) and not event.get("error")
        if blocks := [block for block in _blocks(event) if speaks or block["type"] in ("tool_use", "tool_result")]:
            message = written.setdefault(event["message"].get("id", position), {"role": event["type"], "content": []})
            message |= {"content": message["content"] + blocks, "usage": event["message"].get("usage")}
    for message in written.values():
        for step in read_messages([message]):
            marked = tuple(calls.get(str(call.id), call).replace(id=call.id, agent=None) for call in step.tool_calls)
            yield step.replace(tool_calls=marked, usage=read_usage(message["usage"]))


def _claude_usage(result: dict[str, Any]) -> Usage | None:
    """`usage` covers the main agent's last turn alone. `modelUsage` covers every turn and every subagent."""
    usages = [usage for counts in (result.get("modelUsage") or {}).values() if (usage := read_usage(counts))]
    return Usage.total(usages) if usages else read_usage(result.get("usage"))


def read_codex(finished: ProcessResult) -> Conversation:
    events = list(_events(finished))
    if not events and "--skip-git-repo-check was not specified" in finished.stderr:
        remedy = "Add --skip-git-repo-check to the target's command, after `exec`."
        raise UsageError("Codex will not start in a folder that is not a git repository", remedy=remedy)
    turns = [event for event in events if event.get("type") in ("turn.completed", "turn.failed")]
    if not turns:
        raise failure_of_process(finished, "its stream has no finished turn; use `codex exec --json`")
    items = [event["item"] for event in events if event.get("type") == "item.completed"]
    calls = tuple(_codex_call(item) for item in items if item["type"] in CODEX_TOOLS)
    steps = list(_codex_steps(items))
    if turns[-1]["type"] == "turn.failed":
        if FLAGGED.search(cause := turns[-1]["error"]["message"]):
            return _with_steps(Conversation(output="", tool_calls=calls, refused=True), steps)
        raise _failure(cause, "authentication_failed" if "status 401" in cause else None)
    said = [item["text"] for item in items if item["type"] == "agent_message"]
    reply = Conversation(
        output=said[-1] if said else "",
        tool_calls=calls,
        reasoning="\n\n".join(item["text"] for item in items if item["type"] == "reasoning") or None,
        usage=read_usage(turns[-1].get("usage")),
    )
    return _with_steps(reply, steps)


def _codex_steps(items: list[dict[str, Any]]) -> Iterator[Message]:
    """An item holds a call together with its result. Usage is given only for the whole turn."""
    for position, item in enumerate(items):
        if item["type"] == "agent_message":
            yield Message(role="assistant", content=item["text"])
        elif item["type"] in CODEX_TOOLS:
            call = _codex_call(item).replace(id=item.get("id") or f"item_{position}")
            error, result = item.get("error") or {}, item.get("result") or {}
            said = item.get("aggregated_output") or error.get("message") or result.get("content") or ""
            spawning = [call.id] if item["type"] == "collab_tool_call" and item.get("tool") == "spawn_agent" else []
            yield from with_unseen_work([Message(role="assistant", content="", tool_calls=(call,))], spawning)
            yield from read_messages(
                [{"role": "tool", "tool_call_id": call.id, "content": said, "failed": call.failed}]
            )
        elif item["type"] not in ("reasoning", "todo_list", "error"):  # It may be a new kind of call.
            yield Message(role="assistant", content="", unread=(UnknownPart(kind=str(item["type"]), written=item),))


def _codex_call(item: dict[str, Any]) -> ToolCall:
    name, status = item["type"], item.get("status")
    given: Any = {key: item[key] for key in ("command", "changes", "query", "tool", "prompt") if key in item}
    if name == "mcp_tool_call":
        name, given = f"mcp__{item['server']}__{item['tool']}", item.get("arguments")
    return ToolCall(name=name, input=given, failed=status in ("failed", "declined"), denied=status == "declined")
