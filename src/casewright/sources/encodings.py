"""A source's bytes as text. An encoding is never guessed: the file is Unicode, or someone names it."""

import codecs
from contextlib import suppress

from casewright.base.errors import DataError, UsageError
from casewright.base.text import one_line, printable

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
USUAL_ENCODINGS = {
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "gbk": "Simplified Chinese",
    "cp950": "Traditional Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "mac-roman": "Western, from a Mac",
}
UNMARKED_UTF_16 = {"utf-16-le": "UTF-16, from Windows", "utf-16-be": "UTF-16, big-endian"}
NULS_IN_UTF_16 = 20
"""Such a file has a NUL in at least every so many bytes."""
WIDTH_SHOWN, LEAD_SHOWN = 80, 30


def unicode_text(data: bytes) -> str | None:
    """None unless it is UTF-8, or starts with a byte-order mark that says what it is."""
    with suppress(UnicodeError):
        text = data.decode(next((name for mark, name in _MARKS.items() if data.startswith(mark)), "utf-8"))
        return None if "\0" in text else text.removeprefix("\ufeff")
    return None


def require_known(encoding: str) -> None:
    try:
        b"text".decode(encoding, "ignore")
    except (LookupError, ValueError):
        remedy = f"Use a name such as {', '.join(USUAL_ENCODINGS)}."
        raise UsageError(f"there is no encoding {encoding!r}", remedy=remedy) from None


def text_in(data: bytes, encoding: str) -> str | None:
    require_known(encoding)
    with suppress(UnicodeError):
        return None if "\0" in (text := data.decode(encoding)) else text
    return None


def _first_doubt(data: bytes) -> tuple[int, bytes]:
    """The first line that is not UTF-8, and its number."""
    lines = enumerate(data.splitlines(), 1)
    return next(((number, line) for number, line in lines if unicode_text(line) is None), (1, b""))


def readings(data: bytes) -> dict[str, str]:
    """For each usual encoding that fits the whole file: its name, its script, and how one line reads in it."""
    is_wide, line = b"\0" in data, _first_doubt(data)[1]
    start = max(0, next((index for index, byte in enumerate(line) if byte > 127), 0) - LEAD_SHOWN)
    found = {}
    for name, script in (UNMARKED_UTF_16 if is_wide else USUAL_ENCODINGS).items():
        if text := text_in(data, name):
            shown = text.partition("\n")[0] if is_wide else "…" * bool(start) + line[start:].decode(name)
            found[name] = f"{name} ({script}): {printable(one_line(shown, WIDTH_SHOWN))}"
    return found


def not_unicode(data: bytes, file: str, tried: str | None = None) -> DataError:
    if 0 < data.count(0) < len(data) // NULS_IN_UTF_16:
        line = data.count(b"\n", 0, data.index(0)) + 1
        return DataError("holds a NUL character, which no text does", place=f"{file}:{line}", remedy="Remove it.")
    cause = "is not Unicode text" + (f", nor is it {tried}" if tried else "")
    if shown := "".join(f"\n  {one}" for one in readings(data).values()):
        cause += f". This line would read as follows:{shown}\nOnly you can tell which is right"
    remedy = "Save the file as UTF-8, or import it with --encoding NAME."
    return DataError(cause, place=f"{file}:{_first_doubt(data)[0]}", remedy=remedy)
