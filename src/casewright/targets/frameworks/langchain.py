"""A LangGraph state's steps, together with the calls that were recorded and that the state leaves out."""

import re
from typing import Any

from casewright.conversations.dialects import read_messages
from casewright.files.formats.documents import as_text

Step = dict[str, Any]
"""As the recorder writes one: `messages`, and perhaps `agent`, `system`, `usage` and `handoff`."""

_HISTORY_KEYS = ("content", "id", "name", "tool_calls", "invalid_tool_calls", "tool_call_id", "status")
_ROLES = {"ai": "assistant", "aimessagechunk": "assistant", "human": "user"}


def text_of(message: dict[str, Any]) -> str:
    return "".join(one.text for one in read_messages([message]))


def latest_turn(state: list[dict[str, Any]], said: str) -> list[dict[str, Any]]:
    """A graph may write messages in the user's role itself, so the turn starts at what the user really said."""
    users = [index for index, one in enumerate(state) if one["type"] == "human"]
    real = [index for index in users if text_of(state[index]) == said]
    return state[max(real or [index for index in users if not state[index].get("name")], default=-1) + 1 :]


def without_earlier(
    turn: list[dict[str, Any]], earlier: list[dict[str, Any]], events: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """A graph that is resumed gets no new message of the user. A call that was edited on approval is shown again."""
    made = {event["message"]["id"] for event in events if "message" in event}
    told = {one["id"]: one for one in earlier if one.get("id") and one["id"] not in made}
    return [
        one | {"usage_metadata": None} if one.get("id") in told else one
        for one in turn
        if as_history(one) != told.get(one.get("id"))
    ]


def as_history(message: dict[str, Any]) -> dict[str, Any]:
    role = message.get("role") or _ROLES.get(message["type"].lower(), message["type"])
    return {"role": role, "content": ""} | {key: message[key] for key in _HISTORY_KEYS if message.get(key)}


def steps_of(turn: list[dict[str, Any]], events: list[dict[str, Any]]) -> list[Step]:
    """What the state leaves out stands before the next thing that happened and that it holds."""
    places = {one.get("tool_call_id") or one.get("id"): index for index, one in enumerate(turn)}
    places.pop(None, None)
    makers = {call["id"]: one.get("name") for one in turn for call in one.get("tool_calls") or ()}
    steps = [
        [_step(one, one.get("name") if one["type"] != "tool" else makers.get(one["tool_call_id"]))] for one in turn
    ]
    hidden: list[Step] = []
    for number, event in enumerate(events):
        message = event.get("message")
        if (place := places.get(message["id"] if message else event.get("call"))) is not None:
            steps[place][-1]["system"] = event.get("system")
            steps[place][:0], hidden = hidden, []
        elif message:
            agent = message.get("name") or event.get("within") or event.get("node") or "agent"
            makers |= {call["id"]: agent for call in message.get("tool_calls") or ()}
            hidden.append(_step(message, agent) | {"system": event.get("system"), "is_hidden": True})
        else:
            hidden.append(_tool_step(event, makers, f"invoked-{number}"))
    return _with_handoffs([step for group in (*steps[:-1], hidden, *steps[-1:]) for step in group])


def _step(message: dict[str, Any], agent: str | None) -> Step:
    return {"messages": [message], "agent": agent, "usage": list(filter(None, [message.get("usage_metadata")]))}


def _tool_step(event: dict[str, Any], makers: dict[str, Any], spare_id: str) -> Step:
    """A node may invoke a tool that no model asked for."""
    key = event.get("call") or spare_id
    call = {"role": "assistant", "tool_calls": [{"id": key, "name": event["tool"], "input": event["input"]}]}
    result = {"role": "tool", "tool_call_id": key, "content": as_text(event["result"]), "failed": event.get("failed")}
    messages = [result] if key in makers else [call, result]
    return {"messages": messages, "agent": makers.get(key, event.get("within")), "is_hidden": True}


def _with_handoffs(steps: list[Step]) -> list[Step]:
    """A call is a handoff when it is named for the agent that speaks next, so `transfer_to_savings` stays a call."""
    handoffs: dict[str, str] = {}
    speaker = None
    for step in reversed(steps):
        if (message := step["messages"][0]).get("type") == "ai":
            name = re.sub(r"\s+", "_", speaker or "").lower()
            names = (f"transfer_to_{name}", f"transfer_back_to_{name}")
            calls = message.get("tool_calls") or []
            if speaker and speaker != step["agent"] and (found := [one for one in calls if one["name"] in names]):
                handoffs |= {one["id"]: speaker for one in found}
                rest = {"tool_calls": [one for one in calls if one not in found], "additional_kwargs": {}}
                step |= {"messages": [message | rest | {"content": text_of(message)}], "handoff": speaker}
            speaker = step["agent"]
    return [step for step in steps if step["messages"][0].get("tool_call_id") not in handoffs]
