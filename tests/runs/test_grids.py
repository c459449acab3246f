"""Named evals, and several arms on the same cases."""

import csv
import io
from xml.etree import ElementTree

import pytest

import casewright
from tests.benchmarks import _models, arms
from tests.support import Workspace, picked


def add_cases(here, count):
    here.apply(
        [
            {
                "id": f"q{n:03}",
                "input": str(n),
                "expected": "yes",
                "checks": [{"type": "equals"}],
                "tags": [f"t{n % 2}"],
            }
            for n in range(count)
        ]
    )


def add_eval(here, text, name="routing"):
    here.write("casewright.toml", f"{here.read('casewright.toml')}\n[evals.{name}]\n{text}\n")


@pytest.fixture
def models(here, server):
    """`large` is always right, `small` nearly so at a tenth of the price, and `poor` half the time."""
    wrong = {"large": (), "small": (0,), "poor": range(0, 200, 2)}
    server.answer = lambda call: "<b>no</b>" if int(call.text) in wrong[call.body["model"]] else "yes"
    for name, price in (("large", 100), ("small", 10), ("poor", 1)):
        here.model(name, server, prices={"input": price, "output": price})
    here.write("short.md", "Be short.")
    here.write("long.md", "Be long.")
    add_cases(here, 24)
    return here


def test_the_table_names_the_best_those_tied_with_it_and_the_cheapest_of_them(models, server):
    ran = models.run("run", "--targets", "poor,small,large", "--name", "g", "--json")
    assert "3 arms on 24 cases: 72 calls" in ran.err and "likely cost" in ran.err
    assert [picked(arm, "run", "target", "prompt", "behind") for arm in ran.json["arms"]] == [
        ["g-poor", "poor", None, True],
        ["g-small", "small", None, False],
        ["g-large", "large", None, False],
    ]
    assert picked(ran.json, "best", "tied", "cheapest", "calls") == ["g-large", ["g-small"], "g-small", 72]
    assert picked(ran.json["arms"][0], "pass_rate", "cost") == [0.5, 24 * 15 / 1e6]
    assert "The cheapest of them all is small." in models.run("runs", "show", "g").out
    # Every arm is measured afresh, so none looks cheap for having been run before.
    again = models.json("run", "--targets", "small,large")
    assert [arm["cost"] for arm in again["arms"]] == pytest.approx([24 * 15 * price / 1e6 for price in (10, 100)])
    assert again["cheapest"].endswith("small")
    assert again["arms"][1]["cost_per_trial"] == pytest.approx(15 * 100 / 1e6)


def test_a_dry_run_takes_the_length_of_replies_from_the_last_run(models, server):
    models.run("run", "--target", "large", "-n", 2)
    before = models.files()
    planned = models.json("run", "--target", "large", "--prompts", "short.md,long.md", "--dry-run")
    assert planned["calls"] == 48 and 48 * 5e-4 < planned["likely_cost"] < 48 * 15e-4
    assert models.files() == before and len(server.calls) == 2


def test_an_eval_keeps_flags_and_flags_override_it(models, server):
    kept = (
        'targets = ["small", "large"]\nprompts = ["short.md", "long.md"]\ntag = "t1"\ncount = 2\nseed = 7\ntrials = 2'
    )
    add_eval(models, kept + "\nparams = { top_p = 0.5, seed = 3 }\nvary = { temperature = [0, 1] }")
    whole = Workspace(models.root / "below").json("run", "routing")
    assert len(whole["arms"]) == 8 and whole["calls"] == 32 and whole["grid"].startswith("routing-")
    assert whole["arms"][1]["arm"] == "small short.md temperature=1"
    flags = "--target poor --prompt long.md --param temperature=0.3 --param seed=4 --seed 1 --trials 1"
    one = models.json("run", "routing", *flags.split())
    assert "arms" not in one and one["trials"] == 2
    assert picked(server.calls[-1].body, "model", "temperature", "top_p", "seed") == ["poor", 0.3, 0.5, 4]
    assert "seed" not in models.read(f"runs/{one['run']}/run.json").partition('"origin"')[2].partition("}")[0]
    assert casewright.open_project(models.root).commands.run("routing", count=1, dry_run=True).data["cases"] == 1


def test_a_flag_turns_off_a_switch_of_an_eval(models, server):
    add_eval(models, 'target = "large"\ngrep = "^1$"\nregex = true\nno_cache = true')
    assert [models.json("run", "routing", *flags)["calls"] for flags in [["--cache"], ["--cache"], []]] == [1, 0, 1]
    assert "no case matches" in models.run("run", "routing", "--no-regex", code=2).err
    assert casewright.open_project(models.root).commands.run("routing", cache=True, no_cache=False).data["calls"] == 0


def test_the_likely_cost_says_what_it_leaves_out(models):
    dry_run = ["run", "--targets", "small,large", "--dry-run"]
    assert "add more" not in models.run(*dry_run).out
    models.apply([{"id": "talk", "input": "1", "user": {"goal": "Get a yes."}}])
    assert (
        "Tools and simulated users add more, and no earlier run shows how many"
        in models.run(*dry_run, "--user", "poor").out
    )


def test_a_repeated_target_is_refused_with_the_remedy(models):
    assert "--targets" in models.run("run", "--target", "poor", "--target", "large", code=2).err


@pytest.mark.parametrize(
    ("kept", "said"),
    [
        ("trails = 2", "evals.routing.trails is not a known key.\nDid you mean trials?"),
        ("trials = 0", "evals.routing.trials cannot be 0"),
        ("prompt = 3", "evals.routing.prompt cannot be 3"),
        ("targets = 3", "evals.routing.targets cannot be 3"),
        ("tag = { a = 1 }", "Give it as a list"),
        ("param = [1]", "evals.routing.param cannot read 1"),
        ('resume = "x"', "resume is not a known key"),
        ('target = "poor"\nvary = { seed = 1 }', "no list of values"),
        ('target = "poor"\ntargets = ["small"]', "cannot both be given"),
        ('targets = ["small", "lrage"]', "Did you mean large?"),
        (f'target = "poor"\nvary = {{ seed = {list(range(65))} }}', "at most 64 arms"),
    ],
)
def test_a_mistaken_eval_is_refused_before_any_call(here, server, kept, said):
    for name in ("small", "large", "poor"):
        here.model(name, server)
    add_cases(here, 1)
    add_eval(here, kept)
    assert said in here.run("run", "routing", code=2).err
    assert not server.calls and not (here.root / "runs").exists()


def test_arms_share_one_budget_and_a_grid_is_resumed_and_removed_by_its_name(models, server):
    # All ten start at once. A later call would go to whichever arm answered first.
    cut = models.json("run", "--targets", "poor,large", "--name", "g", "--max-calls", 10, "--concurrency", 10, code=5)
    assert [arm["trials"] for arm in cut["arms"]] == [5, 5]
    assert "--resume g" in models.run("run", "--targets", "poor,large", "--name", "g", code=2).err
    assert models.json("run", "--resume", "g", "--dry-run")["calls"] == 38
    assert "poor: 50.0%" in models.run("run", "--resume", "g", "--min-pass", 0.9, code=1).err
    assert len(server.calls) == 48
    models.run("runs", "remove", "g")
    assert models.json("runs", "ls") == []


def test_a_race_stops_paying_for_an_arm_that_is_clearly_behind(here):
    add_cases(here, 100)
    # The first cases in the draw's order would mislead a race that did not shuffle them.
    here.function("good", "return 'yes' if int(input) >= 10 else 'no'")
    here.function("poor", "return 'yes' if int(input) < 30 else 'no'")
    here.function("down", "raise ConnectionError('no answer')")
    raced = here.json("run", "--targets", "poor,good,down", "--race", "--name", "g", code=5)
    poor, good, down = raced["arms"]
    assert raced["best"] == "g-good" and good["trials"] == 100 and picked(down, "void", "dropped") == [20, False]
    assert poor["dropped"] and poor["trials"] < 40
    assert here.json("run", "--resume", "g-poor")["trials"] == 100
    assert picked(here.json("runs", "arms", "g-good")["arms"][0], "dropped", "behind") == [False, True]


def test_the_cases_of_a_grid_lead_to_the_replies(models):
    models.run("run", "--targets", "small,poor", "--name", "g", "--id", "q00[012]", "--id", "q000", "--id", "q002")
    assert next(iter(models.json("runs", "arms", "g", "--cases")["outcomes"].items())) == (
        "q002",
        {"small": ["passed"], "poor": ["failed"]},
    )
    replies = models.json("runs", "arms", "g", "q002")
    assert [own[0]["output"] for own in replies.values()] == ["yes", "<b>no</b>"]
    page, markdown, table, junit = (
        models.run("runs", "report", "g", "--format", kind).out for kind in ("html", "md", "csv", "junit")
    )
    assert "&lt;b&gt;no" in page and "<b>no" not in page and 'data-outcome="split"' in page
    assert "| q002 | ✓ | ✗ |" in markdown
    assert {row["arm"] for row in csv.DictReader(io.StringIO(table.lstrip("\ufeff")))} == {"small", "poor"}
    assert ElementTree.fromstring(junit).get("failures") == "3"


def test_a_race_finds_the_full_grids_winner_for_half_the_calls():
    same, calls, _ = arms.simulate_race(_models.noisy, 400, 1, repeats=20)
    assert same >= 0.95 and calls <= 0.5


def test_a_model_is_no_parameter_and_a_list_is_no_target(here, server, models):
    add_cases(here, 2)
    for flags in (("--target", "large", "--vary", "model=a,b"), ("--target", "openai/a,openai/b")):
        assert "--targets" in here.run("run", *flags, "--dry-run", code=2).err
    here.model("odd", server, params={"model": "other"})
    assert "is not sent" in here.run("run", "--target", "odd", "--dry-run").err
    assert not server.calls


def test_a_grid_can_be_renamed_and_its_name_is_no_runs_to_take(here, models):
    add_cases(here, 2)
    here.run("run", "--targets", "large,small", "--name", "g")
    here.run("runs", "rename", "g", "ship")
    assert [one["run"] for one in here.json("runs", "show", "ship")["arms"]] == ["g-large", "g-small"]
    assert "already is a grid" in here.run("runs", "rename", "g-large", "ship", code=2).err


@pytest.mark.parametrize("arms", [("--target", "large"), ("--targets", "large,small")])
def test_a_run_that_began_without_the_cache_is_finished_without_it(here, server, models, arms):
    add_cases(here, 4)
    here.run("run", *arms)
    warming = len(server.calls)
    here.run("run", *arms, "--no-cache", "--max-calls", 1, "--name", "fresh", code=5)
    assert here.json("run", "--resume", "fresh", "--dry-run")["calls"] == warming - 1
    here.run("run", "--resume", "fresh")
    assert len(server.calls) == 2 * warming
