"""A saved sample chooses cases wherever cases are chosen."""

import pytest

from tests.dataset.test_suspects import quiz


@pytest.fixture
def saved(here):
    rows = "".join(f"c{n},question {n},answer,{'ab'[n % 2]}\n" for n in range(8))
    here.run("dataset", "import", here.write("cases.csv", f"id,input,expected,class\n{rows}"), "--why", "a test")
    return sorted(here.json("dataset", "sample", "-n", "4", "--save", "few")["ids"])


def listed(here, *flags):
    return [case["id"] for case in here.json("dataset", "ls", *flags)]


def test_it_is_a_filter_among_the_others(here, saved):
    assert listed(here, "--sample", "few") == saved
    assert listed(here, "--sample", "few", "--class", "a") == [one for one in saved if int(one[1]) % 2 == 0]
    assert here.json("dataset", "export", "--sample", "few")["ids"] == saved
    assert set(here.json("dataset", "sample", "--sample", "few", "-n", "2")["ids"]) < set(saved)


def test_its_cases_are_shown_changed_noted_retired_and_restored(here, saved):
    assert sorted(case["id"] for case in here.json("dataset", "show", "--sample", "few")) == saved
    here.run("dataset", "update", "--sample", "few", "--tag-add", "smoke", "--why", "a test")
    assert listed(here, "--tag", "smoke") == saved
    assert sorted(here.json("dataset", "note", "--sample", "few", "-m", "read")["noted"]) == saved
    here.run("dataset", "retire", "--sample", "few", "--why", "a test")
    assert listed(here, "--status", "retired") == saved
    here.run("dataset", "restore", "--sample", "few", "--why", "a test")
    assert len(listed(here)) == 8


def test_it_finds_the_trials_of_a_run(here, saved):
    here.function("echo", "return input")
    here.run("run", "--name", "all")
    shown = str(here.json("runs", "show", "all", "--where", "sample:few"))
    assert [one for one in listed(here) if f"'{one}'" in shown] == saved


def test_its_cases_are_logged_and_their_drift_is_accepted(here, saved):
    assert sorted(row["id"] for row in here.json("dataset", "log", "--sample", "few")) == saved
    here.edit("cases.csv", ",answer,", ",reply,")
    here.run("dataset", "accept", "--sample", "few", "--all", "--why", "a test", code=2)
    here.run("dataset", "accept", "--sample", "few", "--why", "a test")
    assert {one["id"] for one in here.json("dataset", "drift")["cases"]} == set(listed(here)) - set(saved)


@pytest.mark.parametrize("verb", ["log", "accept", "correct", "dismiss"])
def test_an_empty_one_never_stands_for_every_case(here, saved, verb):
    here.write("samples/none.json", [])
    assert "the sample none has no" in here.run("dataset", verb, "--sample", "none", code=2).err


def test_only_its_suspects_are_listed_dismissed_and_corrected(here):
    quiz(here)
    here.write("samples/few.json", ["q00", "q02"])
    here.write("samples/sound.json", ["q02"])
    found = [here.json("dataset", "suspects", "--sample", name)["suspects"] for name in ("few", "sound")]
    assert list(map(len, found)) == [1, 0]
    assert here.json("dataset", "dismiss", "--sample", "few") == {"dismissed": ["q00"]}
    assert here.json("dataset", "dismiss", "--sample", "few", "--undo") == {"reopened": ["q00"]}
    here.run("dataset", "correct", "--sample", "few")
    assert [(case["expected"], case["rev"]) for case in here.json("dataset", "show", "q00", "q02")] == [
        ("C", 2),
        ("C", 1),
    ]
    assert "ID is missing" in here.run("dataset", "correct", code=2).err
