"""Files that are one conversation, a record at a time: Claude Code's and Codex's transcripts, and plain messages."""

import re
from typing import Any

from casewright.conversations.conversation import Usage
from casewright.conversations.dialects import is_message
from casewright.conversations.payloads import messages_in
from casewright.conversations.usage import recorded_usage
from casewright.conversations.values import first, label, present, seconds, table
from casewright.traces.formats.logs import SESSIONS
from casewright.traces.spans import Span

_EXIT = re.compile(r'(?:exited with code|Exit code:|"exit_code":) ?(\d+)')
_INJECTED = (
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md",
    "<turn_aborted>",
    "<local-command-",
    "<system-reminder>",
    "<ide_opened_file>",
    "<ide_selection>",
)
_COMMAND = re.compile(r"<command-(?:name|args)>(.*?)</command-", re.DOTALL)
SUBAGENT = "it is a sub-agent's transcript"


class Transcript:
    format = "messages"

    def __init__(self) -> None:
        self.written: list[dict[str, Any]] = []
        self.session: str | None = None
        self.start = 0.0
        self.metadata: dict[str, Any] = {}
        self.usages: dict[object, Usage | None] = {}
        self.error: str | None = None
        self.why_empty = "it holds no messages"

    @staticmethod
    def claims(record: dict[str, Any]) -> bool:
        return is_message(record) and not first(record, *SESSIONS)

    def read(self, record: dict[str, Any]) -> None:
        self.written.append(record)

    def span(self) -> Span:
        if not (messages := messages_in(self.written, "user")):
            raise ValueError(self.why_empty)
        usages = [one for one in self.usages.values() if one]
        return Span(
            kind="whole",
            format=self.format,
            trace=self.session or "",
            session=self.session,
            start=self.start,
            asked=messages,
            usage=Usage.total(usages) if usages else None,
            error=self.error,
            metadata=present(self.metadata),
        )


class ClaudeTranscript(Transcript):
    format = "claude-code"

    def __init__(self) -> None:
        super().__init__()
        self._seen: set[object] = set()
        self._answers: dict[object, dict[str, Any]] = {}
        self._prompts: dict[object, int] = {}

    @staticmethod
    def claims(record: dict[str, Any]) -> bool:
        is_bookkeeping = bool(record.keys() & {"leafUuid", "snapshot"})
        return (
            "type" in record
            and "role" not in record
            and (is_bookkeeping or bool(record.keys() & {"sessionId", "parentUuid"}))
        )

    def read(self, record: dict[str, Any]) -> None:
        if record.get("isSidechain"):
            self.why_empty = SUBAGENT
        elif record.get("uuid") is None or record["uuid"] not in self._seen:
            self._seen.add(record.get("uuid"))
            self.session = label(record.get("sessionId")) or self.session
            self.start = self.start or seconds(record.get("timestamp"))
            self.metadata |= present({key: record.get(key) for key in ("cwd", "gitBranch", "version")})
            match record:
                case {"type": "assistant"}:
                    self._answered(record, record["message"])
                case {"type": "user"} if not (record.get("isMeta") or record.get("isCompactSummary")):
                    self._asked(record, record["message"]["content"])
                case {"attachment": {"type": "queued_command", "prompt": prompt}}:
                    self.written.append({"role": "user", "content": prompt})

    def _answered(self, record: dict[str, Any], message: dict[str, Any]) -> None:
        """Each block of an answer is a record of its own, and repeats the answer's usage."""
        content, key = message["content"], message.get("id") or object()
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else list(content)
        if record.get("isApiErrorMessage"):
            self.error = "\n".join(block.get("text", "") for block in blocks)
            return
        if key not in self._answers:
            self.written.append(self._answers.setdefault(key, {"role": "assistant", "content": []}))
        self._answers[key]["content"] += blocks
        self.usages[key] = recorded_usage(message.get("usage"))
        self.metadata |= present({"model": message.get("model")})

    def _asked(self, record: dict[str, Any], content: Any) -> None:
        is_result = isinstance(content, list) and any("tool_use_id" in block for block in content)
        if not is_result and (parent := record.get("parentUuid")):
            # A second prompt after one message means that the user went back to it.
            del self.written[self._prompts.setdefault(parent, len(self.written)) :]
        if isinstance(content, list):
            content = [block for block in content if not str(table(block).get("text")).startswith(_INJECTED)]
        elif content.startswith("<command-"):
            typed = " ".join(_COMMAND.findall(content)).strip()
            self.written.append({"role": "user", "content": typed, "is_command": True})
            return
        elif content.startswith(_INJECTED):
            # A command with output of its own, such as /clear, was never put to the model.
            if content.startswith("<local-command-std") and self.written and self.written[-1].get("is_command"):
                self.written.pop()
            return
        if content:
            self.written.append({"role": "user", "content": content})


class CodexTranscript(Transcript):
    format = "codex"

    @staticmethod
    def claims(record: dict[str, Any]) -> bool:
        return {"type", "payload"} <= record.keys()

    def read(self, record: dict[str, Any]) -> None:
        payload = table(record["payload"])
        self.start = self.start or seconds(record.get("timestamp"))
        match record["type"], payload.get("type"):
            case "session_meta" | "turn_context" as kind, _:
                self.session = self.session or (label(payload.get("id")) if kind == "session_meta" else None)
                self.metadata |= present({key: payload.get(key) for key in ("cwd", "model", "cli_version")})
            case "event_msg", "token_count":
                self.usages[""] = recorded_usage(
                    table(payload.get("info")).get("total_token_usage")
                ) or self.usages.get("")
            case "event_msg", "error":
                self.error = label(payload.get("message"))
            case "response_item", "function_call_output" | "custom_tool_call_output":
                status = _EXIT.search(str(output := payload.get("output"))[:300]) or _EXIT.search(str(output)[-300:])
                failed = bool(status and int(status[1]))
                self.written.append(
                    {"role": "tool", "tool_call_id": payload.get("call_id"), "content": output, "failed": failed}
                )
            case "response_item", "local_shell_call" | "web_search_call" as kind:
                call = {"type": "function_call", "name": kind.removesuffix("_call"), "input": payload.get("action")}
                self.written.append(payload | call)
            case "response_item", _ if is_message(payload):
                role = payload.get("role")  # Codex speaks as the developer to state its sandbox and its mode.
                is_injected = role == "user" and messages_in(payload, "user")[0].text.startswith(_INJECTED)
                if not (is_injected or role == "developer"):
                    self.written.append(payload)
