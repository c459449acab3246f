"""Showing an output as what it is: JSON, code or Markdown. Nothing in it is ever followed or run."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from textual.content import Content

from casewright.base.text import printable
from casewright.tui.display import ACCENT, BLANK, FAINT, MUTED, Block, HangingIndent, line, safe

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

LONGEST_RENDERED = 20_000
"""Anything longer is shown plain, which costs nothing until it is scrolled to."""
_MARKDOWN = re.compile(r"^ *(#{1,6} |[-*+] |\d+[.)] |> |```|~~~|\|.+\|)|\*\*\S|`\S|\]\(", re.MULTILINE)
_CODE = {
    "diff": r"diff --git |--- \S+\n\+\+\+ ",
    "python": r"(async )?def \w+\(|class \w+[:(]|import [\w.]+\n|from [\w.]+ import |#!.*python",
    "javascript": r"(export )?(async )?function \w+\(|(const|let) \w+ = ",
    "sql": r"(SELECT|INSERT INTO|CREATE TABLE|WITH \w+ AS)\s",
    "bash": r"#!.*sh\n",
    "xml": r"<\?xml |<!DOCTYPE ",
}
_INLINE_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}
_JSON_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|[{}\[\],:]|[^\s"{}\[\],:]+')


@lru_cache(maxsize=16)  # Each trial of a run has the same system prompt.
def rendered(text: str) -> list[Block]:
    if len(text) <= LONGEST_RENDERED:
        with suppress(ValueError, RecursionError):
            if isinstance(json.loads(text), dict | list):
                return [highlighted("".join(_indented(text)), "json")]
        if language := next((name for name, start in _CODE.items() if re.match(start, text.lstrip())), None):
            return [highlighted(text, language)]
        if _MARKDOWN.search(text):
            return _markdown(text)
    return [safe(text)]


def highlighted(code: str, language: str) -> Content:
    from textual.highlight import highlight

    if len(code) > LONGEST_RENDERED * 2:
        return safe(code)
    return highlight(printable(code).rstrip("\n"), language=language or "text", tab_size=4)


def _indented(text: str) -> Iterator[str]:
    """Token by token, so that a repeated key and a number's spelling are still there to be graded."""
    depth, previous = 0, ""
    for token in _JSON_TOKEN.findall(text):
        closes, follows_opening = token in ("}", "]"), previous in ("{", "[")
        depth += follows_opening - closes
        if closes != follows_opening or previous == ",":
            yield "\n" + "  " * min(depth, 20)
        yield ": " if token == ":" else token
        previous = token


def _markdown(text: str) -> list[Block]:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    # A reference's definition would vanish, and the grader must see all that was written.
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")
    return list(_spaced(SyntaxTreeNode(parser.parse(text)).children))


def _spaced(nodes: Sequence["SyntaxTreeNode"]) -> Iterator[Block]:
    for position, node in enumerate(nodes):
        yield from [BLANK] if position else []
        yield from _blocks(node)


def _blocks(node: "SyntaxTreeNode") -> Iterator[Block]:
    match node.type:
        case "heading":
            yield _inline(node).stylize(f"bold {ACCENT}")
        case "fence" | "code_block":
            yield HangingIndent(safe("  "), highlighted(node.content, node.info.strip().partition(" ")[0]))
        case "bullet_list" | "ordered_list":
            for item in node.children:
                label = safe(f"{item.info}{item.markup} " if item.info else "• ", MUTED)
                inner = [block for child in item.children for block in _blocks(child)] or [BLANK]
                yield from (_under(safe(" " * label.cell_length) if n else label, one) for n, one in enumerate(inner))
        case "blockquote":
            yield from (_under(safe("▎ ", FAINT), block) for block in _spaced(node.children))
        case "table":
            yield from _table(
                [[_inline(cell) for cell in row.children] for part in node.children for row in part.children]
            )
        case "hr":
            yield safe("─" * 20, FAINT)
        case _:
            yield _inline(node)


def _under(label: Content, block: Block) -> HangingIndent:
    if isinstance(block, HangingIndent):
        return HangingIndent(label + block.label, block.body)
    assert isinstance(block, Content)
    return HangingIndent(label, block)


def _table(rows: list[list[Content]]) -> Iterator[Content]:
    widths = [max(cell.cell_length for cell in column) for column in zip(*rows, strict=True)]
    for number, row in enumerate(rows):
        cells = safe(" │ ", FAINT).join(cell.truncate(width, pad=True) for cell, width in zip(row, widths, strict=True))
        yield cells if number else cells.stylize("bold")


def _inline(node: "SyntaxTreeNode") -> Content:
    if node.type in ("softbreak", "hardbreak"):
        return Content("\n")
    if node.type in ("text", "code_inline"):
        return safe(node.content, "$text-accent" if node.type == "code_inline" else "")
    inner = line(*map(_inline, node.children))
    inner = inner.stylize(_INLINE_STYLES[node.type]) if node.type in _INLINE_STYLES else inner
    address = str(node.attrs.get("href") or node.attrs.get("src") or "")
    return line(inner, (f" ({address})", MUTED)) if address and address != inner.plain else inner
