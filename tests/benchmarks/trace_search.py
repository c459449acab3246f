"""Opening the pane, a filter, a text search and a trend, with 10,000 traces and with 1,000,000.

The batches are written directly, since the import is not what is timed. They are kept, with their indexes, in the
folder that CASEWRIGHT_BENCH_FOLDER names, or else in the temporary folder. The larger takes 1.3 GB.
"""

import json
import os
import random
import statistics
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from casewright.batches.pieces import id_of, line_of
from casewright.files.formats.documents import digest, json_line
from tests.benchmarks._measuring import CASEWRIGHT, measure, median, verdict
from tests.support import Workspace
from tests.terminal import Terminal

SIZES = (10_000, 1_000_000)
START, DAYS, JUDGED_A_DAY = datetime(2026, 1, 5, tzinfo=UTC).timestamp(), 100, 20
LINE, ANSWER = "Promises no refund.", "It has shipped."
THINGS = ("boots", "kettle", "lamp", "scarf", "desk", "tent", "clock", "rug")
COMMANDS = {
    "a filter that 1 in 4 pass": "ls --meta plan=pro",
    "a filter that 1 in 1,000 pass": "ls --min-cost 0.00999 --since 2026-02-01",
    "a word of 1 in 8": "ls --text kettle",
    "a word of every trace": "ls --text order",
    "a word of one trace": "ls --text w9999x",
    "a mode's hits": "ls --mode promise",
    "a mode's trend by day": "trend promise --by day",
    "a mode's trend by release": "trend promise --by release",
    "the trend of latency": "trend latency --by week",
}


def write_batch(here, size):
    """One trace is imported, and its row is the pattern of the rest. A judge has seen 20 traces of each day."""
    here.run("init")
    said = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": ANSWER}]
    here.run("traces", "import", here.write("log.json", [{"messages": said}]))
    here.write("failure-modes.json", {"version": 1, "modes": {"promise": {"line": LINE}}})
    [pattern], folder, chance = here.rows("traces/log/traces.jsonl"), here.root / "traces" / "log", random.Random(0)
    whose, a_day = {"fingerprint": digest(LINE), "judge": "judge"}, size // DAYS
    with (
        (folder / "traces.jsonl").open("wb") as rows,
        (folder / "messages.jsonl").open("ab") as messages,
        (folder / "findings.jsonl").open("wb") as findings,
    ):
        for day in range(DAYS):
            attempts = [f"{chance.getrandbits(64):016x}" for _ in range(a_day)]
            for number, attempt in enumerate(attempts, day * a_day):
                asked = f"Where is my order W{number}X? I paid for the {chance.choice(THINGS)} last week."
                piece = json.dumps({"role": "user", "content": asked}).encode()
                messages.write(line_of(id_of(piece), piece))
                own = {
                    "key": f"trace t{number}",
                    "case": f"t{number}",
                    "attempt": attempt,
                    "at": datetime.fromtimestamp(START + number * 86400 / a_day, UTC).isoformat()[:19] + "Z",
                    "metadata": {"plan": "free" if number % 4 else "pro", "release": f"r{day // 10}"},
                    "latency": round(chance.expovariate(1), 3),
                    "cost": round(chance.random() / 100, 6),
                    "messages": [id_of(piece), pattern["messages"][1]],
                }
                rows.write(json.dumps(pattern | own).encode() + b"\n")
            for attempt in chance.sample(attempts, JUDGED_A_DAY):
                findings.write(json_line(whose | {"attempt": attempt, "found": chance.random() < 0.1}))
            findings.write(json_line(whose | {"chance": JUDGED_A_DAY / a_day, "attempts": attempts}))


def prepared(folder, size):
    here = Workspace(folder / str(size))
    if not (here.root / "written").exists():
        write_batch(here, size)
        here.write("written", "")
    for what, words in {"traces": [], "words": ["--text", "order"]}.items():
        print(f"{size:,} traces, indexing their {what}: {measure([*CASEWRIGHT, 'traces', 'ls', *words], here.root)}")
    return here


def opening(here):
    """Seconds from the start of the process until the first trace is drawn."""
    with Terminal([*CASEWRIGHT, "open", "traces"], here.root) as terminal:
        return terminal.until(ANSWER) - terminal.started


def report(what, few, many, more=""):
    print(f"{what}: {few:.2f} s, then {many:.2f} s{more}: {verdict(many <= max(1, 2 * few))}", flush=True)


def main():
    folder = Path(os.environ.get("CASEWRIGHT_BENCH_FOLDER") or Path(tempfile.gettempdir(), "casewright-traces"))
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    projects = [prepared(folder, size) for size in SIZES]
    # In turn, so that a busy moment slows both.
    rounds = [list(map(opening, projects)) for _ in range(3)]
    report("opening the pane", *map(statistics.median, zip(*rounds, strict=True)))
    for what, words in COMMANDS.items():
        command = [*CASEWRIGHT, "traces", *words.split(), "--json"]
        rounds = [[measure(command, here.root) for here in projects] for _ in range(3)]
        few, many = map(median, zip(*rounds, strict=True))
        assert json.loads(many.out), what
        memory = f"{many.megabytes:.0f} MB ({verdict(many.megabytes < 300)})"
        report(what, few.seconds, many.seconds, f" (CPU {few.cpu:.2f} s, then {many.cpu:.2f} s), {memory}")
