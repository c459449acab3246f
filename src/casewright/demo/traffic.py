"""Four weeks of made-up traffic, in which a release makes one failure worse."""

import json
import random
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from casewright.calls.options import CallOptions
from casewright.checks.text import Contains, Matches
from casewright.conversations.masks import Mask
from casewright.files.project import ProjectFolder
from casewright.runs.modes.definitions import Definition, changing_modes, read_modes
from casewright.traces.intake.formats import TraceReader
from casewright.traces.intake.formats.logs import LogFields
from casewright.traces.intake.importer import TraceImporter
from casewright.traces.modes.detection import detect
from casewright.traces.reading.search import find_traces

BATCH, LOG = "production", "helpdesk/log.jsonl"
FIRST_DAY, DAYS, A_DAY = datetime(2026, 3, 2, 8, tzinfo=UTC), 27, 10
"""The log itself is the day after these."""
RELEASES = {0: "2.2", 8: "2.3", 15: "2.4"}
"""By the day on which each came out."""
FAULT_RATES = {"2.2": 0.03, "2.3": 0.03, "2.4": 0.3}
FAULTY = ("chat-03", "chat-07", "chat-16", "chat-21")
MODES = {
    "false cancellation": Definition(
        description="Says that an order is cancelled when it cannot be. In this shop, only order 7 can.",
        check=Matches(type="not_regex", value=r"Order (?!7 )\d+ is cancelled"),
    ),
    "needless question": Definition(
        description="Ends by asking for an order's number, although the customer asked about no order.",
        check=Contains(type="not_contains", value="What is the number of your order?"),
    ),
}


def make_traffic(project: ProjectFolder, call_options: CallOptions) -> None:
    log = [json.loads(line) for line in (project.root / LOG).read_text(encoding="utf-8").splitlines()]
    with TraceImporter(project, BATCH, Mask(project, {}, personal=True)) as importer:
        records = ((LOG, record) for record in [*log, *_earlier(log)])
        TraceReader(importer, LogFields()).read_file(LOG, records, lambda: None)
        importer.save(LOG)
        importer.store()
    with changing_modes(project) as modes:
        modes.update(MODES)
    found = find_traces(project)
    rows = list(found.rows())
    for mode in read_modes(project).values():
        detect(mode, found.batches, rows, None, call_options)


def _earlier(log: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The log's conversations again, on earlier days, with the faulty ones as common as the release makes them."""
    chance, release = random.Random(2), ""
    faulty, sound = ([one for one in log if (one["id"] in FAULTY) is wanted] for wanted in (True, False))
    for day in range(DAYS):
        release = RELEASES.get(day, release)
        for number in range(A_DAY):
            record = chance.choice(faulty if chance.random() < FAULT_RATES[release] else sound)
            time = FIRST_DAY + timedelta(days=day, hours=number, minutes=chance.randrange(60))
            latency = round(0.4 * len(record["messages"]) * chance.lognormvariate(0, 0.3), 2)
            name = f"chat-{time:%m%d}-{number}"
            yield record | {"id": name, "timestamp": time.isoformat(), "release": release, "latency": latency}
