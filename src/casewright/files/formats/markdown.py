"""Writing Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

from casewright.base.text import one_line, printable

# Besides markup: what would mention someone, link an issue or start a formula when posted to a pull request.
_SPECIAL = re.compile(r"[\\`*\[\]<>|~&$#!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def escaped(text: object, limit: int | None = None) -> str:
    """Safe inside a line or a table cell."""
    return _SPECIAL.sub(r"\\\g<0>", printable(one_line(str(text), limit))).replace("@", "@\u200b")


def fenced(text: str, language: str) -> str:
    """A block of code, whose fence is longer than any in the text."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{printable(text)}\n{fence}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]], limit: int = 300) -> str:
    lines = [[escaped(cell) for cell in header], ["---"] * len(header)]
    lines += [[escaped("" if cell is None else cell, limit) for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
