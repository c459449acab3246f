"""`traces coverage`, with ten kinds of traffic left out of the dataset. It downloads the default embedding model.

The method's constants were chosen on `banking` alone. Keep the other two out of any tuning.
"""

import ast
import csv
import random
import statistics
import sysconfig
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from casewright.embeddings.local import DEFAULT_MODEL, LocalModel
from casewright.traces.cases.coverage import find_gaps, find_gaps_by_meaning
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


def banking(seed, each):
    return requests("test"), *draw_dataset(seed, each)


def unseen_banking(seed):
    """The traffic is the training requests that `banking` never draws, so its intents differ much in size."""
    drawn = {text for one in range(DRAWS) for each in (3, 20) for text in draw_dataset(one, each)[1]}
    traffic = [one for one in requests("train") if one[0] not in drawn]
    return traffic, *left_out(traffic, requests("test"), seed)


def docstrings(seed):
    """Another field and style: the first lines of the standard library's docstrings, each of its package's kind."""
    root, kinds = Path(sysconfig.get_path("stdlib")), defaultdict(set)
    for path in sorted([*root.glob("*.py"), *root.glob("*/*.py")]):
        if (kind := path.relative_to(root).parts[0]) not in ("test", "site-packages"):
            nodes = ast.walk(ast.parse(path.read_bytes()))
            texts = (ast.get_docstring(node) for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef))
            kinds[kind].update(text.splitlines()[0] for text in texts if text)
    chance, traffic, pool = random.Random(0), [], []
    for kind, texts in kinds.items():
        if len(texts) >= 40:
            chosen = [(text, kind) for text in chance.sample(sorted(texts), min(len(texts), 60))]
            pool, traffic = pool + chosen[:20], traffic + chosen[20:]
    return traffic, *left_out(traffic, pool, seed)


def left_out(traffic, pool, seed):
    """Ten kinds with 20 requests or more, and 20 cases for each of the others."""
    chance, sizes = random.Random(100 + seed), Counter(kind for _, kind in traffic)
    missing = set(chance.sample(sorted(kind for kind in sizes if sizes[kind] >= 20), LEFT_OUT))
    kept = ([text for text, own in pool if own == kind] for kind in sorted({kind for _, kind in pool} - missing))
    return missing, [text for texts in kept for text in chance.sample(texts, 20)]


def main():
    model = LocalModel(DEFAULT_MODEL, Path.cwd())
    if not model.is_here:
        model.fetch()
    settings = {
        "Banking77, 3 cases an intent": partial(banking, each=3),
        "Banking77, 20 cases an intent": partial(banking, each=20),
        "held out: other requests of Banking77": unseen_banking,
        "held out: docstrings": docstrings,
    }
    for title, draw in settings.items():
        draws = list(map(draw, range(DRAWS)))
        for method, find in {"words": find_gaps, "meaning": partial(find_gaps_by_meaning, embedder=model)}.items():
            figures = []
            for traffic, missing, cases in draws:
                texts, intents = ({str(name): one[part] for name, one in enumerate(traffic)} for part in (0, 1))
                figures.append(scored([gap.traces for gap in find(texts, cases)], intents, missing))
            print(f"{title}; {len(texts):,} requests, by {method}; the mean of {DRAWS} draws, and their range")
            for name in figures[0]:
                values = [one[name] for one in figures]
                print(f"  {statistics.mean(values):.1f} ({min(values):.0f} to {max(values):.0f}) {name}", flush=True)
