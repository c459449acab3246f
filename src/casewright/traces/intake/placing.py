"""Giving each conversation its row in a batch, and its place there: a trial of a case."""

import json
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any

from casewright.batches.files import input_from
from casewright.batches.pieces import Packer
from casewright.batches.records import TraceRow
from casewright.batches.writer import Writer
from casewright.conversations.conversation import Message, Usage
from casewright.conversations.inputs import messages_of
from casewright.conversations.personal.fields import names_a_release
from casewright.conversations.spans.assemble import model_calls
from casewright.conversations.spans.span import Span
from casewright.dataset.exchange.rows import id_from_cell
from casewright.files.authors import now
from casewright.files.formats.documents import as_text, digest
from casewright.runs.records import StoredRun
from casewright.targets.prices import cost_of_spans
from casewright.traces.batch import CHOSEN
from casewright.traces.evidence import reported_by
from casewright.traces.intake.continuations import KeyedHash, ends_of

_OTHERS = 'FROM current WHERE "case" = ? AND attempt NOT IN (SELECT value FROM json_each(?))'
_HELD = f"""
SELECT (SELECT input FROM cases WHERE id = ?), (SELECT trial FROM current WHERE key = ? AND "case" = ?),
    NOT EXISTS (SELECT 1 {_OTHERS})
"""


def name_for(key: str, spans: Sequence[Span]) -> str:
    """The id that a conversation's case would like to have."""
    if key.startswith("turns "):
        return key.split()[1]
    return id_from_cell(_first(spans, "case") or _first(spans, "session") or spans[0].trace or f"t-{digest(key)[:12]}")


class Placer:
    """Adds conversations to a batch, while the caller is `writing` its run."""

    def __init__(
        self, run: StoredRun, writer: Writer, ratings: Collection[str], keyed: KeyedHash, *, counts_from_zero: bool
    ) -> None:
        self.run, self._writer, self._places = run, writer, writer.places
        self._keyed = keyed
        self._ratings = ratings
        """The scores that are on another scale, and so are only metadata."""
        query = "SELECT 1 FROM current WHERE shift = 1 AND trial = 1"
        self._counts_from_zero = counts_from_zero or bool(self._places.one(query))

    def size_of(self, key: str) -> int:
        return self._places.one("SELECT size FROM current WHERE key = ?", key) or 0

    def store(
        self, keys: Sequence[str], size: int, spans: Sequence[Span], messages: Sequence[Message], *, remasked: bool
    ) -> None:
        """Under the first key, in place of what any of them held. It keeps its place unless it has another case now."""
        key, recorded, trial = keys[0], _first(spans, "case"), _first(spans, "trial")
        replaces = [one for (one,) in self._places.among("SELECT attempt FROM current WHERE key IN", keys)]
        opening = tuple(takewhile(lambda one: one.role != "assistant" and not one.agent, messages))
        case, asked, gone = name_for(key, spans), input_from(opening), json.dumps(replaces)
        opened, number, is_alone = self._held(case, key, gone)
        opens = self._writer.keyed(digest(asked), [opened])
        # Logs often number their records from 1 in every file.
        if not (recorded or number or is_alone) and trial is None and opened != opens:
            case = f"{case[:60]}-{digest(key)[:6]}"
            opened, number, is_alone = self._held(case, key, gone)
        is_first = opened is None or ((number == 1 or is_alone) and (remasked or (opened != opens and not recorded)))
        number = number or (1 if is_alone and trial is None else self._free_number(case, trial, gone))
        if number > self.run.header.trials:
            self.run = self.run.amended(trials=number)
        is_as_case = (is_first or opened == opens) and list(map(_gist, messages_of(asked))) == list(map(_gist, opening))
        packer = Packer(self._writer.key)
        listed = list(map(packer.whole, messages))
        row = TraceRow(
            key=key,
            size=size,
            case=case,
            trial=number,
            attempt=self._writer.keyed(digest([case, number, [one.as_chat() for one in messages]]), replaces),
            replaces=tuple(replaces),
            remasked=remasked,
            stored=now(),
            messages=tuple(listed) if key.startswith("record ") else packer.folded(listed),
            opening=len(opening),
            opens=opens if is_first else None,
            own_opening=len(opening) == len(messages) or not is_as_case,
            score=_score(spans, self._ratings),
            ends=ends_of(spans, self._keyed),
            **_recorded(spans, packer),
            **_figures(spans, messages[len(opening) :]),
        )
        self._writer.add_trace(row, packer)

    def _held(self, case: str, key: str, gone: str) -> tuple[str | None, int | None, bool]:
        """The hash of the case's input, the trial that this conversation is already, and whether there is no other."""
        opened, number, is_alone = self._places.tables.execute(_HELD, [case, key, case, case, gone]).fetchone()
        return opened, number, bool(is_alone)

    def _free_number(self, case: str, recorded: int | None, gone: str) -> int:
        wanted = None if recorded is None else recorded + self._counts_from_zero
        if wanted and not self._places.one(f"SELECT 1 {_OTHERS} AND trial = ?", case, gone, wanted):
            return wanted
        return (self._places.one(f"SELECT trial {_OTHERS} ORDER BY trial DESC LIMIT 1", case, gone) or 0) + 1


def _gist(message: Message) -> tuple[object, ...]:
    return message.role, message.parts


def _first(spans: Sequence[Span], field: str) -> Any:
    return next((value for span in spans if (value := getattr(span, field)) is not None), None)


def _recorded(spans: Sequence[Span], packer: Packer) -> dict[str, Any]:
    outer_last = sorted(spans, key=lambda span: (span.parent is None, -span.start))
    metadata = {name: value for span in outer_last for name, value in span.metadata.items()}
    metadata |= _changed_releases(outer_last)
    metadata |= {f"score.{name}": value for span in spans for name, value in span.scores.items()}
    ids = dict.fromkeys(span.trace for span in spans if span.trace and span.trace != span.hash)
    return {
        "format": spans[0].format,
        "file": spans[0].file,
        "ids": packer.folded(list(ids)),
        "session": _first(spans, "session"),
        "recorded_trial": _first(spans, "trial"),
        "metadata": metadata,
        "tools": packer.tools(list({tool["name"]: tool for span in spans for tool in span.tools}.values())),
        "error": _first(spans, "error"),
        "reported": reported_by(spans),
    }


def _changed_releases(outer_last: Sequence[Span]) -> dict[str, str]:
    """A conversation whose turns ran under several releases is evidence on none of them alone."""
    turns: dict[str, dict[str, tuple[float, str]]] = {}
    for span in outer_last:
        for name in filter(names_a_release, span.metadata):
            turns.setdefault(name, {})[span.trace] = span.start, as_text(span.metadata[name])
    values = {name: dict.fromkeys(value for _, value in sorted(each.values())) for name, each in turns.items()}
    return {name: " → ".join(each) for name, each in values.items() if len(each) > 1}


def _figures(spans: Sequence[Span], replies: Sequence[Message]) -> dict[str, Any]:
    paid = model_calls(spans) or [span for span in spans if span.parent is None]
    usages = [one.usage for one in paid if one.usage]
    usages = usages or [one.usage for one in replies if one.usage and one.role == "assistant"]
    began = min((span.start for span in spans if span.start), default=0)
    at = datetime.fromtimestamp(began, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return {
        "at": at if began else None,
        "usage": Usage.total(usages) if usages else None,
        "latency": _latency(spans),
        "cost": cost_of_spans([one for one in paid if one.usage or one.cost is not None]),
    }


def _latency(spans: Sequence[Span]) -> float | None:
    """Of the traces together, without the time between them, when the user was thinking."""
    ends: dict[str, list[float]] = {}
    for span in (span for span in spans if span.latency is not None):
        ends.setdefault(span.trace, []).extend((span.start, span.end))
    return round(sum(max(times) - min(times) for times in ends.values()), 6) if ends else None


def _score(spans: Sequence[Span], ratings: Collection[str]) -> float | None:
    """A session is as good as its worst trace. Of scores under several names, none counts unless it was chosen."""
    scores = [span.score for span in spans if span.score is not None and CHOSEN not in ratings]
    names = {name for span in spans for name in span.scores}
    if not scores and len(names) == 1 and names.isdisjoint(ratings):
        scores = [value for span in spans for value in span.scores.values()]
    is_valid = all(isinstance(one, int | float) and 0 <= one <= 1 for one in scores)
    return float(min(scores)) if scores and is_valid else None
