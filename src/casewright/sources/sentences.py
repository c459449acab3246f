"""Where a paragraph's sentences end. In doubt they are left together, since half a sentence is no instruction."""

import re
from collections.abc import Iterator

SHORT_LINE, WRAPPED_LINE = 40, 70
_CLOSERS = "\"'”’»)\\]*_」』）"
_STOP = re.compile(rf"[.!?…؟۔।։።][{_CLOSERS}]*(?=\s)|[。！？]+[{_CLOSERS}]*|\n")
_ENDED = re.compile(rf"[.!?…؟۔।։።。！？][{_CLOSERS}]*$")
_ENCLOSED = re.compile(
    r"`[^`\n]*`|\{\{[^{}]*\}\}|\([^()]{0,300}\)|(?<!\w)\"[^\"]{0,300}\"|(?<!\w)'[^'\n]{0,300}'(?!\w)"
    r"|„[^„“]{0,300}“|“[^“”]{0,300}”|«[^«»]{0,300}»|「[^「」]{0,300}」"
)
_ABBREVIATION = re.compile(
    r"(?:(?<![\w.'’/])(?:(?:[^\W\d_]\. ?)+[^\W\d_]|[a-zа-я]|(?:am|vom|zum|den) \d\d?"
    r"|(?!Answer|Class|Option|Plan|Rule|Say|Step|Tier|Type)[A-Z]\w+\.? [A-Z]"
    r"|(?i:mrs?|dr|prof|st|vs|cf|approx|incl|excl|fig|dept|bzw|ggf|vgl|ca|nr|inkl|evtl|sra?|ej|ex|mme|напр|см)|Ms))\.$"
)
_BEFORE_A_NUMBER = re.compile(r"\b(?:no|max|min|art|sec|vol|pp|jan|feb|aug|sept?|oct|nov|dec)\.\s+\d", re.IGNORECASE)


def continues(line: str, following: str) -> bool:
    """Whether a line was only wrapped. Many prompts have a rule to a line, and no full stops."""
    line, following = line.rstrip(), following.lstrip()
    if _ENDED.search(line[-8:]):
        return bool(_ABBREVIATION.search(line[-30:])) and following[:1].islower()
    is_long = len(line) >= (SHORT_LINE if following[:1].islower() else WRAPPED_LINE)
    return line.endswith((",", "，", "、")) or (is_long and not line.endswith((":", "}}")) and following[:2] != "{{")


def sentences(text: str) -> Iterator[tuple[int, int]]:
    enclosed = {at for one in _ENCLOSED.finditer(text) for at in range(one.start() + 1, one.end())}
    start = 0
    for stop in _STOP.finditer(text):
        if stop.end() not in enclosed and text[start : stop.end()].strip() and _ends_here(text, stop):
            yield start, stop.end()
            start = stop.end()
    if text[start:].strip():
        yield start, len(text)


def _ends_here(text: str, stop: re.Match[str]) -> bool:
    before, after = text[max(0, stop.end() - 200) : stop.end()], text[stop.end() : stop.end() + 40]
    if stop[0] == "\n":
        return not continues(before[:-1].rpartition("\n")[2], after)
    if _ABBREVIATION.search(before[-30:]) or _BEFORE_A_NUMBER.search(before[-6:] + after[:2]):
        return False
    is_cased = not before.islower() or before.endswith(("etc.", "...", "…"))
    if stop[0][0] in "。！？":
        return not stop[0].endswith(("」", "』"))
    return not (is_cased and after.lstrip()[:1].islower())
