"""The events of Anthropic's Messages API."""

from typing import Any

from casewright.targets.streams.builder import Builder, UnknownEventError, extend
from casewright.targets.streams.events import Event

_FIELDS = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}


class AnthropicBuilder(Builder):
    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int, dict[str, Any]] = {}

    @staticmethod
    def knows(event: Event) -> bool:
        match event.value:
            case {"type": "message_start", "message": {"content": list()}}:
                return True
        return False

    def add(self, event: Event) -> bool:
        match event.value:
            case {"type": "message_start", "message": dict(message)}:
                if self.responses and not self.is_whole:
                    raise ValueError("a message began before the last had ended")
                self.responses.append({"type": "message", "stop_reason": None, **message})
                if usage := message.get("usage"):  # Its output is only counted at the end.
                    self.responses[-1]["usage"] = usage | {"output_tokens": None}
                self._blocks, self.is_whole = {}, False
            case {"type": "content_block_start", "index": index, "content_block": dict(block)}:
                self._blocks[index] = block
                self.responses[-1]["content"].append(block)
                return bool(block.get("text") or block.get("name"))
            case {"type": "content_block_delta", "index": index, "delta": {"type": kind} as delta} if kind in _FIELDS:
                # The one reader takes `arguments` as JSON text, in place of the empty `input` that a call opens with.
                key = "arguments" if kind == "input_json_delta" else _FIELDS[kind]
                return extend(self._blocks[index], key, delta[_FIELDS[kind]])
            case {"type": "message_delta", "delta": dict(delta)}:
                counts = {name: one for name, one in (event.value.get("usage") or {}).items() if one is not None}
                response = self.responses[-1]
                response["usage"] = (response.get("usage") or {}) | counts  # They are totals so far.
                response |= {name: one for name, one in delta.items() if one}
            case {"type": "message_stop"}:
                self.is_whole = True
            case {"index": index, "delta": {"type": "signature_delta", "signature": str(signature)}}:
                extend(self._blocks[index], "signature", signature)
            case {"index": index, "delta": {"type": "citations_delta", "citation": citation}}:
                self._blocks[index]["citations"] = [*(self._blocks[index].get("citations") or ()), citation]
            case {"index": index, "delta": {"type": "compaction_delta"} as delta}:
                self._blocks[index] |= {name: one for name, one in delta.items() if name != "type"}
            case {"type": "content_block_stop"} | {
                "delta": {"type": "signature_delta" | "citations_delta" | "compaction_delta"}
            }:
                pass
            case _:
                raise UnknownEventError
        return False
