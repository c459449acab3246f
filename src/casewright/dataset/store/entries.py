"""Making a case's entry in the index."""

from casewright.base.formats.documents import digest
from casewright.base.inputs import text_of
from casewright.dataset.case import Case
from casewright.dataset.store.history import History, latest_verdict
from casewright.dataset.store.index import Entry


def entry_of(case: Case, history: History | None = None) -> Entry:
    fingerprint = case.fingerprint
    notes = history.notes_on(fingerprint) if history else []
    origin = case.source
    anchor = origin.anchor if origin else None
    return Entry(
        id=case.id,
        rev=case.rev,
        status=case.status,
        class_=case.class_,
        complexity=case.complexity,
        tags=case.tags,
        input=text_of(case.input),
        rubric="\n".join(line.text for line in case.rubric),
        expected=case.expected,
        checks=len(case.checks),
        fingerprint=fingerprint,
        request=digest([case.input, case.vars]),
        file=origin.file if origin else None,
        heading=anchor.heading if anchor else None,
        pointer=anchor.pointer if anchor else None,
        nth=anchor.nth if anchor else None,
        sha256=origin.sha256 if origin else None,
        imported=bool(origin and origin.imported),
        media=tuple(case.media.items()),
        overrides=case.overrides,
        verdict=latest_verdict(notes),
        note_kinds=sorted({note.kind for note in notes}),
        runs=sorted({note.run for note in notes if note.run}),
        modes=sorted({mode for note in notes for mode in note.modes}),
    )
