"""Importing up to 100,000 made-up traces, and reading their totals."""

import json
import random
import tempfile
from pathlib import Path

from tests.benchmarks._measuring import CASEWRIGHT, measure, verdict
from tests.traces.recordings import CALL, RESULT, SYSTEM, assistant, export, genai, span, user

SIZES = {"messages": (10_000, 100_000), "otlp": (2_000, 20_000)}
WORDS = ["order", "refund", "late", "parcel", "card", "please", "where", "is", "my", "the", "change", "address"]


def records(layout, size):
    """Each trace has a question with an e-mail address, a tool call with its result, and an answer."""
    chance = random.Random(0)
    for number in range(size):
        question, answer = (" ".join(chance.choices(WORDS, k=40)) for _ in range(2))
        chat = [SYSTEM, user(f"{question} from user{number}@example.com"), CALL, RESULT, assistant(answer)]
        if layout == "messages":
            yield {"id": f"t{number}", "messages": chat, "score": chance.random() < 0.8}
        else:
            yield export(*(span(f"{number + 1:032x}", f"m{n}", number + n, genai(chat[:n], chat[n])) for n in (2, 4)))


def measured(layout, size):
    with tempfile.TemporaryDirectory() as scratch:
        with (path := Path(scratch, "log.jsonl")).open("w") as file:
            file.writelines(json.dumps(record) + "\n" for record in records(layout, size))
        print(f"{layout}, {size:,} traces, {path.stat().st_size / 2**20:.0f} MB")
        runs = {}
        for words in ("traces import log.jsonl", "runs show log", "runs ls"):
            runs[words] = measure([*CASEWRIGHT, *words.split(), "--json"], scratch)
            print(f"  {words}: {runs[words]}", flush=True)
        assert json.loads(runs["runs show log"].out)["trials"] == size
        return runs


def main():
    for layout in SIZES:
        small, large = (measured(layout, size) for size in SIZES[layout])
        ratio = large["traces import log.jsonl"].cpu / small["traces import log.jsonl"].cpu
        peak = max(run.megabytes for run in large.values())
        print(f"ten times the traces: {ratio:.1f} times the CPU, {verdict(ratio <= 10)}")
        print(f"at most {peak:.0f} MB, {verdict(peak < 300)}")
