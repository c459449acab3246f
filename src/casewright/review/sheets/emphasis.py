"""A reply's Markdown bold, shown as bold. Other marks stay as written, since a lone * or # may be the answer."""

import re
from collections.abc import Iterable, Iterator

SWITCH = "\x02"
"""Turns bold on, or off. No printable text has it."""
_BOLD = re.compile(r"(`+).*?\1|(?<![\w*\\/])\*\*(?=[^\s*/])(?P<bold>[^*`]+)(?<=[^\s/\\])\*\*(?![\w*/])")
_HEADING = re.compile(r"#{2,6} +(\S.*)")

Run = tuple[str, bool]
"""Some text, and whether it is bold."""


def marked(text: str) -> str:
    """With a switch at each end of what is bold. Code is left alone."""
    if "**" not in text and "## " not in text:
        return text
    from markdown_it import MarkdownIt

    blocks = (one.map for one in MarkdownIt().parse(text) if one.type in ("fence", "code_block"))
    code = {at for lines in blocks if lines for at in range(*lines)}
    return "\n".join(line if at in code else _marked_line(line) for at, line in enumerate(text.split("\n")))


def _marked_line(line: str) -> str:
    line = _BOLD.sub(lambda found: f"{SWITCH}{found['bold']}{SWITCH}" if found["bold"] else found[0], line)
    return f"{SWITCH}{heading[1].replace(SWITCH, '')}{SWITCH}" if (heading := _HEADING.fullmatch(line)) else line


def runs_of(pieces: Iterable[str]) -> Iterator[list[Run]]:
    """For each piece of one marked text. A run of spaces joins its neighbour, since a workbook would drop it."""
    is_bold = False
    for piece in pieces:
        runs: list[Run] = []
        for at, text in enumerate(piece.split(SWITCH)):
            is_bold ^= bool(at)
            if runs and not (text.strip() and runs[-1][0].strip()):
                runs[-1] = runs[-1][0] + text, is_bold if text.strip() else runs[-1][1]
            else:
                runs.append((text, is_bold))
        yield runs
