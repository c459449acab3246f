"""Deciding about drafts, one by one."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from casewright.base.errors import UsageError
from casewright.base.flags import Flag
from casewright.base.text import counted, one_line
from casewright.conversations.inputs import asked_in, text_of
from casewright.dataset.revisions.proposals import ProposedCase
from casewright.dataset.revisions.revision import RevisionReport
from casewright.drafting.proposal import Proposal, editable, find_proposals
from casewright.files.formats.documents import as_text
from casewright.operations.answers import Answer, Line, Passage, Table, strong
from casewright.operations.arguments import Why
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.operations.decisions import Decision, ask_about

ACCEPTED = "Accepted in a review of drafts"


@operation("dataset review")
def review(
    here: Context,
    file: Annotated[Path | None, Flag(metavar="PROPOSAL")] = None,
    *,
    accept: Annotated[Sequence[str], Flag("Add it to the dataset.", "ID")] = (),
    reject: Annotated[Sequence[str], Flag("Draft nothing like it again.", "ID")] = (),
    set_: Annotated[Mapping[str, Any] | None, Flag("Edit what is accepted; rubric takes lines.", "FIELD=TEXT")] = None,
    why: Why = None,
) -> Answer[RevisionReport | None]:
    """Accept, edit or reject each draft, with one key at a terminal.

    Without a file, it takes all that wait in proposals/. With nobody to ask, it lists them.
    """
    if file and not file.is_file():
        raise UsageError("no such file", place=file, remedy="Name the proposal that `dataset draft` wrote.")
    proposals, report = [Proposal(here.dataset, file)] if file else find_proposals(here.dataset), None
    if set_ and len(accept) != 1:
        raise UsageError("--set edits one draft as it is accepted", remedy="Give it with one --accept.")
    for both in set(accept) & set(reject):
        raise UsageError("cannot be both accepted and rejected", place=both, remedy="Name it once.")
    if accept or reject:
        proposal = _holding(proposals, [*accept, *reject])
        report = proposal.accept(accept, _typed(set_ or {}), why or ACCEPTED) if accept else None
        proposal.reject(reject)
        here.warn(f"Accepted {len(accept):,} and rejected {len(reject):,}.")
    else:
        ask_about(here, decisions(here, proposals, why))
    left = [(one, draft) for one in proposals for draft in one.waiting()]
    data = {"drafts": [draft.to_json() | {"proposal": str(one.path)} for one, draft in left]}
    table = Table(["id", "input"], ([draft.id, one_line(asked_in(draft.input), 80)] for _, draft in left))
    return Answer(report, data, [table if left else "No draft is waiting."])


def _holding(proposals: Sequence[Proposal], ids: Sequence[str]) -> Proposal:
    if not proposals:
        raise UsageError("no draft is waiting", remedy="`casewright dataset draft` writes some.")
    found = next((one for one in proposals if any(draft.id in ids for draft in one.waiting())), proposals[0])
    found.require(ids)
    return found


def _typed(edits: Mapping[str, Any]) -> dict[str, Any]:
    lines = {name: edits[name].split("\n") for name in ("rubric", "tags") if isinstance(edits.get(name), str)}
    return {**edits, **{name: list(filter(str.strip, own)) for name, own in lines.items()}}


def decisions(here: Context, proposals: Sequence[Proposal], why: str | None = None) -> list[Decision]:
    def about(proposal: Proposal, draft: ProposedCase) -> Decision:
        def accept(edits: Mapping[str, Any]) -> RevisionReport:
            return proposal.accept([draft.id], _typed(edits), why or ACCEPTED)

        return Decision(describe(here, draft), editable(draft), accept, partial(proposal.reject, [draft.id]))

    return [about(one, draft) for one in proposals for draft in one.waiting()]


def describe(here: Context, draft: ProposedCase) -> Iterator[Passage]:
    """All that accepting it puts in the dataset."""
    yield ""
    yield strong("Input")
    yield text_of(draft.input)
    yield from (f"{name}: {as_text(value)}" for name, value in draft.vars.items())
    yield from (f"Then: {turn.user}" for turn in draft.turns)
    yield ""
    yield strong("Rubric")
    yield from [*(f"- {line.text}" for line in draft.rubric), ""]
    shown = ("id", "input", "vars", "turns", "rubric", "notes", "source")
    yield from (f"{name}: {as_text(value)}" for name, value in draft.to_json().items() if value and name not in shown)
    if draft.notes or draft.source:
        yield draft.notes or f"From {draft.source and draft.source.file}."
    if here.dataset.exists and here.dataset.find(draft.id):
        yield Line(f"Accepting it replaces the case {draft.id}.", "caution")


def how_to_review(here: Context, proposal: Path, waiting: int) -> str:
    typed = shlex.quote(
        str(proposal.relative_to(here.directory) if proposal.is_relative_to(here.directory) else proposal)
    )
    return f"{counted(waiting, 'draft')} to review: casewright dataset review {typed}"
