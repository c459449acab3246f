"""The API's values as a notebook shows them. All text is escaped, and colours are the notebook's own."""

from collections.abc import Iterable, Sequence
from html import escape

from casewright.base.text import one_line

MAX_ROWS = 10
MAX_CELL_LENGTH = 200
_LEFT = ' style="text-align:left;vertical-align:top"'


def page(*parts: str) -> str:
    """The classes keep Jupyter from setting what lies between two dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def heading(text: str) -> str:
    return f"<p><strong>{escape(text)}</strong></p>"


def paragraphs(texts: Iterable[str | None]) -> str:
    return "".join(f"<p>{escape(text)}</p>" for text in texts if text)


def preformatted(text: str) -> str:
    return f'<pre style="line-height:1.2">{escape(text)}</pre>' if text else ""


def drawing(svg: str) -> str:
    return f'<div style="max-width:720px">{svg}</div>'


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]], most: int = MAX_ROWS) -> str:
    """Nothing without rows, and without the columns that no row fills."""
    cells = [["" if one is None else one_line(str(one), MAX_CELL_LENGTH) for one in row] for row in rows[:most]]
    if not (kept := [at for at in range(len(header)) if any(row[at] for row in cells)]):
        return ""

    def line(tag: str, row: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}{_LEFT}>{escape(row[at])}</{tag}>" for at in kept) + "</tr>"

    rest = f" (the first {most} of {len(rows):,})" if rows[most:] else ""
    body = "".join(line("td", row) for row in cells)
    return f"{heading(title + rest)}<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"
