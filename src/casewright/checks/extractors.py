"""Taking the part of an output that a check is about out of the prose and code fences around it."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Annotated, Any

from pydantic import AfterValidator

from casewright.files.formats.documents import as_text, embedded_json

MAX_REGEX_SECONDS = 1.0
_PATH_STEP = re.compile(r"""(?:^|\.)(?P<key>[^.\[\]]+)|\[(?P<index>-?\d+)\]|\[["'](?P<quoted>[^\]]+)["']\]""")
_NUMBER = re.compile(r"(?:(?<!\w)-)?(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d*\.\d+|\d+)(?:[eE][-+]?\d+)?")


def valid_pattern(pattern: str) -> str:
    import regex

    try:
        regex.compile(pattern)
    except regex.error as error:
        raise ValueError(f"is not a valid regular expression ({error})") from None
    return pattern


def path_steps(path: str) -> list[str | int]:
    """The keys and indexes of a path such as `$.items[0].name` or `["a key"]`."""
    text = path.removeprefix("$")
    steps = list(_PATH_STEP.finditer(text))
    if "".join(step[0] for step in steps) != text:
        raise ValueError("is not a path such as order.items[0].sku")
    return [int(step["index"]) if step["index"] else step["key"] or step["quoted"] for step in steps]


def value_at(value: Any, steps: Sequence[str | int]) -> Any:
    for step in steps:
        if not isinstance(value, list if isinstance(step, int) else dict):
            raise LookupError(step)
        value = value[step]  # type: ignore[index]
    return value


def numbers_in(text: str) -> list[str]:
    return _NUMBER.findall(text.replace("\u2212", "-"))


def _last(found: Sequence[str]) -> str | None:
    return found[-1] if found else None


# The readers of answers are imported when used: their patterns would slow every command that loads a case.
def _number(text: str, _: str) -> str | None:
    from casewright.checks.answers.numbers import number_in

    return number_in(text).digits


def _code(text: str, language: str) -> str | None:
    from casewright.checks.answers.blocks import block_in

    return block_in(text, language)


def _choice(text: str, _: str) -> str | None:
    from casewright.checks.answers.letters import letters_in

    return letters_in(text)


def _json(text: str, path: str) -> str | None:
    for written, value in reversed(list(embedded_json(text))):
        with suppress(LookupError):
            return as_text(value_at(value, path_steps(path))) if path else written
    return None


def _pattern(text: str, pattern: str) -> str | None:
    import regex

    matches = regex.finditer(pattern, text, timeout=MAX_REGEX_SECONDS)
    return _last([match[1 if match.re.groups else 0] or "" for match in matches])


# With what each looks for. Of several, it is the stated answer or the last, since models reason before they answer.
EXTRACTORS: dict[str, tuple[Callable[[str, str], str | None], str]] = {
    "number": (_number, "number"),
    "code": (_code, "fenced block"),
    "json": (_json, "JSON"),
    "re": (_pattern, "match"),
    "choice": (_choice, "multiple-choice letter"),
}


def _is_extractor(written: str) -> str:
    kind, _, detail = written.partition(":")
    if kind not in EXTRACTORS or (kind == "re" and not detail) or (kind in ("number", "choice") and detail):
        raise ValueError("should be number, choice, code, code:LANGUAGE, json, json:PATH or re:PATTERN")
    if kind == "re":
        valid_pattern(detail)
    if kind == "json":
        path_steps(detail)
    return written


Extractor = Annotated[str, AfterValidator(_is_extractor)]


def subject_of(text: str, extractor: str) -> str:
    """Raises LookupError, which says what is missing, or TimeoutError."""
    kind, _, detail = extractor.partition(":")
    find, sought = EXTRACTORS[kind]
    if (found := find(text, detail)) is None:
        raise LookupError(f"the output has no {sought}" + (f" for {detail}" if detail else ""))
    return found


def as_read(key: str, extractor: str | None) -> str:
    """An answer key, spelt as a reply's letters are once they have been read."""
    if extractor != "choice":
        return key
    from casewright.checks.answers.letters import only_letters

    return only_letters(key) or key
