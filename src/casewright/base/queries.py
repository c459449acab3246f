"""What every typed filter shares: `name:value` among plain words, negation, wildcards, and completion."""

import fnmatch
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from casewright.base.errors import UsageError, choices

Vocabulary = Mapping[str, Callable[[], Iterable[str]]]
"""Each filter's name, with a way to list the values that it is known to take."""

_TERM = re.compile(r'(?:[^\s"]|"[^"]*"?)+')
_NAMED = re.compile(r"([A-Za-z][A-Za-z_-]*):(.*)", re.DOTALL)
_NEGATION = re.compile(r'-(?=[^\W\d_]|")')
"""So -5 and --force are text."""


def split_negated(query: str) -> tuple[str, list[str]]:
    """The query without the terms that a minus leads, and each of those without its minus."""
    found = _TERM.findall(query)
    kept = " ".join(term for term in found if not _NEGATION.match(term))
    return kept, [term[1:] for term in found if _NEGATION.match(term)]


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


def completed(query: str, vocabulary: Vocabulary) -> tuple[str, list[str]]:
    """The query with its last term finished as far as that is certain, and the names or values that it could be."""
    last = list(_TERM.finditer(query))[-1:]
    if not last or last[0].end() < len(query):
        return query, []
    start = last[0].start() + bool(_NEGATION.match(last[0][0]))
    name, colon, begun = query[start:].partition(":")
    if colon and (name not in vocabulary or begun.count('"') > 1):
        return query, []
    known, typed = (set(vocabulary[name]()), begun.strip('"')) if colon else ({f"{one}:" for one in vocabulary}, name)
    found = sorted(one for one in known if '"' not in one and one.lower().startswith(typed.lower()))
    shared = os.path.commonprefix([one.lower() for one in found])  # noqa: RUF071 (by characters)
    certain = found[0][: len(shared)] if found else ""
    if not found or (found[1:] and len(certain) <= len(typed)):
        return query, found
    if colon and (" " in certain or '"' in begun):
        certain = f'"{certain}' if found[1:] else f'"{certain}"'
    return query[:start] + (f"{name}:{certain}" if colon else certain), found
