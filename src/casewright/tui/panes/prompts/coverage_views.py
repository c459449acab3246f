"""What is drawn around the gutter: the totals, and what is known of one instruction."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from textual.content import Content

from casewright.base.text import counted, one_line, percent
from casewright.mutation.coverage.report import UNGUARDED, Coverage
from casewright.tui.display import (
    BLANK,
    FAINT,
    MUTED,
    WARN,
    Block,
    Clipped,
    HangingIndent,
    cell,
    dotted,
    heading,
    line,
    safe,
)
from casewright.tui.panes.prompts.files import PromptFile
from casewright.tui.panes.prompts.gutter import MARKS, Marked

MOST_LISTED = 30
SHORTEST_BAR, LONGEST_BAR = 8, 32
MEANINGS = {
    "unguarded": UNGUARDED,
    "undecided": "The trials did not settle whether a case needs it.",
    "not measured": "Measuring takes each instruction away, and sees whether any case gets worse.",
}


def totals(file: PromptFile, width: int) -> Content:
    counts, size = Counter(one.state for one in file.marked), len(file.marked)
    if not (file.coverage and size):
        return safe(f"{counted(size, 'instruction')}, not measured yet", MUTED)
    states = [state for state in MARKS if counts[state]]
    share = safe(f"{percent(counts['guarded'] / size)} guarded  ", "bold")
    legend = line(*(line((f"  {MARKS[one][0]} {counts[one]:,}", MARKS[one][1]), (f" {one}", MUTED)) for one in states))
    room = max(SHORTEST_BAR, min(LONGEST_BAR, width - share.cell_length - legend.cell_length))
    edges = pairwise(round(room * done / size) for done in (0, *accumulate(counts[one] for one in states)))
    bar = line(*(("━" * (end - start), MARKS[one][1]) for one, (start, end) in zip(states, edges, strict=True)))
    tokens = file.coverage.unguarded_tokens
    cost = safe(f", costing about {counted(tokens, 'token')} a call" if states[-1] == "unguarded" else "", MUTED)
    drawn = line(share, bar, legend)
    return drawn + cost if drawn.cell_length + cost.cell_length <= width else drawn


def provenance(found: Coverage) -> str:
    measured = found.measurement
    return dotted(counted(measured.cases, "case"), measured.flags.get("target"), measured.at[:10])


def instruction_blocks(file: PromptFile, one: Marked) -> Iterator[Block]:
    symbol, colour = MARKS[one.state]
    title = f"Guarded by {counted(len(one.cases), 'case')}" if one.cases else one.state.capitalize()
    yield safe(f"{symbol} {title}", f"bold {colour}")
    if one.cases:
        yield safe(f"Without this instruction, {'they fail' if one.cases[1:] else 'it fails'}.", MUTED)
        yield from _cases(file, one.cases)
    else:
        yield safe(one.remark.strip() or MEANINGS[one.state])


def cautions(found: Coverage) -> Iterator[Block]:
    if found.is_outdated:
        yield safe("~ The prompt was edited since, so any mark may have changed.", WARN)
    if found.measurement.stopped:
        yield safe(f"! Unfinished: {found.measurement.stopped}", WARN)


def case_blocks(file: PromptFile, found: Coverage) -> Iterator[Block]:
    """The cases that no instruction lists."""
    measured = found.measurement
    kinds = {
        "Cases that guard nothing": measured.idle,
        "Cases that fail already": measured.failing,
        "Flaky cases": measured.flaky,
        "Cases that fail only at times": measured.wavering,
        "Cases that may guard more": measured.untraced,
        "Cases without an outcome": measured.void,
    }
    if any(kinds.values()):
        yield from (BLANK, line(("── ", FAINT), ("In the whole prompt", MUTED), (" ──", FAINT)))
    for title, cases in kinds.items():
        yield from [*heading(title, f"{len(cases):,}"), *_cases(file, cases)] if cases else ()


def guard_blocks(file: PromptFile) -> Iterator[Block]:
    """Those that guard most come first."""
    lines = defaultdict[str, list[int]](list)
    for one in file.marked:
        for case in one.cases:
            lines[case].append(one.instruction.line)
    for case in sorted(lines, key=lambda case: -len(lines[case])):
        guarded = cell(", ".join(map(str, dict.fromkeys(lines[case]))), 14)
        yield Clipped(line(guarded, one_line(file.inputs.get(case, ""), 160), (f"  {case}", MUTED)))


def _cases(file: PromptFile, cases: Sequence[str]) -> Iterator[Block]:
    for case in cases[:MOST_LISTED]:
        asked = one_line(file.inputs.get(case, ""), 160)
        yield HangingIndent(safe("• ", MUTED), line(asked, (f"\n{case}", MUTED)) if asked else safe(case))
    if rest := cases[MOST_LISTED:]:
        yield safe(f"and {len(rest):,} more", MUTED)
