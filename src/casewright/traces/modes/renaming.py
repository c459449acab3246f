"""Renaming, merging and removing a failure mode, wherever the project has its name."""

from collections.abc import Iterator
from dataclasses import replace

from casewright.files.project import ProjectFolder
from casewright.review.grades import Grade, save_grade
from casewright.runs.loading import load_results
from casewright.runs.modes.definitions import BOOK, Definition, changing_modes, read_modes
from casewright.runs.notes import own_notes
from casewright.runs.records import StoredRun, list_runs
from casewright.runs.results import Result
from casewright.traces.batch import batches, is_batch
from casewright.traces.modes.summary import changing_book, read_traces
from casewright.traces.reading.search import find_traces


def noted_with(project: ProjectFolder, name: str) -> Iterator[tuple[StoredRun, Result]]:
    """Every trace and trial to which a person gave this mode."""
    for run in batches(project):
        if any(name in note.modes for note in own_notes(run)):
            traces = read_traces(find_traces(project, run=run.name), with_void=True)
            yield from ((run, one.result) for one in traces if name in one.grade.modes)
    for run in list_runs(project):
        if not is_batch(run):
            yield from ((run, one) for one in load_results(run).trials if one.note and name in one.note.modes)


def rename_mode(project: ProjectFolder, old: str, new: str) -> list[tuple[StoredRun, Result]]:
    """Gives what was noted with it. A mode that has the new name keeps its own detector and description.

    The definition moves last, so that repeating a rename which was cut short finishes it.
    """
    noted, target = list(noted_with(project, old)), read_modes(project).get(new)
    has_detector = bool(target and target.fingerprint)
    for run, result in noted:
        grade = Grade.of(result)
        modes = dict.fromkeys(new if one == old else one for one in grade.modes)
        save_grade(run, result, replace(grade, modes=tuple(modes)))
    for run in _with_books(project):
        with changing_book(run) as book:
            if (line := book.lines.pop(old, None)) and not has_detector:
                book.lines[new] = line
            if by_model := book.model_labelled.pop(old, None):
                book.model_labelled[new] = sorted({*by_model, *book.model_labelled.get(new, ())})
    with changing_modes(project) as defined:
        moved, kept = defined.pop(old, Definition()), defined.get(new, Definition())
        detector = {} if has_detector else {"line": moved.line, "check": moved.check}
        formerly = tuple(sorted({*kept.formerly, *moved.formerly, old} - {new}))
        defined[new] = kept.replace(description=kept.description or moved.description, formerly=formerly, **detector)
        if not target:
            defined[new] = defined[new].replace(added=moved.added)
    return noted


def remove_mode(project: ProjectFolder, name: str) -> None:
    """People's notes stay, and so does what its detector found."""
    for run in _with_books(project):
        with changing_book(run) as book:
            book.lines.pop(name, None)
    with changing_modes(project) as defined:
        defined.pop(name, None)


def _with_books(project: ProjectFolder) -> list[StoredRun]:
    return [run for run in batches(project) if (run.folder / BOOK).exists()]
