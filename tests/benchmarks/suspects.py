"""How many of the top suspects experts call flawed, in MMLU-Redux.

CASEWRIGHT_TEST_MMLU names a CSV file with `id`, `key`, `error_type` and a column of answers for each model. An id is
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
    plain = json.loads(run("dataset", "suspects", "--json"))["suspects"]
    classed = [case | {"class": f"subject-{subject(case)}"} for case in cases]
    run("dataset", "apply", written("cases.json", {"cases": classed}), "--why", "Subjects")
    return plain, json.loads(run("dataset", "suspects", "--json"))["suspects"]


def subject(row):
    return int(row["id"][1:]) // 100


def expected_hits(rows, score, top):
    """Ties are broken at random."""
    cut = sorted(map(score, rows), reverse=True)[top - 1]
    above, tied = [row for row in rows if score(row) > cut], [row for row in rows if score(row) == cut]
    return sum(map(is_flawed, above)) + (top - len(above)) * sum(map(is_flawed, tied)) / len(tied)


def is_flawed(row):
    return row["error_type"] != "ok"


def main():
    if not (path := os.environ.get("CASEWRIGHT_TEST_MMLU")):
        print("Set CASEWRIGHT_TEST_MMLU to the file of answers.")
        return
    rows = list(csv.DictReader(Path(path).read_text().splitlines()))
    models = list(rows[0])[3:]

    def others(row):
        return Counter(row[model] for model in models if row[model] != row["key"])

    with tempfile.TemporaryDirectory() as folder:
        plain, classed = ranked(rows, models, folder)
    scores = {
        "most arms fail": lambda row: others(row).total(),
        "the same other answer": lambda row: max(others(row).values(), default=0),
        "suspects, ties at random": by(plain, lambda _, one: one["chance"]),
        "suspects": by(plain, lambda place, _: 1 / place),
        "suspects, with subjects as classes": by(classed, lambda place, _: 1 / place),
    }
    even, odd = ([row for row in rows if subject(row) % 2 == half] for half in (0, 1))
    print("Top 25 of the even subjects, top 25 of the odd ones, top 50 of all")
    for name, score in scores.items():
        shares = (expected_hits(own, score, top) / top for own, top in ((even, 25), (odd, 25), (rows, 50)))
        print(f"{name}: {', '.join(f'{one:.0%}' for one in shares)}")
    print(f"{len(plain)} are listed. At least 51%: {verdict(expected_hits(rows, scores['suspects'], 50) >= 25.5)}")


def by(suspects, score):
    scores = {one["case"]: score(place, one) for place, one in enumerate(suspects, 1)}
    return lambda row: scores.get(row["id"], 0)
