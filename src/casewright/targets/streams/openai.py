"""OpenAI's events: the chunks of Chat Completions, and those of the Responses API."""

from typing import Any

from casewright.targets.streams.builder import Builder, UnknownEventError, extend
from casewright.targets.streams.events import DONE, Event

_TEXTS = ("content", "refusal", "reasoning_content", "reasoning")


class ChatBuilder(Builder):
    MAY_HOLD_SEVERAL = True
    """An application may pass on several replies in one stream."""

    def __init__(self) -> None:
        super().__init__()
        self._calls: dict[Any, dict[str, Any]] = {}

    @staticmethod
    def knows(event: Event) -> bool:
        match event.value:
            case {"object": "chat.completion.chunk"} | {"choices": [{"delta": dict()}, *_]}:
                return True
        return False

    def add(self, event: Event) -> bool:
        if event.text.strip() == DONE:  # Some servers give no finish reason.
            self.is_whole = True
            return False
        if not (isinstance(chunk := event.value, dict) and chunk.keys() & {"choices", "usage"}):
            raise UnknownEventError
        choice: dict[str, Any] = next((one for one in chunk.get("choices") or () if not one.get("index")), {})
        delta = choice.get("delta") or {}
        said = [key for key in (*_TEXTS, "tool_calls", "function_call", "audio") if delta.get(key)]
        role = delta.get("role")
        last = self.responses[-1]["choices"][0] if self.responses else None
        is_next = last and (last["finish_reason"] or last["message"]["role"] == "tool") and said
        if not last or (is_next and self.MAY_HOLD_SEVERAL) or role == "tool":
            message = {"role": "tool" if role == "tool" else "assistant", "tool_call_id": delta.get("tool_call_id")}
            last = {"message": message, "finish_reason": None}
            self.responses.append({"choices": [last]})
            self._calls, self.is_whole = {}, False
        self._merge(last["message"], delta)
        if chunk.get("usage"):
            self.responses[-1]["usage"] = chunk["usage"]
        if choice.get("finish_reason"):
            last["finish_reason"], self.is_whole = choice["finish_reason"], True
        return bool(said)

    def _merge(self, message: dict[str, Any], delta: dict[str, Any]) -> None:
        if isinstance(parts := delta.get("content"), list):  # As Mistral's reasoning models send it.
            thoughts = [one for part in parts if part["type"] == "thinking" for one in part["thinking"]]
            texts = [part for part in parts if part["type"] != "thinking"]
            joined = ("".join(one["text"] for one in some) for some in (texts, thoughts))
            delta = delta | dict(zip(("content", "reasoning"), joined, strict=True))
        for key in _TEXTS:
            extend(message, key, delta.get(key))
        extend(message, "content", (delta.get("audio") or {}).get("transcript"))
        if delta.get("tool_calls") == []:  # So an application says that it made none.
            message.setdefault("tool_calls", [])
        older = [{"function": delta["function_call"]}] if delta.get("function_call") else []
        for piece in delta.get("tool_calls") or older:
            call = self._calls.get(piece.get("index"))
            # Some servers give every call the same index, or none.
            if call is None or (piece.get("id") and call["id"] and piece["id"] != call["id"]):
                call = self._calls[piece.get("index")] = {"id": None, "function": {"name": "", "arguments": ""}}
                message.setdefault("tool_calls", []).append(call)
            call["id"] = call["id"] or piece.get("id")
            given, function = piece.get("function") or piece.get("custom") or {}, call["function"]
            if given.get("name") and given["name"] != function["name"]:
                function["name"] += given["name"]
            extend(function, "arguments", given.get("arguments") or given.get("input"))
            if piece.get("extra_content"):  # Gemini's signature, which goes back with the call.
                call["extra_content"] = piece["extra_content"]


class ResponsesBuilder(Builder):
    @staticmethod
    def knows(event: Event) -> bool:
        match event.value:
            case {"type": "response.created" | "response.completed" | "response.incomplete", "response": dict()}:
                return True
            case {"type": "response.output_item.added" | "response.output_text.delta"}:
                return True
        return False

    def add(self, event: Event) -> bool:
        kind = event.value.get("type") if isinstance(event.value, dict) else None
        if not (isinstance(kind, str) and kind.startswith("response.")):
            raise UnknownEventError
        if not self.responses or kind == "response.created" or (self.is_whole and kind.endswith((".added", ".delta"))):
            if self.responses and not self.is_whole:
                raise ValueError("a response began before the last had ended")
            self.responses.append({"object": "response", "output": []})
            self._items: dict[Any, dict[str, Any]] = {}
            self.is_whole = False
        fields, response = event.value, self.responses[-1]
        index = fields.get("output_index", 0)
        if kind in ("response.output_item.added", "response.output_item.done"):
            self._items[index] = fields["item"]
        elif kind in ("response.output_text.delta", "response.refusal.delta"):
            item = self._items.setdefault(index, {"type": "message", "role": "assistant"})
            key, part = ("refusal", "refusal") if "refusal" in kind else ("text", "output_text")
            item["content"] = item.get("content") or [{"type": part}]
            extend(item["content"][-1], key, fields["delta"])
        elif kind == "response.function_call_arguments.delta":
            extend(self._items.get(index, {}), "arguments", fields["delta"])
        response["output"] = list(self._items.values())
        if kind in ("response.completed", "response.incomplete"):
            # The last event repeats the whole response, but some servers leave its output out.
            response |= {"status": kind.removeprefix("response.")}
            response |= {key: value for key, value in fields["response"].items() if value}
            self.is_whole = True
        return bool(fields.get("delta")) or str((fields.get("item") or {}).get("type")).endswith("_call")
