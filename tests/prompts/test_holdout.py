"""A holdout is drawn from cases whose results nobody was shown, and says when it is not."""

import shutil

from tests.prompts.conftest import LABELS, sentence
from tests.support import picked

BETTER = "You know red. You know green.\n"


def dataset(here, count):
    rows = ({"id": f"c{n}", "input": sentence(n), "class": LABELS[n % 3]} for n in range(count))
    here.apply([row | {"expected": row["class"], "checks": [{"type": "equals"}]} for row in rows])
    here.function("red", "return 'red'")


def read(here, ids, *flags):
    here.run("run", *(word for one in ids for word in ("--id", one)), *flags)


def test_cases_of_a_readable_run_stay_out_of_test(here):
    dataset(here, 30)
    seen = {f"c{n}" for n in range(30) if n % 3 == 0 or n < 12}
    read(here, seen)
    plan = here.json("prompt", "init", "s", "--dry-run")
    assert (len(plan["test"]), seen & set(plan["test"]), plan["test_seen"]) == (9, set(), 0)


def test_too_few_unseen_cases_are_all_used_and_the_rest_are_counted(here):
    dataset(here, 30)
    read(here, [f"c{n}" for n in range(26)])
    made = here.run("prompt", "init", "s", "--json")
    assert {"c26", "c27", "c28", "c29"} < set(made.json["test"])
    assert (made.json["test_seen"], "5 of the 9 test cases have been seen" in made.err) == (5, True)


def test_the_next_suite_finds_new_cases_in_the_dataset(here):
    dataset(here, 60)
    first = here.json("prompt", "init", "s", "-n", 30)
    here.run("prompt", "baseline", "s")
    here.run("prompt", "reveal", "s")
    shutil.rmtree(here.root / "runs")
    second = here.json("prompt", "init", "t", "-n", 30)
    assert set(second["test"]).isdisjoint(first["train"] + first["test"])
    assert (len(second["train"]), len(second["test"]), second["test_seen"]) == (21, 9, 0)


def test_a_case_is_known_by_its_wording_in_a_file(loop, here):
    rows = [{"id": f"other{n}", "input": sentence(n).upper(), "expected": "red"} for n in range(30)]
    plan = here.json("prompt", "init", "t", "--from", here.write("copy.json", rows), "--dry-run")
    assert {key.replace("other", "c") for key in plan["test"]} == set(loop.plan["test"])


def test_test_cases_that_are_seen_later_are_counted(loop, here):
    assert here.json("prompt", "log", "s")["test_seen"] == 0
    read(here, loop.plan["test"][:4], "--prompt", "live.md")
    kept = loop.attempt(BETTER).json
    assert (kept["test_seen"], "is not a gain on unseen cases." in kept["reason"]) == (4, True)
    assert "4 of the 9 test cases have been seen" in here.run("prompt", "deliver", "s").out


def test_the_delivered_gain_leaves_out_cases_that_were_read(loop, here):
    loop.labels |= (new := {sentence(n): LABELS[n % 3] for n in range(30, 36)})
    rows = [{"id": f"n{n}", "input": text, "expected": label} for n, (text, label) in enumerate(new.items())]
    here.run("dataset", "import", here.write("more.json", rows), "--why", "more")
    read(here, ["n0", "n1"], "--prompt", "live.md")
    loop.attempt(BETTER)
    assert picked(here.json("prompt", "deliver", "s")["gain"], "cases") == [4]
