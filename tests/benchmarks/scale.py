"""The dataset's commands at 1,000, 10,000 and 100,000 cases, each beside its own yardstick."""

import sys
import tempfile
from pathlib import Path

from tests.benchmarks._datasets import generated, table
from tests.benchmarks._measuring import CASEWRIGHT, measure, median, verdict
from tests.support import Workspace

ONE_CASE = {
    "show": ["show", "case-000500"],
    "note": ["note", "case-000500", "-m", "x"],
    "update": ["update", "case-000500", "--rubric-add", "More", "--why", "x"],
}
EVERY_CASE = {
    "sample": ["sample", "-n", "100", "--quiet"],
    "ls": ["ls", "--class", "class7", "--tag", "tenth"],
    "status": ["status"],
    "drift": ["drift"],
}
STAT = """
import os
for folder in ("dataset/cases/", "dataset/log/"):
    for name in os.listdir(folder):
        os.stat(folder + name)
"""
# A case is two files: itself and its log.
WRITE = """
import os, sys
from pathlib import Path
for folder in ("plain-cases", "plain-log"):
    os.mkdir(folder)
    for n in range(int(sys.argv[1])):
        Path(folder, f"case-{n:06}.json").write_bytes(b"x" * 600)
os.sync()
"""
COUNT_PARSES = """
import sys
from casewright.cli.main import run_command
from casewright.sources.markdown import Outline
sizes, parse = [], Outline.__init__
Outline.__init__ = lambda self, text: (sizes.append(len(text)), parse(self, text))[1]
run_command(["dataset", "drift"])
print(sum(size > 10_000 for size in sizes))
"""


def compared(name, found, yardstick, most=None):
    ratio = found.seconds / yardstick.seconds
    target = f" (at most {most}: {verdict(ratio <= most)})" if most else ""
    print(f"  {name}: {found}; {ratio:.2f} times{target}", flush=True)


def one_source(root):
    here = Workspace(root)
    for name, size in (("big", 5000), ("other", 200)):
        sections = (
            f"## {name} {n}\nQuery: question {n} {'and more ' * 110}\n\nRubric:\n- line {n}\n" for n in range(size)
        )
        here.run("dataset", "import", here.write(f"{name}.md", "\n".join(sections)), "--why", "read")
    here.edit("big.md", "- line 77\n", "- another line\n")
    found = measure([sys.executable, "-c", COUNT_PARSES], root, 3)
    parses, megabytes = int(found.out.split()[-1]), (root / "big.md").stat().st_size / 1e6
    print(f"drift after one edit in {megabytes:.1f} MB: {found}; {parses} file parsed ({verdict(parses == 1)})")


def every_case(folder):
    """In turn with the yardstick, so that a busy minute slows both."""
    commands = {name: [*CASEWRIGHT, "dataset", *words] for name, words in EVERY_CASE.items()}
    commands["stat"] = [sys.executable, "-c", STAT]
    rounds = [{name: measure(command, folder) for name, command in commands.items()} for _ in range(3)]
    found = {name: median([one[name] for one in rounds]) for name in commands}
    print(f"  stat of every file: {found['stat']}")
    for name in EVERY_CASE:
        compared(name, found[name], found["stat"])


def main():
    with tempfile.TemporaryDirectory() as scratch:
        root, smallest = Path(scratch).resolve(), {}
        compared(
            "--help",
            measure([*CASEWRIGHT, "--help"], root, 15),
            measure([sys.executable, "-c", "import click"], root, 15),
            4,
        )
        for size in (1000, 10_000, 100_000):
            print(f"{size:,} cases")
            fresh = Workspace(root / f"fresh{size}")
            fresh.write("cases.csv", table(size))
            plain = measure([sys.executable, "-c", WRITE, size], fresh.root)
            compared(
                "import", measure([*CASEWRIGHT, "dataset", "import", "cases.csv", "--why", "x"], fresh.root), plain, 5
            )
            folder = generated(root / str(size), size).root
            for name, words in ONE_CASE.items():
                found = measure([*CASEWRIGHT, "dataset", *words], folder, 5)
                compared(name, found, smallest.setdefault(name, found), 1.5)
            measure([*CASEWRIGHT, "dataset", "status"], folder)
            every_case(folder)
        one_source(root / "markdown")
