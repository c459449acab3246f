"""Choosing cases by criteria, given as flags or typed as a query: `late parcel class:billing -is:overridden`."""

import fnmatch
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import compress, repeat
from operator import contains
from pathlib import Path
from typing import Annotated, Any, get_args

from casewright.base.errors import UsageError, choices
from casewright.base.flags import Flag
from casewright.base.queries import Vocabulary, named_by, split_negated, terms
from casewright.base.text import fold_case
from casewright.dataset.aliases import alias_of
from casewright.dataset.samples.saved import read_ids, saved_ids, saved_samples
from casewright.dataset.store.dataset import Dataset
from casewright.dataset.store.history import NoteKind, NoteVerdict
from casewright.dataset.store.index import Entries, Entry, entry_of
from casewright.files.project import ProjectFolder
from casewright.sources.anchors import label

MAX_PATTERN_LENGTH = 200
ALLOWED = {
    "complexity": ("simple", "medium", "complex", "unrated"),
    "status": ("active", "retired", "all"),
    "rubric": ("yes", "no"),
    "expected": ("yes", "no"),
    "verdict": get_args(NoteVerdict),
    "note": get_args(NoteKind),
}

Test = Callable[[Entry], object]


def _one_of(name: str, help_: str = "") -> Flag:
    return Flag(help_, choices=ALLOWED[name])


@dataclass(frozen=True)
class Filters:
    """Filters

    All must hold; one with several values holds for any of them.
    For example: --class billing --verdict wrong
    """

    class_: Annotated[Sequence[str], Flag("In this class, or `unclassified`. Takes * and ?.", "NAME")] = ()
    complexity: Annotated[Sequence[str], _one_of("complexity")] = ()
    tag: Annotated[Sequence[str], Flag("With this tag, or `untagged`. Takes * and ?.", "NAME")] = ()
    status: Annotated[str | None, _one_of("status", "[default: active]")] = None
    rubric: Annotated[str | None, _one_of("rubric", "With or without a rubric.")] = None
    expected: Annotated[str | None, _one_of("expected", "With or without an expected answer.")] = None
    id: Annotated[Sequence[str], Flag("With this whole id, or one that matches * and ?.", "GLOB", offers="cases")] = ()
    exclude: Annotated[Sequence[str], Flag("Without such an id.", "GLOB", offers="cases")] = ()
    sample: Annotated[str | None, Flag("In this saved sample.", "NAME", offers="samples")] = None
    ids_from: Annotated[Path | None, Flag("Listed in this file.")] = None
    changed_since: Annotated[int | None, Flag("Revised after that revision.", "REV", least=0)] = None
    restarted: Annotated[bool, Flag("Restarted by the latest revision, or the --at one.")] = False
    at: Annotated[int | None, Flag("As the dataset stood then.", "REV")] = None
    verdict: Annotated[Sequence[str], _one_of("verdict", "By the latest verdict.")] = ()
    never_graded: Annotated[bool, Flag("With no grade on the current question.")] = False
    note: Annotated[Sequence[str], _one_of("note", "With a note of this kind.")] = ()
    graded_in: Annotated[Sequence[str], Flag("With a note from this run.", "RUN", offers="runs")] = ()
    mode: Annotated[Sequence[str], Flag("Labelled with this failure mode.", "NAME")] = ()
    overridden: Annotated[bool, Flag("With an override.")] = False
    source: Annotated[Sequence[str], Flag("Read from this file.", "GLOB")] = ()
    anchor: Annotated[Sequence[str], Flag("Read from this section.", "GLOB")] = ()
    grep: Annotated[Sequence[str], Flag("With this in the input or the rubric.")] = ()
    regex: Annotated[bool, Flag("--grep is a regular expression.")] = False
    case_sensitive: Annotated[bool, Flag("--grep minds case.")] = False
    word: Annotated[Sequence[str], Flag("With each of these in its id, class, tags or text.")] = ()
    not_: Annotated[Sequence[str], Flag("Without those that this finds, such as class:billing.", "FILTER")] = ()

    def given(self) -> dict[str, object]:
        """The filters in use, by flag name."""
        used = {one.name: value for one in fields(self) if (value := getattr(self, one.name)) not in (one.default, [])}
        return {flag_name(name): str(value) if isinstance(value, Path) else value for name, value in used.items()}


def flag_name(field: str) -> str:
    return field.rstrip("_").replace("_", "-")


@dataclass(frozen=True)
class Selection:
    revision: int
    entries: list[Entry]


def select(dataset: Dataset, filters: Filters, entries: list[Entry] | None = None) -> Selection:
    """Call this inside `dataset.read`. `entries` spares a caller that already holds them another look."""
    revision = dataset.manifest().revision
    if filters.at is not None:
        if not 1 <= filters.at <= revision:
            raise UsageError(f"there is no revision {filters.at}", remedy=f"The latest is {revision}.")
        revision = filters.at
        histories = map(dataset.history, dataset.ids())
        entries = [entry_of(case, history) for history in histories if (case := history.at(revision))]
    elif entries is None:
        entries = dataset.entries()

    def restarted() -> set[str]:
        return {key for one in dataset.revisions() if one.rev == revision for key in one.restarted}

    return Selection(revision, narrow(entries, filters, dataset.project, restarted))


def narrow(
    entries: list[Entry],
    filters: Filters,
    project: ProjectFolder | None = None,
    restarted: Callable[[], Collection[str]] | None = None,
) -> list[Entry]:
    """Apply every filter but `at`. A saved sample is found in `project`."""
    negated = [_negated(term, filters) for term in filters.not_]
    unwanted = {id(entry) for one in negated for entry in narrow(entries, one, project, restarted)}
    if not filters.status and any(parse_query(term).status for term in filters.not_):
        filters = replace(filters, status="all")
    filters = _spelt_out(entries, filters)
    if filters.word:  # These two run at each key, so they are spared a Python call for each case.
        entries = _with_words(entries if isinstance(entries, Entries) else Entries(entries), filters.word)
    if (status := filters.status or "active") != "all":
        entries = [entry for entry in entries if entry.status == status]
    for test in (*_field_tests(filters), *_note_tests(filters), *_text_tests(filters)):
        entries = list(filter(test, entries))
    for listed in map(set, _listed_ids(filters, project)):
        entries = [entry for entry in entries if entry.id in listed or alias_of(entry.id) in listed]
    if filters.restarted:
        if restarted is None:
            raise UsageError("is:restarted cannot be a filter here", remedy="Leave it out.")
        ids = restarted()
        entries = [entry for entry in entries if entry.id in ids]
    return [entry for entry in entries if id(entry) not in unwanted] if unwanted else entries


def _negated(term: str, beside: Filters) -> Filters:
    """What finds the cases to leave out."""
    found = parse_query(term)
    if not found.given() or found.at is not None or found.regex or found.case_sensitive:
        raise UsageError(
            f"{term!r} names no cases to leave out", remedy="Write a word, or a filter such as class:NAME."
        )
    return replace(found, status=found.status or "all", regex=beside.regex, case_sensitive=beside.case_sensitive)


def _listed_ids(filters: Filters, project: ProjectFolder | None) -> Iterator[list[str]]:
    if filters.ids_from:
        yield read_ids(filters.ids_from)
    if filters.sample:
        if project is None:
            raise UsageError("a saved sample cannot be a filter here", remedy="Leave it out.")
        yield saved_ids(project, filters.sample)


def _with_words(entries: Entries, words: Sequence[str]) -> list[Entry]:
    found, texts = list(entries), entries.words
    for word in map(fold_case, words):
        holds = list(map(contains, texts, repeat(word)))
        found, texts = list(compress(found, holds)), list(compress(texts, holds))
    return found


_NAMES_IN: dict[str, Callable[[Iterable[Entry]], set[str]]] = {
    "class": lambda entries: {"unclassified", *(entry.class_ for entry in entries if entry.class_)},
    "tag": lambda entries: {"untagged", *(tag for entry in entries for tag in entry.tags)},
    "mode": lambda entries: {mode for entry in entries for mode in entry.modes},
}


def _spelt_out(entries: list[Entry], filters: Filters) -> Filters:
    """With the names that each wildcard stands for. A value that names nothing is refused."""
    names: dict[str, Any] = {}
    for name, given in filters.given().items():
        values = list(map(str, given if isinstance(given, list | tuple) else [given]))
        if name in _NAMES_IN:
            known = _NAMES_IN[name](entries)
            unknown = [value for value in values if not named_by([value], known)]
            names[_FIELDS[name].name] = named_by(values, known)
        else:
            known = set(ALLOWED.get(name, ()))
            unknown = [value for value in values if known and value not in known]
        if unknown:
            raise UsageError(f"there is no {name} {unknown[0]!r}", remedy=choices(unknown[0], known))
    return replace(filters, **names)


def _field_tests(wanted: Filters) -> Iterator[Test]:
    if wanted.class_:
        yield lambda entry: (entry.class_ or "unclassified") in wanted.class_
    if wanted.complexity:
        yield lambda entry: (entry.complexity or "unrated") in wanted.complexity
    if tags := set(wanted.tag):
        yield lambda entry: not tags.isdisjoint(entry.tags or ["untagged"])
    if wanted.rubric:
        yield lambda entry: bool(entry.rubric) == (wanted.rubric == "yes")
    if wanted.expected:
        yield lambda entry: bool(entry.expected) == (wanted.expected == "yes")
    if (since := wanted.changed_since) is not None:
        yield lambda entry: entry.rev > since
    if wanted.overridden:
        yield lambda entry: entry.overrides


def _note_tests(wanted: Filters) -> Iterator[Test]:
    if wanted.verdict:
        yield lambda entry: entry.verdict in wanted.verdict
    if wanted.never_graded:
        yield lambda entry: entry.verdict is None and "graded" not in entry.note_kinds
    if kinds := set(wanted.note):
        yield lambda entry: not kinds.isdisjoint(entry.note_kinds)
    if runs := set(wanted.graded_in):
        yield lambda entry: not runs.isdisjoint(entry.runs)
    if modes := set(wanted.mode):
        yield lambda entry: not modes.isdisjoint(entry.modes)


def _text_tests(wanted: Filters) -> Iterator[Test]:
    if wanted.id:
        is_named = _globs(wanted.id, substrings=False)
        yield lambda entry: is_named(entry.id)
    if wanted.exclude:
        is_excluded = _globs(wanted.exclude, substrings=False)
        yield lambda entry: not is_excluded(entry.id)
    if wanted.source:
        is_source = _globs(wanted.source, substrings=True)
        yield lambda entry: entry.file and is_source(entry.file)
    if wanted.anchor:
        is_anchor = _globs(wanted.anchor, substrings=True)
        yield lambda entry: entry.file and is_anchor(label(entry.anchor))
    if wanted.grep:
        searches = [_search(text, wanted) for text in wanted.grep]
        yield lambda entry: any(search(f"{entry.input}\n{entry.rubric}") for search in searches)


def _globs(patterns: Sequence[str], *, substrings: bool) -> Callable[[str], object]:
    if any(not 1 <= len(pattern) <= MAX_PATTERN_LENGTH for pattern in patterns):
        raise UsageError("a pattern is empty or too long", remedy=f"Use 1 to {MAX_PATTERN_LENGTH} characters.")
    plain = {pattern.lower() for pattern in patterns if "*" not in pattern and "?" not in pattern}
    globs = [pattern for pattern in patterns if pattern.lower() not in plain]
    globs += [f"*{pattern}*" for pattern in plain if substrings]
    expression = "|".join(fnmatch.translate(glob.replace("[", "[[]")) for glob in globs)
    match = re.compile(expression or "(?!)", re.IGNORECASE).match
    return lambda text: text.lower() in plain or match(text)


def _search(text: str, filters: Filters) -> Callable[[str], object]:
    try:
        flags = re.NOFLAG if filters.case_sensitive else re.IGNORECASE
        return re.compile(text if filters.regex else re.escape(text), flags).search
    except re.error as error:
        cause = f"{text!r} is not a valid regular expression ({error})"
        raise UsageError(cause, remedy="Correct it, or leave out --regex.") from None


_FIELDS = {flag_name(one.name): one for one in fields(Filters)}
SWITCHES = [name for name, one in _FIELDS.items() if one.default is False]


def parse_query(query: str) -> Filters:
    query, negated = split_negated(query)
    values: dict[str, Any] = {"not_": tuple(term for term in negated if parse_query(term).given())}
    for named, value in terms(query, ["is", *_FIELDS]):
        name = named or "word"
        if not value:
            continue
        if name == "is" or name in SWITCHES:
            if value not in SWITCHES:
                raise UsageError(f"there is no filter is:{value}", remedy=choices(value, SWITCHES))
            values[_FIELDS[value].name] = True
        elif _FIELDS[name].default == ():
            values[_FIELDS[name].name] = (*values.get(_FIELDS[name].name, ()), value)
        elif name in ("at", "changed-since"):
            if not value.isdecimal():
                raise UsageError(f"{name}:{value} is not a revision", remedy=f"Write a number, as in {name}:3.")
            values[_FIELDS[name].name] = int(value)
        else:
            values[_FIELDS[name].name] = Path(value) if name == "ids-from" else value
    return Filters(**values)


def vocabulary_of(entries: Sequence[Entry], project: ProjectFolder) -> Vocabulary:
    """What a query about these cases can be completed with."""
    return {
        **{name: partial(names_in, entries) for name, names_in in _NAMES_IN.items()},
        **{name: partial(list, values) for name, values in ALLOWED.items()},
        "is": lambda: SWITCHES,
        "sample": lambda: saved_samples(project),
        "id": lambda: (entry.id for entry in entries),
        "source": lambda: (entry.file for entry in entries if entry.file),
        "graded-in": lambda: (run for entry in entries for run in entry.runs),
        **dict.fromkeys(("exclude", "anchor", "grep", "changed-since", "at", "ids-from"), list),
    }
