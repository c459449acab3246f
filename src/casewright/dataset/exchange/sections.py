"""Reading a Markdown section as the fields of a case, by the `Query:` and `Rubric:` convention."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any
from urllib.parse import unquote

from casewright.base.errors import DataError
from casewright.base.omissions import Unread, is_slip
from casewright.dataset.exchange.rows import media_part
from casewright.dataset.store.manifest import ColumnMapping
from casewright.sources.markdown import Heading, Outline, block_parser, unfenced
from casewright.sources.source import Section, Source

_LABEL = re.compile(
    r" {0,3}(?P<hashes>#{1,6}[ \t]+)?[*_]{0,2}"
    r"(?P<name>query|rubric|expected|notes?|context|tags|complexity|class)(?: answer| output| \d+)?"
    r"[*_]{0,2}[ \t]*(?P<colon>[:：](?:\*\*|__|\*(?=\s|$))?|$)[ \t]*(?P<rest>.*)",
    re.IGNORECASE,
)
_ATTRIBUTES = re.compile(r"\s*\{#[^{}]*\}$")
_QUOTED = re.compile(r'"(.+)"|“(.+)”|«(.+)»|「(.+)」', re.DOTALL)
_LINK = re.compile(r'(!?)\[([^\]\n]*)\]\((?:<([^>\n]+)>|([^)\s]+))(?:\s+"[^"\n]*")?\)')
_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)])[ \t]*")
_RULE = re.compile(r" {0,3}(?:-{3,}|={3,}|\*{3,})[ \t]*")
_HASHES = re.compile(r"(?P<indent>\s*)\\?(?P<hashes>[#＃]+)(?P<gap>[\s\u200b\ufeff]*)(?P<title>[^#＃\s].*)")
_FIRST_WORD = re.compile(r"[*_]*(?P<word>[^\W\d_]+)(?: ?\d+)?[*_]*\s*(?P<end>[:：]|$)?")
LIKE_QUERY = 0.6
ONE_LINE_LABELS = ("tags", "complexity", "class")
GRADING_LABELS = ("query", "rubric", "expected")


def plain_title(title: str) -> str:
    return _ATTRIBUTES.sub("", title)


def _label(line: str, *, is_heading: bool = False) -> tuple[str, str] | None:
    """The name and the rest of a line such as `### Rubric` or `**Expected:** a refund`."""
    match = _LABEL.fullmatch(line.rstrip())
    if match and (match["colon"] or match["hashes"] or is_heading):
        name = match["name"].lower()
        return "notes" if name in ("note", "context") else name, match["rest"]
    return None


def _titled(heading: Heading, *names: str) -> bool:
    found = _label(plain_title(heading.title), is_heading=True)
    return found is not None and found[0] in names


def case_headings(source: Source, level: int | None) -> list[Heading]:
    outline = source.outline
    _require_sound_headings(source, level)
    if level:
        return [heading for heading in outline.headings if heading.level == level]
    children = defaultdict(list)
    for heading in outline.headings:
        children[heading.parent].append(heading)
    found = []
    for heading in outline.headings:
        if _titled(heading, "query"):
            found.append(_with_its_rubric(heading, children[heading.parent], source.file))
        elif not any(_titled(one, "query") for one in heading.ancestors):
            end = children[heading][0].start if children[heading] else heading.end
            labels = (_label(line) for _, line in unfenced(outline.lines[heading.body_start : end]))
            if (queries := sum(1 for label in labels if label and label[0] == "query")) > 1:
                place, remedy = f"{source.file}:{heading.start + 1}", "Give each query a heading of its own."
                raise DataError(f"this section holds {queries} queries", place=place, remedy=remedy)
            found += [heading] * queries
    for heading in _passed_over(source, found):
        first_word = re.split(r"[\s:：]", heading.title.lower())[0]
        if SequenceMatcher(None, first_word, "query").ratio() >= LIKE_QUERY and found:
            cause = f"the heading {heading.title!r} has an answer or a rubric under it, but no query"
            raise DataError(cause, place=f"{source.file}:{heading.start + 1}", remedy="Start it with `Query:`.")
    _refuse_mistyped(source, found)
    return found


def _refuse_mistyped(source: Source, cases: list[Heading]) -> None:
    """Headings that all but name a query, a rubric or an answer, whatever stands under them."""
    taken, levels = set(cases), {heading.level for heading in cases}
    around = {ancestor for heading in cases for ancestor in heading.ancestors}
    for heading in source.outline.headings if cases else ():
        title = plain_title(heading.title)
        if heading in taken or _label(title, is_heading=True) or not (start := _FIRST_WORD.match(title)):
            continue
        is_within, is_label = not taken.isdisjoint(heading.ancestors), start["end"] is not None
        is_beside = heading.level in levels and heading not in around and not is_within
        possible = GRADING_LABELS if is_label and is_within else ("query",) * (is_beside or bool(start["end"]))
        for name in (name for name in possible if is_slip(start["word"], name)):
            cause = f"the heading {heading.title!r} looks like `{name.capitalize()}:`, but is not read as that"
            remedy = f"Start it with `{name.capitalize()}:`, or with another word if it is not one."
            raise DataError(cause, place=f"{source.file}:{heading.start + 1}", remedy=remedy)


def _require_sound_headings(source: Source, level: int | None) -> None:
    """A line that was meant as a case's heading, and is none, would join its case to the one before."""
    headings = {heading.start for heading in source.outline.headings}
    for number, line in unfenced(source.outline.lines):
        if number in headings or not (match := _HASHES.fullmatch(line)):
            continue
        label, hashes = _label(match["title"]), len(match["hashes"])
        is_other_text = match["gap"] in (" ", "\t") if match["indent"] else hashes == 1 and not match["gap"]
        if (label and label[0] == "query") or (hashes == level and not is_other_text):
            remedy = "Start the line with its # signs, and follow them with one ordinary space."
            cause = f"{line[:60]!r} looks like a heading, but is not one"
            raise DataError(cause, place=f"{source.file}:{number + 1}", remedy=remedy)


def _passed_over(source: Source, cases: list[Heading]) -> Iterator[Heading]:
    """The sections that are no part of a case, and yet say how to grade one."""
    outline, taken = source.outline, set(cases)
    around = {ancestor for heading in cases for ancestor in heading.ancestors}
    for heading in outline.headings:
        if heading not in around and taken.isdisjoint([heading, *heading.ancestors]):
            labels = (_label(line) for _, line in unfenced(outline.lines[heading.body_start : heading.end]))
            if any(label and label[0] in ("rubric", "expected") for label in labels):
                taken.add(heading)
                yield heading


def unread_sections(source: Source, cases: list[Heading]) -> list[Unread]:
    return [Unread(f"the section {heading.title}") for heading in _passed_over(source, cases)]


def require_one_case(source: Source, heading: Heading) -> None:
    """A second query or answer in a section is another case, whose heading is missing or mistyped."""
    title = _label(plain_title(heading.title), is_heading=True)
    seen = {"query": heading.start} if title and title[0] == "query" and title[1] else {}
    for number, line in unfenced(source.outline.lines[heading.body_start : heading.end]):
        if not (label := _label(line)) or label[0] not in GRADING_LABELS:
            continue
        name = "query" if label[0] == "query" else " ".join(re.findall(r"\w+", re.split("[:：]", line)[0].lower()))
        if name in seen:
            cause = f"this is a second {label[0].capitalize()} in one section, after that of line {seen[name] + 1}"
            remedy = "Give each case a heading of its own, level with the others, or join the two."
            raise DataError(cause, place=f"{source.file}:{heading.body_start + number + 1}", remedy=remedy)
        seen[name] = heading.body_start + number


def _with_its_rubric(query: Heading, siblings: list[Heading], file: str) -> Heading:
    """The section that holds both a query and its rubric: the parent, where the two are siblings."""
    beside = next((one for one in siblings if _titled(one, "rubric", "expected")), None)
    if beside is None:
        return query
    if query.parent and sum(_titled(one, "query") for one in siblings) == 1:
        return query.parent
    raise DataError(
        f"{beside.title!r} is level with the queries, so it is in no query's section",
        place=f"{file}:{beside.start + 1}",
        remedy="Make it one level deeper than its Query heading.",
    )


def read_section(outline: Outline, heading: Heading, mapping: ColumnMapping) -> tuple[dict[str, Any], list[Unread]]:
    """The fields, and what the section says that none of them holds."""
    title = plain_title(heading.title)
    own_label = _label(title, is_heading=True) if _titled(heading, "query") else None
    parts = _parts(outline.lines[heading.body_start : heading.end], every_label=not mapping.level or bool(own_label))
    notes, (rubric, unread) = [parts.get("notes", "")], _rubric(parts.get("rubric", ""))
    if own_label:
        query, context = _query(own_label[1], parts.get("", ""))
    elif "query" in parts:
        query, context = _query("", parts["query"])
        notes.insert(0, parts.get("", ""))
    elif mapping.input == "heading":
        query, context = title, ""
        parts.setdefault("expected", parts.get("", ""))
    else:
        query, context = parts.get("") or title, ""
    context, attached = _take_media("\n\n".join(text for text in (context, *notes) if text))
    query, embedded = _take_media(query)
    fields = {
        "class": parts.get("class") or (plain_title(heading.parent.title) if heading.parent else None),
        "input": [*filter(None, [query]), *embedded, *attached] if embedded or attached else query,
        "rubric": rubric,
        "expected": _unquote(parts.get("expected", "")),
        "notes": context,
    }
    if "tags" in parts:
        fields["tags"] = parts["tags"].replace("`", "").split(",")
    if "complexity" in parts:
        fields["complexity"] = parts["complexity"].lower()
    return fields, unread


def is_written_as_case(source: Source, section: Section, mapping: ColumnMapping | None) -> bool:
    """Whether it asks something as it stands. Prose that only states a policy is what a case is written about."""
    if not (heading := section.heading):
        return True
    if _titled(heading, "query") or (mapping and mapping.input == "heading" and mapping.level in (None, heading.level)):
        return True
    parts = _parts(source.outline.lines[heading.body_start : heading.end], every_label=False)
    asked = parts.get("", "").strip() or plain_title(heading.title)
    is_question = "\n\n" not in asked and _unquote(asked).endswith(("?", "？", "؟"))
    return is_question or not parts.keys().isdisjoint(GRADING_LABELS)


def _parts(lines: list[str], *, every_label: bool) -> dict[str, str]:
    """A section's text under each label; under "" before the first. In prose, `Note:` is no label."""
    outside_fences = dict(unfenced(lines))
    parts: dict[str, list[str]] = defaultdict(list)
    current, awaited = "", None
    for number, line in enumerate(lines):
        prose = outside_fences.get(number)
        underlined = bool(_RULE.fullmatch("".join(lines[number + 1 : number + 2])))
        label = _label(prose, is_heading=underlined) if prose else None
        if label and (every_label or label[0] in GRADING_LABELS):
            name, rest = label
            parts[name].append(rest)
            if name in ONE_LINE_LABELS:
                awaited = None if rest else name
            else:
                current = name
        elif awaited and line.strip():
            parts[awaited].append(line)
            awaited = None
        elif not (prose and _RULE.fullmatch(prose) and (every_label or current)):
            if prose and prose.startswith("#") and current in GRADING_LABELS:
                current = "notes"  # Never back to the input: it could be about the answer.
            parts[current].append(line)
    return {name: "\n".join(text).strip("\n").rstrip() for name, text in parts.items()}


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    """Each top-level block's type and text, with the items of a list as blocks of their own."""
    lines = text.split("\n")
    for token in block_parser().parse(text):
        is_item = token.type == "list_item_open" and token.level == 1
        if token.map and (is_item or (token.level == 0 and not token.type.endswith("_list_open"))):
            yield token.type.removesuffix("_open"), "\n".join(lines[token.map[0] : token.map[1]]).rstrip()


def _query(titled: str, lead: str) -> tuple[str, str]:
    """The input, and the context around it that the target is not meant to see."""
    blocks = list(_blocks(lead))
    quoted = [text for kind, text in blocks if kind == "blockquote" or _QUOTED.fullmatch(_take_media(text)[0])]
    if not titled and not quoted:
        return lead, ""
    asked = titled if _QUOTED.fullmatch(titled) or not quoted else quoted[0]
    code = [text for kind, text in blocks if kind == "fence"]
    context = [text for _, text in blocks if text != asked and text not in code]
    unquoted = _unquote(re.sub(r"(?m)^ {0,3}> ?", "", asked))
    return "\n\n".join([unquoted, *code]), "\n\n".join(context)


def _unquote(text: str) -> str:
    """Without the quotes around it, and with any media links that follow them."""
    words = _LINK.sub(lambda link: "" if _media_of(link) else link[0], text).strip()
    match = _QUOTED.fullmatch(words)
    if not match or (match[1] and '"' in match[1] and not re.search(r'\s"', match[1].partition('" ')[0])):
        return text  # Not one quotation, as in: "a" or "b".
    return text.replace(words, next(filter(None, match.groups())), 1)


def _rubric(text: str) -> tuple[list[str], list[Unread]]:
    """A line for each bullet, and the prose beside them. A rubric with no bullets has a line for each paragraph."""
    blocks = list(_blocks(text))
    if not (items := [block for kind, block in blocks if kind == "list_item"]):
        return [block for _, block in blocks], []
    prose = [Unread(block) for kind, block in blocks if kind != "list_item" and not block.startswith("<!--")]
    return list(filter(None, map(_own_words, items))), prose


def _own_words(bullet: str) -> str:
    first, _, rest = _MARKER.sub("", bullet, count=1).partition("\n")
    return f"{first}\n{textwrap.dedent(rest)}".strip()


def _media_of(link: re.Match[str]) -> dict[str, str] | None:
    target = link[3] or link[4]
    location = target if "://" in target else unquote(target)
    part = media_part(location)
    if link[1]:
        return {"image": location} if "file" in part and not location.lower().endswith(".pdf") else part
    return part if "audio" in part or "video" in part or location.lower().endswith(".pdf") else None


def _take_media(text: str) -> tuple[str, list[dict[str, str]]]:
    """The text without its embedded images, and a part for each image, recording and PDF that it links."""
    media = []

    def take(link: re.Match[str]) -> str:
        if part := _media_of(link):
            media.append(part)
            return "" if link[1] or link[0] == link.string.strip() else link[2]
        return link[0]

    lines = text.split("\n")
    for number, line in list(unfenced(lines)):
        pieces = re.split(r"(`[^`]*`)", line)
        lines[number] = "".join(piece if piece.startswith("`") else _LINK.sub(take, piece) for piece in pieces)
    return "\n".join(lines).strip() if media else text, media
