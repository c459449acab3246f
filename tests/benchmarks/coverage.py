"""`traces coverage` on Banking77, with ten of its 77 intents left out of the dataset."""

import csv
import random
import statistics
from collections import Counter, defaultdict

from casewright.traces.cases.coverage import find_gaps
from tests.support import SHARED_DATA

DRAWS, LEFT_OUT, WORST = 5, 10, 10


def requests(split):
    with (SHARED_DATA / "banking77" / f"{split}.csv").open(encoding="utf-8", newline="") as file:
        return [(row["text"], row["category"]) for row in csv.DictReader(file)]


def scored(gaps, intents, missing):
    """Each gap is the ids of its traces. It is about the commonest intent among them."""
    about = [Counter(intents[one] for one in gap).most_common(1)[0][0] for gap in gaps]
    listed = [intents[one] in missing for gap in gaps[:WORST] for one in gap]
    return {
        "of the ten worst gaps are about a missing intent": sum(one in missing for one in about[:WORST]),
        "of their first offered traces have one": sum(intents[gap[0]] in missing for gap in gaps[:WORST]),
        "percent of their traces have one": 100 * statistics.mean(listed),
        "missing intents are among the ten worst": len(missing & set(about[:WORST])),
        "are among the twenty worst": len(missing & set(about[: 2 * WORST])),
        "gaps in all": len(gaps),
    }


def draw_dataset(seed, each):
    chance, by_intent = random.Random(seed), defaultdict(list)
    for text, intent in requests("train"):
        by_intent[intent].append(text)
    missing = set(chance.sample(sorted(by_intent), LEFT_OUT))
    kept = (texts for intent, texts in by_intent.items() if intent not in missing)
    return missing, [text for texts in kept for text in chance.sample(texts, each)]


def main():
    traffic = dict(enumerate(requests("test")))
    texts, intents = ({str(name): one[part] for name, one in traffic.items()} for part in (0, 1))
    for each in (3, 20):
        figures = []
        for seed in range(DRAWS):
            missing, cases = draw_dataset(seed, each)
            figures.append(scored([gap.traces for gap in find_gaps(texts, cases)], intents, missing))
        print(f"{each} cases for each of the other intents; the mean of {DRAWS} draws, and their range")
        for name in figures[0]:
            values = [one[name] for one in figures]
            print(f"  {statistics.mean(values):.1f} ({min(values):.0f} to {max(values):.0f}) {name}", flush=True)
