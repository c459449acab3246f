import json
from collections import Counter

import pytest

from tests.model_server import Raw
from tests.support import picked

BETTER = "You know red. You know green.\n"


def test_init_splits_each_label_and_tries_one_case(fresh, here):
    assert Counter(fresh.labels[text] for text in fresh.test) == {"red": 3, "green": 3, "blue": 3}
    assert (fresh.plan["smoke"]["case"], len(fresh.server.calls)) == (fresh.plan["train"][0], 1)
    assert here.json("prompt", "init", "again", "--dry-run")["test"] == fresh.plan["test"]
    assert here.json("prompt", "init", "again", "--dry-run", "--seed", 2)["test"] != fresh.plan["test"]
    costly = fresh.plan["train"][0]
    forced = here.json("prompt", "init", "again", "--dry-run", "--must-pass", costly)
    assert (costly in forced["test"], len(forced["test"]), forced["must_pass"]) == (True, 9, [costly])
    assert not (here.root / "prompts/again").exists()


def test_init_from_a_file_needs_no_dataset(here, server):
    here.model("m", server)
    here.write("c.csv", "text,label\n" + "".join(f"question {n},{'ab'[n % 2]}\n" for n in range(10)))
    plan = here.json("prompt", "init", "s", "--from", "c.csv", "--column", "expected=label")
    assert (len(plan["train"]), len(plan["test"]), here.dataset.exists) == (7, 3, False)
    assert "a, b" in here.read("prompts/s/prompts/v0.md")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--test-share", 1], "between 0 and 1"),
        (["--column", "input=text"], "Add --from FILE"),
        (["--from", "c.csv", "--tag", "x"], "not from a file"),
        (["--from", "c.csv", "--column", "colour=text"], "knows no field 'colour'"),
    ],
)
def test_init_refuses_flags_that_cannot_work(here, flags, said):
    here.apply([{"id": "a", "input": "a", "expected": "a"}])
    assert said in here.run("prompt", "init", "s", *flags, code=2).err


def test_a_smoke_test_that_breaks_leaves_nothing(here):
    here.apply([{"id": word, "input": word, "expected": word} for word in ("one", "two", "three")])
    here.function("broken", "raise ValueError('no model')")
    assert "no model" in here.run("prompt", "init", "s", code=5).err
    assert not any((here.root / name).exists() for name in ("prompts", "runs"))


def test_a_baseline_measures_both_splits_side_by_side(fresh, here):
    here.run("prompt", "baseline", "s", "--concurrency", 2, "--max-calls", 2, "--no-cache", code=5)
    assert sorted(call.text in fresh.test for call in fresh.server.calls[1:]) == [False, True]


def test_a_prompt_is_given_as_text_or_by_its_path_in_the_workdir(loop, here):
    attempt = "prompt", "try", "s", "--hypothesis", "h", "--dry-run"
    here.write("prompts/s/prompts/v1.md", BETTER)
    assert here.json(*attempt, "--text", BETTER)["calls"] == here.json(*attempt, "prompts/v1.md")["calls"] == 960
    assert "either FILE or --text" in here.run(*attempt, code=2).err
    assert "fails 6 test cases" in here.run("prompt", "reveal", "s").out
    assert "## Revealed v0" in here.read("prompts/s/LOG.md")


def test_each_decision_is_recorded(loop, here):
    keys = ("version", "decision", "train", "test")
    assert picked(loop.attempt(BETTER).json, *keys) == ["v1", "KEEP", 0.6667, 0.6667]
    assert picked(loop.attempt(BETTER + "Be kind.", code=1).json, *keys) == ["v2", "REVERT", 0.6667, None]
    overfit = loop.attempt(BETTER + "You know blue on train, and forget red on test.", code=3).json
    assert picked(overfit, *keys, "best", "holdout_looks") == ["v3", "OVERFIT", 1, 0.3333, "v1", 3]
    assert any("To break the loop" in line for line in overfit["advice"])
    assert [row["decision"] for row in here.rows("prompts/s/registry.jsonl")] == [
        "BASELINE",
        "KEPT",
        "REVERTED",
        "OVERFIT",
    ]
    assert "[OVERFIT]" in here.read("prompts/s/LOG.md")
    assert here.json("prompt", "best", "s")["version"] == "v1"
    assert "+You know red. You know green." in here.json("prompt", "diff", "s", "v1")["diff"]
    assert "was tried as v2" in loop.attempt(BETTER + "Be kind.", code=2).err
    assert loop.attempt(BETTER + "You know blue.").json["converged"]


def test_a_baseline_that_already_passes_is_called_lax(fresh, here):
    everything = here.write("all.md", "You know red, know green and know blue.")
    assert "too lax" in here.run("prompt", "baseline", "s", "--prompt", everything).out


@pytest.mark.parametrize(
    ("name", "old", "new", "named"),
    [
        ("casewright.toml", 'model = "m"', 'model = "n"', "its setting model"),
        ("prompts/s/suite.yaml", "split: train", "split: test", "split or weights changed: c"),
        ("prompts/s/suite.yaml", "type: regex", "type: not_regex", "checks"),
    ],
)
def test_a_change_to_what_is_frozen_is_refused_until_a_new_baseline(loop, here, name, old, new, named):
    here.write(name, here.read(name).replace(old, new, 1).encode())
    calls, said = len(loop.server.calls), loop.attempt(BETTER, code=2).err
    assert (named in said, "prompt baseline s" in said, len(loop.server.calls)) == (True, True, calls)
    here.run("prompt", "baseline", "s")
    loop.attempt(BETTER)


def test_a_threshold_and_the_dataset_may_move(loop, here):
    here.edit("prompts/s/suite.yaml", "train: 0.9", "train: 0.5")
    here.run("dataset", "update", "c3", "--set", "expected=other", "--why", "x")
    assert "dataset has moved under this suite" in loop.attempt(BETTER).err


def test_nothing_is_paid_for_without_a_hypothesis_or_with_a_leak(loop, here):
    calls, secret = len(loop.server.calls), min(loop.test)
    here.run("prompt", "try", "s", "live.md", "--hypothesis", " ", code=2)
    assert loop.train[0] in loop.attempt(f"{BETTER} {loop.train[0]} is red", code=2).err
    said = loop.attempt(f"{BETTER} {secret.upper()}! is red", code=2).err
    assert ("test case c" in said, secret in said.lower(), len(loop.server.calls)) == (True, False, calls)


def test_an_edit_in_several_places_gets_a_warning(loop):
    assert "2 separate places" in loop.attempt("Be kind.\nYou know red.\nYou know green.").err


def test_an_interrupted_iteration_goes_on_without_paying_twice(loop, here):
    loop.attempt(BETTER, "--max-calls", 10, "--no-cache", code=5)
    assert len(here.rows("prompts/s/registry.jsonl")) == 1
    assert picked(loop.attempt(BETTER, "--no-cache").json, "version", "calls") == ["v1", 2 * 2 * 30 - 10]


def test_an_outage_gives_no_verdict(loop, here):
    loop.server.answer = lambda call: Raw({}, 500) if call.text == loop.train[0] else loop.answer(call)
    assert "no verdict" in loop.attempt(BETTER, code=5).err
    loop.server.answer = loop.answer
    assert loop.attempt(BETTER).json["version"] == "v1"


def test_diagnose_shows_the_lowest_and_the_flipping(fresh, here):
    flipper, seen = next(text for text in fresh.train if fresh.labels[text] == "red"), []
    fresh.server.answer = lambda call: (
        "no" if call.text == flipper and len(seen.append(1) or seen) == 1 else fresh.answer(call)
    )
    here.run("prompt", "baseline", "s", "--no-cache")
    found = here.json("prompt", "diagnose", "s", "-n", 50)
    assert ([one["score"] for one in found["lowest"]], len(found["flipping"])) == ([0] * 14 + [0.5], 1)


def test_the_holdout_is_hidden_until_it_is_delivered(loop, here):
    loop.attempt(BETTER)
    hidden = next(one["run"] for one in here.json("runs", "ls") if "v1-test" in one["run"])
    shown = [here.run("prompt", verb, "s", *flags).out for verb in ("diagnose", "log") for flags in ([], ["--json"])]
    shown += [here.run("runs", "show", hidden, *flags).out for flags in ([], ["--json"])]
    shown += [path.read_text() for path in (here.root / "prompts/s").glob("**/*.*") if path.name != "suite.yaml"]
    assert not any(text in one for text in loop.test for one in shown)
    assert not any(f'"{case}"' in one for case in loop.plan["test"] for one in shown if '"target"' not in one)
    for words in (["show", "--trials"], ["show", loop.plan["test"][0]], ["report"], ["grade"], ["agreement"]):
        assert "is of test cases" in here.run("runs", words[0], hidden, *words[1:], code=2).err

    delivery = here.json("prompt", "deliver", "s")
    assert (len(delivery["failures"]["test"]), delivery["leak_free"], delivery["updated"]) == (3, True, None)
    assert (here.rows("prompts/s/registry.jsonl")[-1]["event"], here.read("live.md")) == ("deliver", "You know red.\n")
    assert "unsure of" in here.run("runs", "show", hidden, "--trials").out
    here.run("prompt", "deliver", "s", "--yes")
    assert here.read("live.md") == BETTER


def test_the_rewriter_sees_train_failures_and_nothing_of_test(loop, here):
    here.model("writer", loop.server)
    edits = iter(
        [f"{BETTER}{min(loop.test)}", "You know green on train, know red on train.", BETTER, BETTER + "You know blue."]
    )

    def answer(call):
        if call.body["model"] == "m":
            return loop.answer(call)
        return f"<hypothesis>an idea</hypothesis><prompt>{next(edits)}</prompt>"

    loop.server.answer = answer
    result = here.json("prompt", "improve", "s", "--with", "writer", "--rounds", 9)
    assert [one["decision"] for one in result["rounds"]] == ["REFUSED", "OVERFIT", "KEEP", "KEEP"]
    assert (result["converged"], here.json("prompt", "best", "s")["train"]) == (True, 1)
    asked = [json.dumps(call.body) for call in loop.server.calls if call.body["model"] == "writer"]
    assert all(any(text in one for text in loop.train) and "one structural change" in one for one in asked)
    assert "an idea \\u2192 KEPT" in asked[-1]
    assert not any(text in one for text in (*loop.test, "0.33", "33.3", "0.66", "66.7") for one in asked)


def test_improve_stops_at_its_limit(loop, here):
    here.model("writer", loop.server)
    edit = f"<hypothesis>an idea</hypothesis><prompt>{BETTER}</prompt>"
    loop.server.answer = lambda call: loop.answer(call) if call.body["model"] == "m" else edit
    assert here.json("prompt", "improve", "s", "--with", "writer", "--max-calls", 5, code=5)["calls"] == 5
    assert here.json("prompt", "improve", "s", "--with", "writer", "--rounds", 1)["best"] == "v1"
    assert sum(call.body["model"] == "writer" for call in loop.server.calls) == 1


def test_delivering_keeps_edits_that_were_never_measured(loop, here):
    here.write("live.md", "A colleague's edit\n")
    here.run("prompt", "deliver", "s", "--yes")
    assert [path.read_text() for path in here.root.glob("prompts/s/replaced-*")] == ["A colleague's edit\n"]
    assert here.read("live.md") == "A colleague's edit\n"


def test_a_baseline_names_the_targets_crashes(here):
    here.apply([{"id": f"c{n}", "input": f"question {n}", "expected": "red"} for n in range(10)])
    here.function("frail", "raise KeyError('colour')")
    here.run("prompt", "init", "s", "--target", "frail", "--no-smoke")
    assert "crashed in 20 trials" in here.run("prompt", "baseline", "s").err
    assert "colour" in here.run("prompt", "diagnose", "s").out
