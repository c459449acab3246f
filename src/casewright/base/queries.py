"""What every typed filter shares: `name:value` among plain words, wildcards, and completion."""

import fnmatch
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from casewright.base.errors import UsageError, choices

Vocabulary = Mapping[str, Callable[[], Iterable[str]]]
"""Each filter's name, with a way to list the values that it is known to take."""

_TERM = re.compile(r'(?:[^\s"]|"[^"]*"?)+')
_NAMED = re.compile(r"([A-Za-z][A-Za-z_-]*):(.*)", re.DOTALL)


def terms(query: str, names: Collection[str]) -> Iterator[tuple[str | None, str]]:
    """Each filter's name and value, or None and a word to search for. Quotes keep spaces together."""
    for term in _TERM.findall(query):
        named = _NAMED.fullmatch(term)
        if named and named[1] in names:
            yield named[1], named[2].replace('"', "")
        elif named and named[2] and not named[2].startswith("//"):  # An address is a word.
            remedy = f"{choices(named[1].lower(), names)} To search for the text, put it in double quotes."
            raise UsageError(f"{named[1]}: is not a filter", remedy=remedy)
        else:
            yield None, term.replace('"', "")


def named_by(patterns: Iterable[str], known: Collection[str]) -> set[str]:
    """A name stands for itself, whatever it is made of. In any other pattern, * and ? are wildcards."""
    found = set()
    for pattern in patterns:
        if pattern in known:
            found.add(pattern)
        elif "*" in pattern or "?" in pattern:
            found.update(filter(re.compile(fnmatch.translate(pattern.replace("[", "[[]")), re.IGNORECASE).match, known))
    return found


def completed(query: str, vocabulary: Vocabulary) -> str | None:
    """The query with its last term finished, as a filter's name or as one of that filter's values."""
    last = list(_TERM.finditer(query))[-1:]
    if not last or last[0].end() < len(query):
        return None
    name, colon, begun = last[0][0].partition(":")
    if not colon:
        options, typed = [f"{one}:" for one in vocabulary], name
    elif name in vocabulary:
        values = sorted(value for value in set(vocabulary[name]()) if '"' not in value)
        typed = begun.strip('"')
        options = [] if typed in values and begun.count('"') != 1 else values
    else:
        return None
    found = next((one for one in options if one.casefold().startswith(typed.casefold())), None)
    if found is None:
        return None
    if colon:
        found = f'{name}:"{found}"' if " " in found or '"' in begun else f"{name}:{found}"
    return query[: last[0].start()] + found
