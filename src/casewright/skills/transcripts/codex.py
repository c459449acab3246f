"""Codex's transcripts. It has no tool for skills: to load one is to read its file."""

import json
import re
from typing import Any

from casewright.conversations.skill_loads import skill_read_by
from casewright.skills.transcripts.turns import AgentSession, Call

KINDS = (
    "compacted",
    "dynamic_tools_updated",
    "event_msg",
    "inter_agent_communication",
    "inter_agent_communication_metadata",
    "realtime_item",
    "response_item",
    "retained_context",
    "security_risk_score",
    "session_meta",
    "token_usage_record",
    "turn_context",
    "world_state",
)
_SHELLS = ("exec_command", "shell", "shell_command")
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update) File: (.+)", re.MULTILINE)
_EXIT = re.compile(r'(?:exited with code|Exit code:|"exit_code":) ?(\d+)')


class CodexReader:
    def __init__(self, session: AgentSession) -> None:
        self._session = session
        self._pending: dict[str, Call] = {}

    def read(self, record: dict[str, Any]) -> None:
        session, payload = self._session, record.get("payload") or {}
        match record.get("type"), payload.get("type"):
            case "session_meta", _:
                session.project = payload.get("cwd", "")
                session.is_subagent = isinstance(source := payload.get("source"), dict) and "subagent" in source
            case "compacted", _:
                session.begin(None)
            case "event_msg", "user_message":
                self._typed(payload["message"])
            case "event_msg", "token_count":
                used = (payload.get("info") or {}).get("last_token_usage") or {}
                session.turns[-1].tokens += used.get("total_tokens", 0) - used.get("cached_input_tokens", 0)
            case "response_item", "message" if payload.get("role") == "user":
                self._typed("\n".join(block["text"] for block in payload["content"] if block["type"] == "input_text"))
            case "response_item", "function_call" | "custom_tool_call":
                self._called(payload)
            case "response_item", "function_call_output" | "custom_tool_call_output":
                if call := self._pending.pop(payload.get("call_id", ""), None):
                    output = str(payload.get("output"))
                    status = _EXIT.search(output[:300]) or _EXIT.search(output[-300:])
                    call.failed, call.result_size = bool(status and int(status[1])), len(output)
            case kind, _ if kind not in KINDS:
                session.unknown += 1

    def _typed(self, text: str) -> None:
        turn, text = self._session.turns[-1], text.strip()
        if text.startswith("<skill>") and (name := re.search(r"<name>(.*?)</name>", text)):
            turn.invoked = name[1]
        elif text.startswith("<turn_aborted>"):
            turn.interrupted = True
        elif (
            text
            and not text.startswith(("<", "# AGENTS.md"))
            and (turn.calls or not text.startswith(turn.prompt or "\0"))
        ):
            self._session.begin(text)  # Each prompt is recorded twice.

    def _called(self, payload: dict[str, Any]) -> None:
        name, session = payload["name"], self._session
        if name == "apply_patch":
            patch = payload.get("input") or json.loads(payload["arguments"])["input"]
            calls = [session.did("edit", path) for path in _PATCHED.findall(patch)]
        elif name in _SHELLS:
            given = json.loads(payload["arguments"])
            command = given.get("cmd") or given.get("command") or ""
            command = command if isinstance(command, str) else command[-1] if "-lc" in command else " ".join(command)
            calls = [session.did("load", skill) if (skill := skill_read_by(command)) else session.did("run", command)]
        else:
            calls = [session.did("other", name)]
        self._pending |= {payload.get("call_id", ""): call for call in calls[:1]}
