"""A file that people edit keeps its line ends, byte-order mark and mode when we change it."""

import json
from codecs import BOM_UTF8

import pytest

SKILL = "skills/refund-letter"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("casewright.toml", "targets add bot -- bot"),
        ("casewright.toml", "targets remove agent"),
        ("suites/shipping/tasks/review-new-limit/task.toml", "task approve shipping review-new-limit"),
        ("prompts/routing/LOG.md", "prompt deliver routing"),
        ("system/routing.md", "prompt deliver routing --yes"),
    ],
)
def test_a_windows_file_stays_one(demo, name, words):
    path = demo.write(name, before := BOM_UTF8 + demo.read(name).replace("\n", "\r\n").encode())
    path.chmod(0o640)
    mode = path.stat().st_mode
    demo.run(*words.split())
    after = path.read_bytes()
    assert after != before and after.startswith(BOM_UTF8)
    assert (after.count(b"\r\n"), path.stat().st_mode) == (after.count(b"\n"), mode)


def test_mixed_line_ends_stay_line_by_line(here):
    path = here.write("casewright.toml", before := b"# one\r\n# two\n# three\r\n")
    here.run("targets", "add", "bot", "--", "bot")
    assert path.read_bytes().startswith(before)


def test_a_case_set_keeps_its_indentation_too(demo):
    def styled(document):
        return (json.dumps(document, indent="\t") + "\n").replace("\n", "\r\n").encode()

    path = demo.write(name := f"{SKILL}/evals/evals.json", styled(before := json.loads(demo.read(name))))
    demo.run("skill", "review", SKILL, "--accept", demo.json("skill", "review", SKILL)[0]["key"])
    after = json.loads(demo.read(name))
    assert (after["evals"][:-1], path.read_bytes()) == (before["evals"], styled(after))
