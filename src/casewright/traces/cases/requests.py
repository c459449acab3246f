"""What users asked in the traffic, and which kinds of it the dataset lacks."""

from collections.abc import Callable, Mapping, Sequence

from casewright.base.errors import UsageError
from casewright.base.progress import Progress
from casewright.base.text import counted
from casewright.conversations.inputs import messages_of
from casewright.dataset.store.dataset import Dataset
from casewright.embeddings.embedder import MAX_LENGTH, Embedder
from casewright.traces.batch import HOW_TO_GET_TRACES
from casewright.traces.cases.coverage import Gap, find_gaps, find_gaps_by_meaning
from casewright.traces.reading.rows import Row
from casewright.traces.reading.search import Order, TraceSet
from casewright.traces.reading.trace import request_in

COMPARED = 5000
REPORTED_EVERY = 200


def requests_of(
    found: TraceSet, order: Order, most: int, progress: Progress, warn: Callable[[str], None]
) -> list[tuple[Row, str]]:
    """Of the first `most` traces in that order. It says what it leaves out."""
    if not found.batches:
        raise UsageError("there are no traces", remedy=HOW_TO_GET_TRACES)
    rows = list(found.rows(order, limit=most + 1))
    if rows[most:]:
        warn(f"Only {most:,} {order} traces of {found.count():,} are compared.")
    rows = sorted(rows[:most], key=lambda row: (row.batch, row.position))
    requests = []
    for done, (row, trace) in enumerate(zip(rows, found.traces(rows), strict=True), 1):
        if done % REPORTED_EVERY == 0:
            progress(done, len(rows))
        if request := trace.request.strip():
            requests.append((row, request[:MAX_LENGTH]))
    if wordless := len(rows) - len(requests):
        warn(f"Left out, having no request in words: {counted(wordless, 'trace')}.")
    return requests


def asked_by_cases(dataset: Dataset) -> list[str]:
    stored = dataset.read(lambda: list(map(dataset.case, dataset.ids()))) if dataset.exists else []
    return [request_in(messages_of(case.input)) for case in stored if case.status == "active"]


def gaps_between(
    requests: Mapping[str, str], cases: Sequence[str], embedder: Embedder | None, progress: Progress, seed: int = 0
) -> list[Gap]:
    return find_gaps_by_meaning(requests, cases, embedder, progress) if embedder else find_gaps(requests, cases, seed)
