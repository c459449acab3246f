"""Two texts compared word by word. What differs is underlined or struck through as well as coloured."""

from collections.abc import Iterator

from textual.content import Content

from casewright.files.formats.diffs import DiffRow, Spans, diff_hunks, unified
from casewright.tui.display import BAD, GOOD, MUTED, WARN, Block, HangingIndent, SideBySide, line, safe

_MARK_STYLES = {" ": MUTED, "-": BAD, "+": GOOD}
_WORD_STYLES = {" ": MUTED, "-": f"strike {BAD} on $error 15%", "+": f"underline {GOOD} on $success 15%"}


def diff_blocks(old: str, new: str, *, side_by_side: bool) -> Iterator[Block]:
    hunks = diff_hunks(old, new)
    if not hunks:
        yield safe("The text is the same.", MUTED)
    for number, hunk in enumerate(hunks):
        if number:
            yield safe("⋯", MUTED)
        yield from hunk_blocks(hunk, side_by_side=side_by_side)


def hunk_blocks(hunk: list[DiffRow], *, side_by_side: bool) -> Iterator[Block]:
    if side_by_side:
        for row in hunk:
            left, right = "-+" if row.changed else "  "
            yield SideBySide(_side(left, row.old), _side(right, row.new))
    else:
        yield from (_side(mark, spans) for mark, spans in unified(hunk))


def merged_row(row: DiffRow) -> Block:
    """Both sides of a changed line in one, with brackets for a terminal that cannot strike through."""
    pieces: list[tuple[str, str]] = []
    for (old, differs), (new, _) in zip(row.old or (), row.new or (), strict=True):
        sides = [(old and f"[-{old}-]", _WORD_STYLES["-"]), (new and f"{{+{new}+}}", _WORD_STYLES["+"])]
        pieces += [side for side in sides if side[0]] if differs else [(new, "")]
    return HangingIndent(safe("~ ", WARN), line(*pieces))


def is_marked(row: Content) -> bool:
    """Whether a drawn row has words that differ."""
    return any(span.style in (_WORD_STYLES["-"], _WORD_STYLES["+"]) for span in row.spans)


def _side(mark: str, spans: Spans | None) -> HangingIndent:
    same = MUTED if mark == " " else ""
    body = line(*((text, _WORD_STYLES[mark] if differs else same) for text, differs in spans or ()))
    return HangingIndent(safe("  " if spans is None else f"{mark} ", _MARK_STYLES[mark]), body)
