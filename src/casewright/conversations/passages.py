"""What a search found, as applications and retrievers give it."""

from typing import Any

from casewright.conversations.conversation import RetrievedPassage
from casewright.conversations.values import first, parsed, table
from casewright.files.formats.documents import as_text


def passages_from(written: Any) -> tuple[RetrievedPassage, ...]:
    """Each is its text, or `{id, text}`. An object with neither is kept whole, as text."""

    def passage(one: Any) -> RetrievedPassage:
        fields = one if isinstance(one, dict) else {}
        key, text = fields.get("id"), fields.get("text") or fields.get("content") or fields.get("page_content")
        text = text or (one if key is None else "")
        key = first(table(fields.get("metadata")), "id", "source") if key is None else key
        return RetrievedPassage(id=None if key is None else as_text(key), text=as_text(text))

    return tuple(map(passage, written)) if isinstance(written, list) else ()


def passages_in(found: Any) -> tuple[RetrievedPassage, ...]:
    """What a retriever returned."""
    listed = first(table(found), "documents", "output") or parsed(found)
    return passages_from(list(map(_document, listed))) if isinstance(listed, list) else ()


def _document(written: Any) -> Any:
    """LangChain's are known by their source, unless they have an id."""
    fields = table(written).get("kwargs") or table(written)
    return (
        fields | {"id": fields.get("id") or first(table(fields.get("metadata")), "id", "source")} if fields else written
    )
