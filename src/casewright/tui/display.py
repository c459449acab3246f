"""From users' text to what is drawn. Widgets take `Content`, never `str`, so nothing is ever read as markup."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, zip_longest

from rich.cells import cell_len, set_cell_size
from textual.content import Content, Span

from casewright.base.text import one_line, printable

GOOD, BAD, WARN = "$text-success", "$text-error", "$text-warning"
MUTED, FAINT, ACCENT = "$foreground 62%", "$foreground 25%", "$text-primary"
KEY = "bold $text-accent"

# Every colour comes with a symbol, for terminals and eyes that have no colour.
SYMBOLS = {
    **dict.fromkeys(("right", "pass", "passed"), ("✓", GOOD)),
    **dict.fromkeys(("wrong", "fail", "failed"), ("✗", BAD)),
    "void": ("∅", WARN),
    "invalid": ("?", WARN),
}
LONGEST_CELL = 400
LONGEST_PARAGRAPH = 8_000


def safe(text: str, style: str = "") -> Content:
    """The one way in which text reaches the screen."""
    shown = printable(text).expandtabs(4)
    return Content.styled(shown, style) if style else Content(shown)


def line(*parts: str | tuple[str, str] | Content) -> Content:
    """Pieces side by side, each plain or with its style."""
    text, spans = "", list[Span]()
    for part in parts:
        piece = part if isinstance(part, Content) else safe(part) if isinstance(part, str) else safe(*part)
        spans += [Span(start + len(text), end + len(text), style) for start, end, style in piece.spans]
        text += piece.plain
    return Content(text, spans, strip_control_codes=False)


def cell(text: str, width: int, style: str = "") -> Content:
    """One line of exactly this many terminal cells."""
    if width < 2:
        return Content("")
    shown = printable(one_line(text[:LONGEST_CELL]))
    shown = set_cell_size(shown, width - 2) + "… " if cell_len(shown) >= width else set_cell_size(shown, width)
    return Content(shown, [Span(0, len(shown), style)] if style else None, strip_control_codes=False)


def dotted(*parts: str | None) -> str:
    return " · ".join(one_line(part) for part in parts if part)


def symbol(state: str | None) -> Content:
    return safe(*SYMBOLS.get(state or "", ("·", MUTED)))


def bar(done: float, total: float, width: int) -> Content:
    filled = max(round(width * done / total), done > 0) if total else 0
    return line(("━" * filled, ACCENT), ("─" * (width - filled), FAINT))


@dataclass(frozen=True)
class HangingIndent:
    """Text that wraps clear of its label."""

    label: Content
    body: Content


@dataclass(frozen=True)
class Indented:
    """Blocks one under another, clear of a label."""

    label: Content
    blocks: Sequence["Block"]
    repeats: bool = False
    """The label stands on every row."""


@dataclass(frozen=True)
class SideBySide:
    left: "Block"
    right: "Block"


@dataclass(frozen=True)
class Columns:
    """Side by side where there is room for both, and otherwise the second below the first."""

    first: Sequence["Block"]
    second: Sequence["Block"]
    narrowest: int = 68


@dataclass(frozen=True)
class Clipped:
    """One row, cut where it does not fit."""

    row: Content


@dataclass(frozen=True)
class Fitted:
    """Rows that must not be cut or wrapped, and what takes their place where one does not fit."""

    rows: Sequence[Content]
    otherwise: Sequence["Block"]


Block = Content | HangingIndent | Indented | SideBySide | Columns | Clipped | Fitted
BLANK = Content("")


def heading(title: str, aside: str = "") -> list[Block]:
    return [BLANK, line((title, f"bold {ACCENT}"), (f"  {aside}" if aside else "", MUTED))]


def wrapped(block: Block, width: int) -> Iterator[Content]:
    """The rows of a block, made only as they are asked for."""
    width = max(width, 2)
    if isinstance(block, SideBySide):
        half = (width - 3) // 2
        for left, right in zip_longest(wrapped(block.left, half), wrapped(block.right, half), fillvalue=BLANK):
            yield line(left.truncate(half, pad=True), (" │ ", FAINT), right)
    elif isinstance(block, Columns):
        second = list(dropwhile(lambda inner: inner is BLANK, block.second))
        if second and width >= 2 * block.narrowest:
            yield from wrapped(SideBySide(Indented(BLANK, block.first), Indented(BLANK, second)), width)
        else:
            yield from wrapped(Indented(BLANK, [*block.first, *block.second]), width)
    elif isinstance(block, Clipped):
        yield block.row.rstrip().truncate(width, ellipsis=True)
    elif isinstance(block, Fitted):
        fits = all(row.cell_length <= width for row in block.rows)
        yield from block.rows if fits else (row for inner in block.otherwise for row in wrapped(inner, width))
    elif isinstance(block, HangingIndent):
        yield from wrapped(Indented(block.label, [block.body]), width)
    elif isinstance(block, Indented):
        indent = block.label.cell_length
        for number, row in enumerate(row for inner in block.blocks for row in wrapped(inner, width - indent)):
            yield row.pad_left(indent) if number and not block.repeats else block.label + row
    else:
        for paragraph in _paragraphs(block):
            yield from [paragraph] if paragraph.cell_length <= width else paragraph.wrap(width)


def _paragraphs(text: Content) -> Iterable[Content]:
    plain, start = text.plain, 0
    while start <= len(plain):
        limit = start + LONGEST_PARAGRAPH
        end = plain.find("\n", start, limit)
        if end < 0:
            end = len(plain) if len(plain) <= limit else plain.rfind(" ", start, limit)
        skipped = end >= 0
        end = end if skipped else limit
        yield text[start:end] if end > start else BLANK
        start = end + skipped
