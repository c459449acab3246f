"""How many of the top suspects experts call flawed, in MMLU-Redux.

CASEWRIGHT_BENCH_MMLU names a CSV file with `id`, `key`, `error_type` and a column of answers for each model. An id is
`q` and the question's position, and each hundred positions are one subject. The commands never see `error_type`.
"""

import csv
import json
import os
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from tests.benchmarks._measuring import CASEWRIGHT, verdict


def ranked(rows, models, folder):
    def run(*words):
        return subprocess.run([*CASEWRIGHT, *words], cwd=folder, check=True, capture_output=True, text=True).stdout

    def written(name, data):
        Path(folder, name).write_text(json.dumps(data))
        return name

    cases = [
        {"id": row["id"], "input": row["id"], "expected": row["key"], "checks": [{"type": "equals"}]} for row in rows
    ]
    run("dataset", "apply", written("cases.json", {"cases": cases}), "--why", "MMLU")
    for number, model in enumerate(models):
        outputs = [{"id": row["id"], "output": row[model]} for row in rows if row[model]]
        run("runs", "import", written("outputs.json", outputs), "--name", f"model-{number}", "--no-mask")
    return [one["case"] for one in json.loads(run("dataset", "suspects", "--json"))["suspects"]]


def expected_hits(rows, score, top):
    """Ties are broken at random."""
    cut = sorted(map(score, rows), reverse=True)[top - 1]
    above, tied = [row for row in rows if score(row) > cut], [row for row in rows if score(row) == cut]
    return sum(map(is_flawed, above)) + (top - len(above)) * sum(map(is_flawed, tied)) / len(tied)


def is_flawed(row):
    return row["error_type"] != "ok"


def main():
    if not (path := os.environ.get("CASEWRIGHT_BENCH_MMLU")):
        print("Set CASEWRIGHT_BENCH_MMLU to the file of answers.")
        return
    rows = list(csv.DictReader(Path(path).read_text().splitlines()))
    models = list(rows[0])[3:]

    def others(row):
        return Counter(row[model] for model in models if row[model] != row["key"])

    with tempfile.TemporaryDirectory() as folder:
        order = ranked(rows, models, folder)
    halves = [[row for row in rows if int(row["id"][1:]) // 100 % 2 == half] for half in (0, 1)]
    for name, own, top in (("even subjects", halves[0], 25), ("odd subjects", halves[1], 25), ("all", rows, 50)):
        by_id = {row["id"]: row for row in own}
        share = sum(is_flawed(by_id[key]) for key in [key for key in order if key in by_id][:top]) / top
        fail = expected_hits(own, lambda row: others(row).total(), top) / top
        same = expected_hits(own, lambda row: max(others(row).values(), default=0), top) / top
        print(f"{name}, top {top}: {share:.0%}; by most arms failing {fail:.0%}; by the same other answer {same:.0%}")
    print(f"{len(order)} are listed. At least 51% of the top 50: {verdict(share >= 0.51)}")
