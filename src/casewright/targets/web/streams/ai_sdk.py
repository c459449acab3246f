"""The AI SDK's UI message stream, and the data stream that it had before version 5."""

from typing import Any

from casewright.conversations.values import first, table
from casewright.targets.streams.builder import Builder, UnknownEventError, extend
from casewright.targets.streams.events import Event

_SILENT = (
    "text-start",
    "text-end",
    "reasoning-start",
    "reasoning-end",
    "finish-step",
    "source-url",
    "source-document",
    "tool-approval-request",
    "tool-approval-response",
)
_INPUTS = ("tool-input-start", "tool-input-delta", "tool-input-available", "tool-input-error")
_OF_A_CALL = (*_INPUTS, "tool-output-available", "tool-output-error", "tool-output-denied")
_CODES = {
    "0": "text-delta",
    "g": "reasoning-delta",
    "9": "tool-input-available",
    "a": "tool-output-available",
    "b": "tool-input-start",
    "c": "tool-input-delta",
    "d": "finish",
    "f": "start-step",
    **dict.fromkeys("28ehijk", "data-"),
}
_ENDINGS = {"tool-calls": "tool_calls", "content-filter": "content_filter"}


class AiSdkBuilder(Builder):
    def __init__(self) -> None:
        super().__init__()
        self._parts: list[dict[str, Any]] = []
        self._texts: dict[str, dict[str, Any]] = {}
        self._calls: dict[str, dict[str, Any]] = {}
        self._results: dict[str, dict[str, Any]] = {}
        """They are held back until the step has made all its calls."""
        self.responses.append({"role": "assistant", "parts": self._parts, "finishReason": None})

    @staticmethod
    def knows(event: Event) -> bool:
        """Many an application has a `start` and a `finish` of its own."""
        match event.value:
            case {"type": "start-step"} | {"type": "text-start" | "reasoning-start", "id": _}:
                return True
            case {"type": "text-delta", "delta": str()}:
                return True
            case {"type": "tool-input-start" | "tool-input-available", "toolCallId": _}:
                return True
        return False

    def add(self, event: Event) -> bool:
        return self._add(event.value)

    def _add(self, chunk: Any) -> bool:
        match chunk:
            case {"type": "text-delta" | "reasoning-delta" as kind, "delta": piece}:
                kind = kind.removesuffix("-delta")
                self._add_results()
                if kind not in self._texts:
                    self._texts[kind] = {"type": kind, "text": ""}
                    self._parts.append(self._texts[kind])
                return extend(self._texts[kind], "text", piece)
            case {"type": str(kind), "toolCallId": key} if kind in _OF_A_CALL:
                self._call(key, chunk)
                return True
            case {"type": "start-step"}:
                self._add_results()
                self._texts, self.is_whole = {}, False
            case {"type": "start" | "finish" | "message-metadata" as kind}:
                response = self.responses[0]
                if usage := first(table(chunk.get("messageMetadata")), "totalUsage", "usage") or chunk.get("usage"):
                    response["usage"] = usage
                if kind == "finish":
                    self._add_results()
                    reason: str = chunk.get("finishReason") or "stop"
                    response["finishReason"], self.is_whole = _ENDINGS.get(reason, reason), True
            case {"type": "abort"}:
                raise ValueError("it was aborted")
            case {"type": "file"}:
                self._parts.append(chunk)
            case {"type": str(kind)} if kind in _SILENT or kind.startswith("data-"):
                pass
            case _:
                raise UnknownEventError
        return False

    def _call(self, key: str, chunk: dict[str, Any]) -> None:
        if (kind := chunk["type"]) in _INPUTS:
            if key not in self._calls:
                self._calls[key] = {"type": "tool-call", "toolCallId": key, "toolName": chunk["toolName"]}
                self._parts.append(self._calls[key])
            self._calls[key]["input"] = chunk.get("input")
        if kind == "tool-output-available":
            self._results[key] = {"type": "json", "value": chunk.get("output")}
        elif kind == "tool-output-denied":
            self._results[key] = {"type": "execution-denied"}
        elif kind.endswith("-error"):
            self._results[key] = {"type": "error-text", "value": chunk.get("errorText")}

    def _add_results(self) -> None:
        """A later call may use the same id again."""
        for key, output in self._results.items():
            self._parts.append({"type": "tool-result", "toolCallId": key, "output": output})
            self._calls.pop(key, None)
            self._texts = {}
        self._results = {}


class DataStreamBuilder(AiSdkBuilder):
    """Each line is a code and a JSON value."""

    def add(self, event: Event) -> bool:
        fields = event.value if isinstance(event.value, dict) else {"delta": event.value}
        renamed = {new: fields[old] for old, new in (("args", "input"), ("result", "output")) if old in fields}
        return self._add(fields | renamed | {"type": _CODES.get(event.name)})
