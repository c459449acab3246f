"""An MCP tool's result, as the text that a model is sent and as the value that a check reads."""

import json
from contextlib import suppress
from typing import Any

from mcp import types

from casewright.files.formats.documents import as_text


def wraps_result(tool: types.Tool) -> bool:
    """Structured content must be an object, so the SDKs put any other value under `result`."""
    return list((tool.output_schema or {}).get("properties") or ()) == ["result"]


def text_of(result: types.CallToolResult, *, is_wrapped: bool) -> str:
    """All that it says, and nothing twice: a server often repeats its structured content as text."""
    texts = list(map(_text_of_block, result.content))
    if result.structured_content is None:
        return "\n".join(texts)
    value = _structured(result, is_wrapped)
    if isinstance(value, list) and len(value) == len(texts) and all(map(_says, texts, value)):
        return as_text(value)  # It came as a block for each item, and a list of one would look like its item.
    is_repeated = any(_says(text, value) for text in texts)
    return "\n".join(texts if is_repeated else [*texts, as_text(value)])


def value_of(result: types.CallToolResult, *, is_wrapped: bool) -> Any:
    if result.structured_content is not None:
        value = _structured(result, is_wrapped)
        return _parsed(value) if isinstance(value, str) else value
    values = [_parsed(_text_of_block(block)) for block in result.content]
    return values[0] if len(values) == 1 else values


def _structured(result: types.CallToolResult, is_wrapped: bool) -> Any:
    """An object whose one field happens to be `result` is repeated whole in the text. A wrapper is not."""
    content = result.structured_content
    is_own = not is_wrapped or any(_says(_text_of_block(block), content) for block in result.content)
    return content if is_own or not isinstance(content, dict) else content.get("result", content)


def _says(text: str, value: Any) -> bool:
    return bool(value in (text, _parsed(text)))


def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text


def _text_of_block(block: types.ContentBlock) -> str:
    """A model is told of what is not text, and is not sent it."""
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ResourceLink):
        return as_text(block.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"icons", "meta"}))
    if isinstance(block, types.EmbeddedResource):
        resource = block.resource
        return resource.text if isinstance(resource, types.TextResourceContents) else f"[resource {resource.uri}]"
    return f"[{block.type}]"
