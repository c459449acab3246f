import json
import re

import pytest

from casewright.drafting.extraction import excerpts
from casewright.sources.source import Source
from tests.support import picked

SPEC = "# Shop\n## Refunds\nAsked for money back, look the\norder up first.\n## Gifts\nName the price of wrapping.\n"


@pytest.fixture
def extract(here, server):
    here.write("spec.md", SPEC)
    here.model("m", server, retries=0)
    return lambda *flags, code=0: here.json("dataset", "extract", "spec.md", "--with", "m", *flags, code=code)


def test_only_what_the_source_says_reaches_the_proposal(here, server, extract):
    rubric = ["look the order up first", "checks the order", "Name the price"]
    refund = {
        "input": "money back",
        "anchor": "Shop > Refunds",
        "rubric": rubric,
        "checks": [{"type": "command", "command": ["rm"]}],
    }
    server.answer = lambda call: json.dumps(
        {"cases": [refund, {"input": "lost", "anchor": "Delivery"}, {"anchor": "Gifts"}]}
    )
    found = extract()
    assert [one["line"] for one in found["rejected"]] == ["checks the order", "Name the price", None, None]
    assert not (here.root / "dataset").exists()
    [case_id] = here.json("dataset", "apply", found["proposal"], "--why", "reviewed")["added"]
    case = here.dataset.case(case_id)
    assert (case.lines, str(case.source.anchor)) == ({"r1": "look the order up first"}, "Shop > Refunds")
    assert "may hold your edits" in here.run("dataset", "extract", "spec.md", code=2).err
    extract("-o", "again.json")
    assert here.json("dataset", "apply", "again.json", "--why", "same")["unchanged"] == 1


def test_a_large_source_is_read_in_parts_and_an_unread_part_is_named(here, server, extract):
    def answer(call):
        titles = re.findall(r"(?m)^## (.*)", call.text)
        return "sorry" if "T7" in titles else json.dumps([{"input": title, "anchor": title} for title in titles])

    here.write("spec.md", "# All\n" + "".join(f"## T{n}\n{'word ' * 30}\n" for n in range(10)))
    server.answer = answer
    assert extract("--part-size", 400, "--dry-run")["calls"] == 5
    found = extract("--part-size", 400, code=5)
    assert (picked(found, "parts", "cases"), found["unread"][0]["part"], len(server.calls)) == ([5, 8], 4, 6)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "# A\n" + "".join(f"## B\n### C\nw{n} " + "x " * n * 9 + "\n" for n in range(30))),
        ("a.txt", " ".join(f"w{n}\n" + "x" * 70 for n in range(30))),
        ("a.json", json.dumps({"cases": [{"q": f"w{n} " + "x" * 50} for n in range(30)]})),
    ],
    ids=["markdown", "text", "records"],
)
def test_parts_are_small_and_lose_nothing(name, text):
    parts = excerpts(Source(name, text.encode()), 300)
    assert max(len(part.text) for part in parts) <= 300
    assert re.findall(r"w\d+", " ".join(part.text for part in parts)) == [f"w{n}" for n in range(30)]
