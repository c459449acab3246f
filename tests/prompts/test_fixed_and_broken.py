"""What a verdict says of the cases that an edit fixed and broke, and that a warning comes once."""

import re
import shlex

import pytest

from casewright.gate.moves import Moves
from tests.support import picked

SWAP = "You know green. You know blue.\n"
"""It fixes two classes, and loses the one that the first prompt knew."""
SEEN = "test cases have been seen"


def red(loop, split):
    return [name for name in loop.plan[split] if int(name[1:]) % 3 == 0]


def test_a_kept_edit_says_what_it_broke_and_hides_the_test_cases(loop, here):
    said = here.run("prompt", "try", "s", "--text", SWAP, "--hypothesis", "h")
    logged, row = here.run("prompt", "log", "s").out, here.json("prompt", "log", "s")["versions"][-1]
    here.run("prompt", "log", "s", "-o", "log.html")
    for text in (said.out, logged, here.read("prompts/s/LOG.md"), here.read("log.html")):
        assert "On train it fixed 14 cases and broke 7: c" in text
        assert "The class red (7 cases) fell from 100% to 0%. On test it fixed 6 cases and broke 3." in text
        assert not set(re.findall(r"\bc\d+\b", text)) & set(red(loop, "test"))
    assert said.out.startswith("KEEP") and re.search(r"v1 \* +KEEP +66.7% +14 +7 ", logged)
    assert sorted(row["moves"]["broken"]) == sorted(red(loop, "train"))
    assert row["moves"]["test"] == {"fixed": 6, "broken": 3}
    blamed = here.json(*shlex.split(re.search(r"`casewright (runs blame [^`]+)`", said.out)[1]))
    assert sorted(one["case"] for one in blamed["cases"] if one["change"] == "broken") == sorted(red(loop, "train"))


@pytest.mark.parametrize(("rule", "code"), [("evidence", 4), ("classic", 1)])
def test_an_edit_that_is_not_kept_says_so_too(loop, rule, code):
    found = loop.attempt("You know green.\n", "--rule", rule, code=code).json
    assert [len(one) for one in picked(found["moves"], "fixed", "broken", "classes")] == [7, 7, 1]
    assert (found["moves"]["test"] is None) == (rule == "evidence") and "broke 7" in found["reason"]


def test_an_edit_that_breaks_nothing_points_to_no_blame(loop):
    reason = loop.attempt("You know red. You know green.\n").json["reason"]
    assert "fixed 7 cases and broke none." in reason and "blame" not in reason and "class" not in reason


def test_delivery_tells_new_failures_from_old(loop, here):
    loop.attempt(SWAP)
    assert "Newly failing on train, since v0: c" in here.run("prompt", "deliver", "s", "--dry-run").out
    newly = here.json("prompt", "deliver", "s")["newly_failing"]
    assert {split: sorted(own) for split, own in newly.items()} == {one: sorted(red(loop, one)) for one in newly}
    said = here.run("prompt", "deliver", "s").out
    assert "Newly failing on test" in said and "Still failing" not in said


def test_what_failed_before_is_still_failing(loop, here):
    loop.attempt("You know red. You know green.\n")
    said = here.run("prompt", "deliver", "s").out
    assert "Still failing on train: c" in said and "Newly" not in said


def test_a_comparison_of_runs_names_the_class(fresh, here):
    cases = enumerate(fresh.labels.items())
    here.apply(
        [
            {"id": f"c{n}", "input": text, "class": label, "checks": [{"type": "equals", "value": label}]}
            for n, (text, label) in cases
        ]
    )
    here.run("run", "--prompt", "live.md", "--name", "a")
    here.run("run", "--prompt", here.write("swap.md", SWAP), "--name", "b")
    found = here.json("runs", "compare", "a", "b", "--gate", code=None)
    assert picked(found["moves"], "fixed", "broken") == picked(found, "fixed", "broken")
    assert "It fixed 20 cases and broke 10: c" in found["reason"] and ", and 5 more." in found["reason"]
    assert found["moves"]["classes"] == [{"name": "red", "cases": 10, "base": 1, "candidate": 0}]


@pytest.mark.parametrize(
    ("broken", "steady", "is_named"), [(3, 0, True), (2, 0, False), (1, 9, False), (2, 8, False), (12, 18, True)]
)
def test_only_a_class_that_clearly_fell_is_named(broken, steady, is_named):
    passes = {f"a{n}": ([1], [n >= broken]) for n in range(broken + steady)} | {"b": ([0], [1])}
    assert bool(Moves.of(passes, None, {name: name[0] for name in passes}).classes) == is_named


def test_a_broken_case_that_flips_comes_last_and_may_be_chance():
    told = Moves.of({"shaky": ([1, 1, 0], [0, 1, 0]), "sure": ([1, 1, 1], [0, 0, 0])}).told()
    assert "broke 2: sure, shaky. Of the broken, 1 flips between trials, and so may be chance." in told


@pytest.mark.parametrize("command", ["submit", "improve"])
def test_a_warning_is_said_once(fresh, here, command):
    here.run("run", "--prompt", "live.md")
    if command == "submit":
        said = here.run("prompt", "submit", here.write("new.md", "You know red."), "--text", SWAP, "--hypothesis", "h")
    else:
        here.run("prompt", "baseline", "s")
        here.model("writer", fresh.server)
        edits = iter([SWAP, f"{SWAP} You know red."])
        fresh.server.answer = lambda call: (
            fresh.answer(call)
            if call.body["model"] == "m"
            else f"<hypothesis>h</hypothesis><prompt>{next(edits)}</prompt>"
        )
        said = here.run("prompt", "improve", "s", "--with", "writer")
        assert said.err.count(": KEEP") == said.err.count("train, 1 trial of each") == 2
    assert (said.out + said.err).count(SEEN) == 1
