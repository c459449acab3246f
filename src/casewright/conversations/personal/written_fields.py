"""Fields in text that is not JSON as a whole: literals, YAML and labelled lines, XML, tables and query strings.

No parser would take these, since they lie within prose or are cut short. Each form is read loosely into dicts and lists
of values that know their place, so that the same keys count as in JSON.
"""

import html
import re
from collections.abc import Iterator
from typing import Any, Literal, Self
from urllib.parse import unquote_plus

from casewright.conversations.personal.fields import FULL_NAME, Kind, kind_named, kind_within, kinds_in_list
from casewright.conversations.personal.placeholders import DATE

Form = Literal["quoted", "number", "delimited", "loose"]

_QUOTED = r""""(?:[^"\\\n]|\\.)*+"?|(?<![^\Wbu])'(?:[^'\\\n]|\\.)*+'?"""
_DATE_CALL = r"(?:datetime\.)?date(?:time)?\(\d{4}(?:, ?\d{1,6}){2,6}\)"
_OPENING = re.compile(r"""\{\s*["'\w]|\[\s*[\[(]["']|\(\w+=|"[{\[]+\\""")
_TOKEN = re.compile(
    rf"(?P<key>{_QUOTED}|\w++)[ ]*(?::|=>?)|(?P<quoted>{_QUOTED})|(?P<number>{_DATE_CALL}|\d++(?![\w.]))"
    r"|(?P<opens>[{\[]|\w*+\()|(?P<closes>[}\])])|(?P<ends>```|\n\n)|[\w.]+|,"
)
_ESCAPE = re.compile(r"""\\([nrt"'\\/])""")
_LABEL = r"[A-Za-z_][\w.-]{0,40}+(?: [A-Za-z]{1,12}+){0,3}"
_LINE = re.compile(rf"(?m)^( *+)(- +)?(?:\**({_LABEL})\**:\**(?: +|\r?$)|(?<=- ))([^\r\n]*)")
_TAG = re.compile(r"<(/?)(?:\w+:)?([\w.-]++)([^<>]*)>(?:<!\[CDATA\[([^<]*?)\]\]>|([^<]*))")
_NAME_ATTRIBUTE = re.compile(r"""\b(?:name|key)=["']([\w.-]+)""")
_HEADER = re.compile(rf'(?m)^[| ]*+"?{_LABEL}"? *+([,;\t|])(?: *+"?{_LABEL}"? *+(?:\1|(?=\r?$)))+\r?$')
_PAIR = re.compile(rf"""(?<![\w.%\[\]-])([\w.%\[\]-]{{2,60}}+)=({_DATE_CALL}|[^\s&#"'`<>,;()\\]++(?!\())""")
# Prose and code have labels too, as in "first_name: what they are called", so an unquoted value must look the part.
_PLAUSIBLE = {
    "name": rf"(?!(?:str|text|String|Text)$)(?:{FULL_NAME}|[^\W\d_]+$(?<![A-Za-z])|[a-z]+\d*)",
    "address": r"[^a-z{<].{0,120}(?<=\d)|(?=.*\d)[^a-z{<].{0,120}|(?!String$)" + FULL_NAME,
    "birth_date": rf"{DATE}\S*(?: [\d:]+)?|{_DATE_CALL}|\d{{8}}",
    "national_id": r"[A-Za-z]{0,6}[\dA-Z .-]+",
    "iban": r"[A-Za-z]{0,6}[\dA-Z .-]+",
    "credentials": r"(?!str$|[a-z_.]+[(\[])\w\S*",
}


class Written(str):
    """A value, with its escapes undone."""

    start: int
    end: int
    form: Form

    @classmethod
    def at(cls, value: str, start: int, end: int, form: Form) -> Self:
        made = cls(value)
        made.start, made.end, made.form = start, end, form
        return made

    def spelt(self, masked: str, text: str) -> str:
        """What takes its place in the text."""
        if self.form != "quoted":
            return f'"{masked}"' if self.form == "number" else masked
        quote = text[self.start - 1]
        for plain, escaped in zip(f"\\\n\r\t{quote}", f"\\nrt{quote}", strict=True):
            masked = masked.replace(plain, f"\\{escaped}")
        return masked


def values_in(text: str) -> list[tuple[Written, str | None]]:
    """In order: those whose field has a kind, and those whose escapes may hide more."""
    waiting: list[tuple[Any, str, Kind]] = [
        (tree, "", None) for read in (_literals, _lines, _elements, _tables, _pairs) for tree in read(text)
    ]
    found: list[tuple[Written, str | None]] = []
    while waiting:
        value, name, kind = waiting.pop()
        if isinstance(value, dict):
            # The items of a YAML list have no key of their own.
            waiting += ((one, key or name, kind_within(value, key, name, kind)) for key, one in value.items())
        elif isinstance(value, list):
            waiting += ((item, name, own) for item, own in zip(value, kinds_in_list(value, kind), strict=False))
        elif value and isinstance(kind, str) and _is_plausible(value, kind):
            found.append((value, kind))
        elif value and value.form == "quoted" and (len(value) < value.end - value.start or "{" in value):
            found.append((value, None))
    return sorted(found, key=lambda one: (one[0].start, -one[0].end))


def _is_plausible(value: Written, kind: str) -> bool:
    if value.form == "loose":  # The rules for free text know when code only names a secret.
        return kind != "secret" and bool(re.fullmatch(_PLAUSIBLE.get(kind, ".*"), value))
    is_a_count = value.form == "number" and kind in ("secret", "credentials") and len(value) <= 5
    return not (is_a_count or value.startswith(("{{", "${")))


def _put(group: dict[str, Any] | list[Any], key: str, value: Any) -> None:
    """A key that comes again holds a list."""
    if isinstance(group, list):
        group.append({key: value} if key else value)
    elif key not in group:
        group[key] = value
    elif isinstance(group[key], list):
        group[key].append(value)
    else:
        group[key] = [group[key], value]


def _unquoted(written: str, start: int) -> Written:
    is_closed = len(written) > 1 and written[-1] == written[0]
    inner = written[1 : len(written) - is_closed]
    value = _ESCAPE.sub(lambda one: {"n": "\n", "r": "\r", "t": "\t"}.get(one[1], one[1]), inner)
    return Written.at(value, start + 1, start + 1 + len(inner), "quoted")


def _literals(text: str) -> Iterator[list[Any]]:
    """JSON, and what Python and JavaScript print."""
    done = 0
    while opening := _OPENING.search(text, done):
        called = re.search(r"\w*\Z", text[max(done, opening.start() - 40) : opening.start()])
        start = opening.start() - (len(called[0]) if called and opening[0][0] == "(" else 0)
        label = re.search(r"""(\w+)["']? ?[:=] ?\Z""", text[max(done, start - 44) : start])
        key = label[1] if label else ""
        groups: list[Any] = [[]]
        for token in _TOKEN.finditer(text, start):
            done, part = token.end(), token.lastgroup
            if part == "key":
                key = token["key"].strip("\"'")
                continue
            if part == "opens":
                is_object = token[0] == "{" or re.match(r"\s*\w+=", text[done : done + 60])
                inner: Any = {} if is_object else []
                _put(groups[-1], key or (token[0][:-1] if is_object else ""), inner)
                groups.append(inner)
            elif part == "closes" and len(groups) > 1:
                groups.pop()
            elif part == "quoted":
                _put(groups[-1], key, _unquoted(token[0], token.start()))
            elif part == "number":
                _put(groups[-1], key, Written.at(token[0], *token.span(), "number"))
            elif token[0] in ("b", "u") or token[0].endswith("."):
                continue
            elif token[0] != "," and isinstance(groups[-1], list):
                groups[-1].append(None)  # A null keeps its column.
            key = ""
            if part == "ends" or len(groups) == 1:
                break
        yield groups[0]


def _cell(written: str, start: int, form: Form) -> Written:
    value = written.strip()
    start += len(written) - len(written.lstrip())
    if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
        return Written.at(value[1:-1], start + 1, start + len(value) - 1, "delimited")
    return Written.at(value, start, start + len(value), form)


def _lines(text: str) -> Iterator[list[Any]]:
    """YAML, and lines such as `Last name: Lee`. Other text between them ends an object."""
    groups: list[tuple[int, Any]] = []
    end = -3
    for line in _LINE.finditer(text) if ":" in text else ():
        if line.start() > end + 1 + text.startswith("\r", end):
            yield from (root for _, root in groups[:1])
            groups = [(-2, [first := dict[str, Any]()]), (-1, first)]
        end, depth, key = line.end(), 2 * len(line[1]) + bool(line[2]), line[3] or ""
        while groups[-1][0] >= depth:
            groups.pop()
        if line[2] and key:
            _put(groups[-1][1], "", item := dict[str, Any]())
            groups.append((depth, item))
            depth += 2 * len(line[2]) - 1
        if written := line[4].partition(" #")[0].rstrip(", "):
            _put(groups[-1][1], key, _cell(written, line.start(4), "loose"))
        else:
            _put(groups[-1][1], key, inner := dict[str, Any]())
            groups.append((depth, inner))
    yield from (root for _, root in groups[:1])


def _elements(text: str) -> Iterator[dict[str, Any]]:
    groups: list[tuple[str, dict[str, Any]]] = [("", {})]
    for tag in _TAG.finditer(text) if "</" in text else ():
        named, part = _NAME_ATTRIBUTE.search(tag[3]), tag.lastindex or 0
        key, is_last = named[1] if named else tag[2], tag.end() == len(text)
        if tag[1]:
            if groups[-1][0] == tag[2]:
                groups.pop()
        elif tag[3].endswith("/"):
            continue
        elif not tag[part].strip():
            _put(groups[-1][1], key, inner := dict[str, Any]())
            groups.append((tag[2], inner))
        elif is_last or text.startswith("</", tag.end()):
            cell = _cell(tag[part], tag.start(part), "delimited")
            _put(groups[-1][1], key, Written.at(html.unescape(cell), cell.start, cell.end, cell.form))
    yield groups[0][1]


def _tables(text: str) -> Iterator[dict[str, Any]]:
    """CSV, TSV and Markdown. A table ends at a line with fewer cells, which may be a row that was cut short."""
    done = 0
    while "\n" in text and (header := _HEADER.search(text, done)):
        mark, done = header[1], header.end() + 1
        columns = [one.strip(' "\r') for one in header[0].split(mark)]
        if not any(map(kind_named, columns)):
            continue
        cell = re.compile(rf'( *"(?:[^"]|"")*+" *|[^{mark}\n]*)([{mark}]?)')
        form: Form = "loose" if ", " in header[0] else "delimited"
        while done < len(text):
            cells: list[Written] = []
            for found in cell.finditer(text, done):
                cells.append(_cell(found[1], found.start(), form))
                if not found[2]:
                    break
            if len(cells) < len(columns) and (found.end() < len(text) or not cells[1:]):
                break
            done = found.end() + 1 + text.startswith("\r", found.end())
            yield {name: one for name, one in zip(columns, cells, strict=False) if one.strip("-:")}


def _pairs(text: str) -> Iterator[dict[str, Any]]:
    """A query, a form's body, or a line of a log."""
    for pair in _PAIR.finditer(text) if "=" in text else ():
        is_query = text[pair.start() - 1 : pair.start()] in ("?", "&") or text.startswith("&", pair.end())
        key, value = unquote_plus(pair[1]), unquote_plus(pair[2]) if is_query else pair[2]
        if kind_named(key) != "secret" and (is_query or not value.islower() or value.endswith(")")):
            yield {key: Written.at(value.strip(), *pair.span(2), "delimited" if is_query else "loose")}
