"""Codex's transcripts. It has no tool for skills: to load one is to read its file."""

import json
import re
from typing import Any

from casewright.conversations.dialects import is_message
from casewright.conversations.skill_loads import skill_read_by
from casewright.conversations.transcripts.events import TranscriptListener, TranscriptParser
from casewright.conversations.values import label, present, table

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
_SHELLS = ("exec_command", "shell", "shell_command", "local_shell")
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update) File: (.+)", re.MULTILINE)
_EXIT = re.compile(r'(?:exited with code|Exit code:|"exit_code":) ?(\d+)')
_INJECTED = ("<environment_context>", "<user_instructions>", "# AGENTS.md", "<turn_aborted>", "<system-reminder>")


class CodexParser(TranscriptParser):
    def __init__(self, listener: TranscriptListener) -> None:
        super().__init__(listener)
        self._facts: dict[str, Any] = {}
        self._prompt: str | None = None
        """The latest, until a call follows it."""

    @staticmethod
    def claims(record: dict[str, Any]) -> bool:
        return {"type", "payload"} <= record.keys()

    def facts(self) -> dict[str, Any]:
        return self._facts

    def read(self, record: dict[str, Any]) -> None:
        payload = table(record["payload"])
        self.started = self.started or record.get("timestamp")
        match record.get("type"), payload.get("type"):
            case "response_item", _:
                self._item(payload)
            case "session_meta" | "turn_context" as kind, _:
                self._facts |= present({key: payload.get(key) for key in ("cwd", "model", "cli_version")})
                if kind == "session_meta":
                    self.session, self.project = self.session or payload.get("id"), payload.get("cwd", "")
                    self.is_subagent = isinstance(source := payload.get("source"), dict) and "subagent" in source
            case "compacted", _:
                self._prompt = None
                self._to.compacted()
            case "event_msg", "user_message":
                self._typed(payload["message"])
            case "event_msg", "token_count":
                info = table(payload.get("info"))
                total = table(info.get("total_token_usage"))
                self.total_counts = total or self.total_counts
                # The event also comes when only the rate limits have changed, with the same counts.
                self._to.used(total.get("total_tokens") or object(), info.get("last_token_usage"))
            case "event_msg", "error":
                self._to.failed(label(payload.get("message")))
            case kind, _ if kind not in KINDS:
                self.unknown += 1

    def _item(self, item: dict[str, Any]) -> None:
        match item.get("type"), item.get("role"):
            case "function_call" | "custom_tool_call", _:
                self._prompt = None
                self._to.produced(item)
            case "function_call_output" | "custom_tool_call_output", _:
                text = str(output := item.get("output"))
                status = _EXIT.search(text[:300]) or _EXIT.search(text[-300:])
                result = {"type": "tool_result", "tool_use_id": item.get("call_id"), "content": output}
                self._to.returned([result | {"is_error": bool(status and int(status[1]))}], False)
            case "local_shell_call" | "web_search_call" as kind, _:
                call = {"type": "function_call", "name": kind.removesuffix("_call"), "input": item.get("action")}
                self._to.produced(item | call)
            case _, "user":
                content = item["content"]
                parts = [content] if isinstance(content, str) else [one["text"] for one in content if "text" in one]
                if not (text := "\n".join(parts)).startswith(_INJECTED):
                    self._to.said(content)
                self._typed(text)
            case _, role if role != "developer" and is_message(item):  # As the developer it states its sandbox.
                self._to.produced(item)

    def _typed(self, text: str) -> None:
        text = text.strip()
        if text.startswith("<skill>") and (name := re.search(r"<name>(.*?)</name>", text)):
            self._to.invoked(name[1])
        elif text.startswith("<turn_aborted>"):
            self._to.interrupted()
        elif text and not text.startswith(("<", "# AGENTS.md", self._prompt or "<")):  # Each prompt is recorded twice.
            self._prompt = text
            self._to.typed(text)


def actions_of(call: dict[str, Any]) -> list[tuple[str, object]]:
    """What a call's item does (load, run, edit or other), and to what."""
    name = call["name"]
    if name == "apply_patch":
        patch = call.get("input") or json.loads(call["arguments"])["input"]
        return [("edit", path) for path in _PATCHED.findall(patch)]
    if name in _SHELLS:
        given = json.loads(call["arguments"]) if "arguments" in call else call["input"]
        command = given.get("cmd") or given.get("command") or ""
        command = command if isinstance(command, str) else command[-1] if "-lc" in command else " ".join(command)
        return [("load", skill) if (skill := skill_read_by(command)) else ("run", command)]
    return [("other", name)]
