"""Large made-up datasets."""

import random

from casewright.files.formats.spreadsheets import csv_text
from tests.support import Workspace


def table(size):
    chance = random.Random(size)
    words = ["".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=chance.randint(3, 9))) for _ in range(5000)]
    rows = (
        [f"case-{n:06}", " ".join(chance.choices(words, k=12)), f"class{n % 50}", "Is correct\nIs brief\nIs kind"]
        for n in range(size)
    )
    return csv_text(["id", "input", "class", "rubric"], rows).encode()


def generated(folder, size):
    """Imported from a CSV; then a tenth of the cases is tagged, and another tenth has a verdict."""
    here = Workspace(folder)
    here.run("dataset", "import", here.write("cases.csv", table(size)), "--why", "import")
    here.run("dataset", "update", *(f"case-{n:06}" for n in range(0, size, 10)), "--tag-add", "tenth", "--why", "tag")
    here.run("dataset", "note", *(f"case-{n:06}" for n in range(5, size, 10)), "--verdict", "wrong", "-m", "no")
    return here
