"""What masking finds in Presidio's test texts, its false alarms on τ-bench, and what it adds to an import.

CASEWRIGHT_TEST_NAME_MODEL names a spaCy pipeline, to measure with it too.
"""

import json
import os
import re
import tempfile
import time
from collections import Counter
from pathlib import Path

from casewright.conversations.masks import Mask
from casewright.conversations.personal.placeholders import PLACEHOLDER
from casewright.files.project import ProjectFolder
from tests.benchmarks._measuring import CASEWRIGHT, measure, verdict
from tests.support import SHARED_DATA

LOG = SHARED_DATA / "tau-bench/gpt-4o-airline.json"
GOALS = {"PHONE_NUMBER": 0.8} | dict.fromkeys(
    ["CREDIT_CARD", "EMAIL_ADDRESS", "IBAN_CODE", "IP_ADDRESS", "US_SSN", "US_DRIVER_LICENSE"], 0.95
)
HARMLESS = {
    "reservation numbers": r"\b(?=[A-Z]*\d)(?!HAT)(?=\d*[A-Z])[A-Z\d]{6}\b",
    "flight numbers": r"\bHAT\d{3}\b",
    "payment ids": r"\b(?:credit_card|gift_card|certificate)_\d+",
    "dates of travel": r"\b2024-\d\d-\d\d|\bMay \d\d?\b",
    "times": r"\b\d\d:\d\d\b",
    "amounts": r"\$\d+",
}


def recall(mask):
    """A value counts as masked when none of its words is left. Words that the text also has elsewhere may be."""
    found, totals = Counter(), Counter()
    for line in (SHARED_DATA / "presidio/texts.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        left = Counter(re.findall(r"\w+", PLACEHOLDER.sub(" ", mask.whole(row["text"]))))
        for span in row["spans"]:
            elsewhere = Counter(re.findall(r"\w+", row["text"].replace(span["value"], " ")))
            totals[span["kind"]] += 1
            found[span["kind"]] += all(left[word] <= elsewhere[word] for word in re.findall(r"\w+", span["value"]))
    for kind, total in totals.most_common():
        goal = f", {verdict(found[kind] / total >= GOALS[kind])}" if kind in GOALS else ""
        print(f"  {kind}: {found[kind]} of {total}, {found[kind] / total:.0%}{goal}")


def false_alarms(mask):
    talks = [record["traj"] for record in json.loads(LOG.read_text())]
    before, after = (json.dumps(one, ensure_ascii=False) for one in (talks, list(map(mask.whole, talks))))
    for kind, pattern in HARMLESS.items():
        had, has = (len(re.findall(pattern, PLACEHOLDER.sub(" ", text))) for text in (before, after))
        print(f"  {kind}: {had - has:,} of {had:,} masked")
    print(f"  different values masked: {mask.counts}")


def speed():
    text, parsed, imports, starts = LOG.read_text(), [], [], []
    for _ in range(3):
        started = time.process_time()
        json.loads(text)
        parsed.append(time.process_time() - started)
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "one.json").write_text(json.dumps(json.loads(text)[:1]))
            starts.append(measure([*CASEWRIGHT, "traces", "import", "one.json"], scratch).cpu)
            imports.append(measure([*CASEWRIGHT, "traces", "import", LOG], scratch).cpu)
    ratio = (min(imports) - min(starts)) / min(parsed)
    print(f"CPU: json.loads {min(parsed):.3f} s, the import {min(imports):.2f} s, of one trace {min(starts):.2f} s")
    print(f"beyond one trace, {ratio:.0f} times json.loads, {verdict(ratio <= 10)}")


def main():
    for model in dict.fromkeys(["", os.environ.get("CASEWRIGHT_TEST_NAME_MODEL", "")]):
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "casewright.toml").write_text(f"[traces]\nname_model = {json.dumps(model)}\n")
            for measured in (recall, false_alarms):
                print(f"{measured.__name__.replace('_', ' ')}, with {model or 'no name model'}")
                started = time.process_time()
                measured(Mask(ProjectFolder(Path(scratch)), {}))
                print(f"  {time.process_time() - started:.1f} s of CPU")
    speed()
