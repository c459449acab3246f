"""Reading 1 GB of made-up transcripts, against `json.loads` on every line."""

import json
import random
import sys
import tempfile
from pathlib import Path

from tests.benchmarks._measuring import CASEWRIGHT, measure, verdict
from tests.skills.test_transcripts import called, loads, typed

SIZE = 10**9
PLAIN = "import glob, json\nfor f in glob.glob('history/*/*'):\n for line in open(f, 'rb'): json.loads(line)"


def session(chance, number):
    """Most results are short and a few are long, as files that an agent reads are."""
    for turn in range(100):
        records = loads(f"book bill {number} {turn}") if turn % 10 == 9 else [typed(f"look at the totals {turn}")]
        for _ in range(4):
            records += called("Bash", command=f"python tools/check{chance.randrange(50)}.py --all")
            records[-1]["message"]["content"][0]["content"] = "a line of output\n" * int(chance.lognormvariate(4, 1.4))
        for record in records:
            envelope = {"uuid": f"{chance.getrandbits(128):x}", "sessionId": str(number), "isSidechain": False}
            yield json.dumps(envelope | {"timestamp": "2026-01-01T00:00:00Z", "version": "2.1.0"} | record) + "\n"


def main():
    with tempfile.TemporaryDirectory() as scratch:
        root, chance, size, number = Path(scratch), random.Random(0), 0, 0
        (root / "history/shop").mkdir(parents=True)
        (root / "ledger").mkdir()
        (root / "ledger/SKILL.md").write_text("---\nname: ledger\ndescription: Keeps the books.\n---\n")
        while size < SIZE:
            size += (root / f"history/shop/{(number := number + 1)}.jsonl").write_text("".join(session(chance, number)))
        plain = measure([sys.executable, "-c", PLAIN], root, 3)
        print(f"json.loads: {plain}")
        for verb in ("history", "discover", "advise"):
            ours = measure([*CASEWRIGHT, "skill", verb, "ledger", "--history-dir", "history"], root, 3)
            ratio = ours.seconds / plain.seconds
            print(f"skill {verb}: {ours}; {ratio:.2f} times, {verdict(ratio <= 2 and ours.megabytes < 200)}")
