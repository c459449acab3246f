"""Each command's forecast, against what it then takes of a mock."""

import json
import re

import pytest

from tests.judges.projects import run, set_up, verdicts
from tests.judges.test_alignment import BETTER, lenient, teach
from tests.model_server import Raw
from tests.prompts.conftest import sentence
from tests.skills.test_triggering import asked, queries

PRICES = {"input": 1, "output": 2}
PRICED = "prices = { input = 1, output = 2 }"


def taken(here, server, *words):
    """The forecast with its text, and the calls that followed it."""
    before = here.files()
    server.calls.clear()
    forecast = here.json(*words, "--dry-run") | {"text": here.run(*words, "--dry-run").out}
    assert (server.calls, here.files()) == ([], before)
    here.run(*words, code=None)
    return forecast, len(server.calls)


def price_of(calls, reply_tokens=200):
    texts = [one["content"] for call in calls for one in call.body["messages"]]
    return (sum(map(len, texts)) / 4 + 2 * reply_tokens * len(calls)) / 1e6


@pytest.fixture
def ledger(here, server):
    here.write("skills/ledger/SKILL.md", "---\nname: ledger\ndescription: Keeps the books.\n---\nBe exact.\n")
    ours = [sentence(n) for n in range(20)]
    queries(here, "ledger", ours, [sentence(n) for n in range(30, 40)])
    here.model("m", server, prices=PRICES, retries=0)
    server.answer = lambda call: "YES" if "Takes ours" in call.text and asked(call) in ours else "NO"


def test_a_trigger_run_is_exact_and_counts_only_what_is_left(here, server, ledger):
    trigger = "skill", "trigger", "skills/ledger", "--trials", 2, "--name", "r"
    whole = here.json(*trigger, "--dry-run")
    here.run(*trigger, "--max-calls", 25, code=5)
    assert (whole["calls"], whole["likely_cost"]) == (60, pytest.approx(price_of(server.calls) * 60 / 25, rel=0.05))
    forecast, calls = taken(here, server, *trigger)
    assert (forecast["calls"], calls) == (35, 35)
    assert "this would make 35 calls to the target. The likely cost is" in forecast["text"]


def test_a_descriptions_tuning_gives_its_likely_calls(here, server, ledger):
    tune = "skill", "tune", "skills/ledger"
    forecast, calls = taken(here, server, *tune)
    assert forecast["calls"] == forecast["likely_calls"] == calls
    assert forecast["likely_cost"] == pytest.approx(price_of(server.calls), rel=0.05)
    edit = "--hypothesis", "h", "--description", here.write("d.txt", "Takes ours.")
    forecast, calls = taken(here, server, *tune, *edit)
    assert forecast["likely_calls"] / 3 < calls <= forecast["likely_calls"] < forecast["calls"] / 2
    here.function("writer", "return ''")
    rewritten = here.run(*tune, "--with", "writer", "--dry-run").out
    assert "leaving out writer, for which no price is known" in rewritten


def test_an_agent_is_not_priced_by_the_length_of_its_request(here, ledger):
    here.write(
        "skills/ledger/evals/evals.json",
        {"evals": [{"id": 1, "prompt": "Book it", "assertions": ["States the new balance"]}]},
    )
    here.program("agent", "print('{}')", output="json", prices=PRICES)
    forecast = here.json("skill", "runtime", "skills/ledger", "--target", "agent", "--judge", "m", "--dry-run")
    assert (forecast["target_calls"], forecast["judge_calls"], forecast["unpriced"]) == (6, 6, ["agent"])
    assert "likely_cost" not in forecast


@pytest.mark.parametrize("flags", [[], ["--no-cache"]])
def test_an_audit_leaves_out_cached_answers_and_the_probes_of_failed_trials(here, server, flags):
    set_up(here, server, count=10, rubric=("It helps.", "It is kind."))
    here.edit("casewright.toml", "deterministic = true", PRICED)
    run(here)
    forecast, calls = taken(here, server, "judge", "audit", "first", *flags)
    assert (forecast["likely_calls"], forecast["calls"]) == (calls, 60)
    assert f"likely make about {calls} calls, and at most 60" in forecast["text"]
    assert forecast["likely_cost"] == pytest.approx(price_of(server.calls), rel=0.05)


@pytest.mark.parametrize("steady", ["deterministic = true", ""])
def test_a_judges_tuning_gives_its_likely_calls(here, server, steady):
    set_up(here, server, count=60, bad_every=3)
    here.edit("casewright.toml", "deterministic = true", f"{steady}\n{PRICED}")
    teach(here, server, BETTER, lenient)
    tune = "judge", "tune", "strict", "first", "--rewriter", "writer", "--rounds", 1
    forecast, calls = taken(here, server, *tune)
    assert forecast["likely_calls"] / 3 < calls <= forecast["likely_calls"] < forecast["calls"]
    assert forecast["unpriced"] == ["writer"]
    here.run("runs", "regrade", "first")
    forecast, calls = taken(here, server, *tune)
    assert forecast["likely_calls"] == calls


def test_preferences_are_exact(here, server):
    set_up(here, server)
    here.edit("casewright.toml", "deterministic = true", PRICED)
    here.function("wordy", "return input + ', at length'")
    for target in ("echo", "wordy"):
        here.run("run", "--target", target, "--name", target, "--judge", "none")
    server.answer = lambda call: json.dumps({"reason": "so", "winner": "tie"})
    forecast, calls = taken(here, server, "runs", "prefer", "echo", "wordy", "--judge", "strict")
    assert (forecast["calls"], calls, "would make 8 calls. The" in forecast["text"]) == (8, 8, True)
    assert forecast["likely_cost"] == pytest.approx(price_of(server.calls), rel=0.05)


def test_counting_traces_is_exact_with_every_member_of_a_panel(here, server):
    chats = [[{"role": "user", "content": f"Refund {n}?"}, {"role": "assistant", "content": "No."}] for n in range(6)]
    here.write("prod.json", [{"id": f"t{n}", "messages": one} for n, one in enumerate(chats)])
    here.run("traces", "import", "prod.json", "--case", "id")
    for name in "abc":
        here.model(name, server, prices=PRICES)
    here.run("judge", "add", "three", "--member", "a", "--member", "b", "--member", "c")
    here.run("traces", "define", "curt", "--line", "It is kind.")
    server.answer = lambda call: verdicts(call, True)
    forecast, calls = taken(here, server, "traces", "count", "curt", "--judge", "three")
    assert (forecast["calls"], calls) == (18, 18)
    assert forecast["likely_cost"] == pytest.approx(price_of(server.calls), rel=0.05)
    assert here.run("traces", "count", "curt", "--judge", "three", "--dry-run").out == "This would make 0 calls.\n"

    here.run("traces", "note", "prod", "t0", "-m", "Too curt")
    server.answer = lambda call: json.dumps({"modes": [{"name": "short", "line": "No.", "notes": [1]}]})
    forecast, calls = taken(here, server, "traces", "propose", "prod", "--target", "a")
    assert (forecast["calls"], calls) == (1, 1)
    assert forecast["likely_cost"] == pytest.approx(price_of(server.calls), rel=0.05)


def test_a_baseline_is_exact_and_a_rewriter_has_its_own_price(ten, server):
    ten.run("prompt", "init", "s", "--yes", "--prompt", ten.write("p.md", "Repeat."))
    ten.run("prompt", "baseline", "s", "--max-calls", 4, code=5)
    forecast, calls = taken(ten, server, "prompt", "baseline", "s")
    assert calls and f"This would make {calls} calls. The likely cost is" in forecast["text"]
    assert ten.json("prompt", "baseline", "s", "--dry-run")["calls"] == 0
    ten.model("dear", server, prices={"input": 1e6, "output": 1e6})
    cheap, dear = (ten.json("prompt", "improve", "s", "--with", name, "--dry-run") for name in ("m", "dear"))
    assert cheap["likely_calls"] == dear["likely_calls"] and dear["likely_cost"] > 10 * cheap["likely_cost"]


def test_an_extraction_pays_only_for_the_parts_that_are_not_cached(here, server):
    here.write("faq.md", "".join(f"## Part {n}\n{'Words and words. ' * 15}\n" for n in range(3)))
    here.model("m", server, prices=PRICES, retries=0)
    extract = "dataset", "extract", "faq.md", "--part-size", 300, "-o", "out.json"
    server.answer = lambda call: Raw({}, 400) if re.search("## Part 2", call.text) else '{"cases": []}'
    forecast, calls = taken(here, server, *extract)
    assert (forecast["calls"], calls, forecast["likely_cost"] > 0) == (3, 3, True)
    forecast, calls = taken(here, server, *extract)
    assert (forecast["calls"], calls) == (1, 1)
