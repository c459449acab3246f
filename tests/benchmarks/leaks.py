"""The leak check's hits and false alarms, on the queries of banking77 (Casanueva et al., 2020)."""

import csv
import random
import re
from functools import partial

from casewright.prompts.leaks import Wording, find_leaks
from tests.support import SHARED_DATA

PROMPT = (
    "You sort a bank's messages. Answer with one of these labels, and nothing else: {labels}.\n{added}\n{{{{input}}}}"
)
SUITES, CLASSES, CASES, TRIES = 40, 5, 100, 25


def typo(words, chance):
    at = chance.choice([n for n, word in enumerate(words) if len(word) > 3] or [0])
    return [word[0] + word[2:3] + word[1:2] + word[3:] if n == at else word for n, word in enumerate(words)]


def with_one_word(replacement):
    def altered(words, chance):
        at = chance.randrange(len(words))
        return [*words[:at], *replacement(words[at]), *words[at + 1 :]]

    return altered


ALTERATIONS = {
    "verbatim": lambda words, _: words,
    "case and punctuation changed": lambda words, _: [re.sub(r"\W", "", word).upper() for word in words],
    "a typing mistake": typo,
    "a word dropped": with_one_word(lambda word: []),
    "a word added": with_one_word(lambda word: ["really", word]),
    "a word replaced": with_one_word(lambda word: ["something"]),
}
SETTINGS = {"as an example": 'Example: "{text}" -> {label}', "within prose": "When someone asks {text} choose {label}."}


def rows(name):
    with (SHARED_DATA / "banking77" / name).open(encoding="utf-8", newline="") as file:
        return [(row["text"].strip(), row["category"]) for row in csv.DictReader(file)]


def main():
    if not SHARED_DATA.is_dir():
        print("The public data sets are not at hand.")
        return
    chance, test, train = random.Random(2026), rows("test.csv"), rows("train.csv")
    labels, found = sorted({label for _, label in test}), {}
    for _ in range(SUITES):
        classes = chance.sample(labels, CLASSES)
        suite = chance.sample([row for row in test if row[1] in classes], CASES)
        wordings = [Wording(text, "train", text) for text, _ in suite]

        def refuses(added, wordings=wordings):
            """Whether it is refused, and whether it is at least remarked on."""
            find = partial(find_leaks, PROMPT.format(labels=", ".join(labels), added=added), wordings, labels=labels)
            remarked = bool(find(doubtful=True))
            return remarked and bool(find()), remarked

        for setting, form in SETTINGS.items():
            for text, label in chance.sample(suite, TRIES):
                for name, alter in ALTERATIONS.items():
                    added = form.format(text=" ".join(alter(text.split(), chance)), label=label)
                    found.setdefault(f"A suite's case, {name}", {}).setdefault(setting, []).append(refuses(added))
            strangers = {
                "Another query of the same classes": [row for row in train if row[1] in classes],
                "A query of other classes": [row for row in train if row[1] not in classes],
                "A rule in a label's own words": [(f"about {one.replace('_', ' ')}", one) for one in classes] * TRIES,
            }
            for name, pool in strangers.items():
                tried = (refuses(form.format(text=text, label=label)) for text, label in chance.sample(pool, TRIES))
                found.setdefault(name, {}).setdefault(setting, []).extend(tried)
    columns = [f"{what} {setting}" for setting in SETTINGS for what in ("Refused", "Refused or noted")]
    print(f"| Added to the prompt | {' | '.join(columns)} |\n|---|---|---|---|---|")
    for name, results in found.items():
        shares = (f"{sum(one) / len(one):.1%}" for pairs in results.values() for one in zip(*pairs, strict=True))
        print(f"| {name} | {' | '.join(shares)} |")
