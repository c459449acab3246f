import os

import pytest

from tests.model_server import Raw
from tests.support import picked

PROMPT = "# Shop\nBe kind. Say red.\n- Say green.\n- Say blue.\n- Say pink.\n"
COVERAGE = "prompt", "coverage", "system.md", "--target", "shop"


def case(name, *words):
    return {"id": name, "input": name, "checks": [{"type": "contains", "value": word} for word in words]}


def sent(call):
    return str(call.body["messages"])


def obedient(call):
    """Says each colour that it is told to, and pink unless it is told not to."""
    told = [word for word in ("red", "green", "blue") if f"Say {word}" in sent(call) or f"Add {word}" in sent(call)]
    return " ".join(["ok", *told, *["pink"] * ("Never say pink" not in sent(call))])


@pytest.fixture
def shop(here, server):
    server.answer = obedient
    here.model("shop", server, retries=0)
    here.write("system.md", PROMPT)
    here.apply([case("one", "red"), case("both", "red", "green"), case("easy", "pink"), case("broken", "gold")])
    return here


def states(answer):
    return {one["text"]: sorted(one["cases"]) or one["state"] for one in answer["instructions"]}


FOUND = {
    "Be kind.": "unguarded",
    "Say red.": ["both", "one"],
    "Say green.": ["both"],
    "Say blue.": "unguarded",
    "Say pink.": "unguarded",
}


def test_it_finds_the_guards_and_the_cases_that_guard_nothing(shop, server):
    answer = shop.json(*COVERAGE)
    assert states(answer) == FOUND
    assert [one["line"] for one in answer["instructions"]] == [2, 2, 3, 4, 5]
    assert picked(answer, "idle_cases", "failing_cases", "unguarded_tokens") == [["easy"], ["broken"], 8]
    assert answer["calls"] == len(server.calls)
    assert all("# Shop" in sent(call) for call in server.calls)
    assert not list(shop.root.glob("runs/[!.]*"))
    gutter = shop.run(*COVERAGE).out.splitlines()
    assert gutter[:2] == ["1   │ # Shop", "2 ✗ │ Be kind."]
    assert gutter[3] == "3 ✓ │ - Say green.  ← both"
    assert answer["calls"] == len(server.calls)


def test_min_makes_it_a_check(shop):
    shop.run(*COVERAGE, "--min", "0.4")
    assert "below --min 0.5" in shop.run(*COVERAGE, "--min", "0.5", code=1).err


def test_a_dry_run_forecasts_and_writes_nothing(shop, server):
    before, forecast = shop.files(), shop.json(*COVERAGE, "--dry-run")
    assert not server.calls
    assert {path for path in shop.files().keys() - before.keys() if "runs" in path.parts} == set()
    assert forecast["calls"] / 2 <= shop.json(*COVERAGE)["calls"] <= forecast["calls"]
    assert forecast["most_calls"] is None
    assert shop.json(*COVERAGE, "--dry-run")["calls"] == 0


def test_a_spent_budget_leaves_the_rest_undecided_and_nothing_is_paid_twice(shop, server):
    first = shop.json(*COVERAGE, "--max-calls", 9, "--min", 0, code=5)
    assert len(server.calls) == 9
    assert "unguarded" not in states(first).values()
    rest = shop.json(*COVERAGE)
    assert states(rest) == FOUND
    assert shop.json(*COVERAGE, "--no-cache")["calls"] == 9 + rest["calls"]


def test_trials_from_another_day_are_not_compared_with_todays(shop):
    shop.run(*COVERAGE, "--max-calls", 9, code=5)
    os.utime(next(shop.root.glob("runs/.variants/*/begun")), (0, 0))
    assert shop.json(*COVERAGE)["calls"] == shop.json(*COVERAGE, "--no-cache")["calls"]


def test_after_an_edit_only_what_changed_is_searched(shop, server):
    first = shop.json(*COVERAGE)["calls"]
    shop.edit("system.md", "Be kind.", "Be nice.")
    answer = shop.json(*COVERAGE)
    assert list(states(answer).values()) == list(FOUND.values())
    assert answer["calls"] < first / 2
    server.calls.clear()
    shop.apply([case("one", "red"), case("both", "red", "green"), case("easy", "blue"), case("broken", "gold")])
    assert states(shop.json(*COVERAGE))["Say blue."] == ["easy"]
    assert all(call.text.endswith("easy") for call in server.calls)


def test_of_two_that_say_the_same_one_must_stay(shop):
    shop.json(*COVERAGE)
    shop.write("system.md", PROMPT + "- Add green.\n")
    twins = [one for one in shop.json(*COVERAGE)["instructions"] if "green" in one["text"]]
    assert [picked(one, "state", "overlaps") for one in twins] == [["unguarded", [6]], ["unguarded", [3]]]
    shop.edit("system.md", "- Say green.\n", "")
    assert states(shop.json(*COVERAGE))["Add green."] == ["both"]


def test_opposites_tell_untested_from_done_anyway(shop, server):
    opposites = {"Say pink.": "Never say pink.", "Say blue.": "Never say blue.", "Be kind.": "Be kind."}
    shop.model("writer", server)
    server.answer = lambda call: (
        next(new for old, new in opposites.items() if old in call.text) if "opposite" in sent(call) else obedient(call)
    )
    ran = shop.run(*COVERAGE, "--with", "writer", "--json")
    kind, _, _, blue, pink = (one["opposite"] for one in ran.json["instructions"])
    assert (kind, blue["reading"], pink["reading"], pink["cases"]) == (None, "untested", "done anyway", ["easy"])
    assert "no usable opposite for line 2" in ran.err
    assert states(ran.json) == FOUND
    assert shop.json(*COVERAGE, "--with", "writer")["calls"] == 0


def test_an_outage_is_neither_a_pass_nor_a_failure(shop, server):
    server.answer = lambda call: obedient(call) if "Say blue" in sent(call) else Raw(b"down", 500)
    assert set(states(shop.json(*COVERAGE, code=5)).values()) == {"undecided"}
    server.answer = obedient
    assert states(shop.json(*COVERAGE)) == FOUND


def test_with_no_passing_case_nothing_is_decided(shop, server):
    server.answer = lambda call: "no"
    assert set(states(shop.json(*COVERAGE, "--min", 0.1, code=4)).values()) == {"undecided"}


def test_a_judged_conversation_can_be_a_guard(shop, server):
    shop.model("judge", server)
    server.answer = lambda call: (
        f"r1: {'pass' if 'blue pink' in call.text else 'fail'} - so"
        if call.body["model"] == "judge"
        else obedient(call)
    )
    shop.apply([{"id": "sky", "input": "Hi", "turns": [{"user": "And?"}], "rubric": ["Names the sky's colour"]}])
    assert states(shop.json(*COVERAGE, "--judge", "judge"))["Say blue."] == ["sky"]


def test_a_target_that_is_not_sent_the_prompt_is_refused(shop):
    shop.write("deaf.py", "def answer(input):\n    return input\n")
    shop.target("deaf", kind="python", function="deaf:answer")
    assert "would never be sent" in shop.run(*COVERAGE[:-1], "deaf", code=2).err


def test_a_suites_test_cases_stay_hidden(shop, server):
    shop.apply([case(f"ask-{word}", "red") for word in "abcdefghijklmnopqrst"])
    shop.run("prompt", "init", "tuned", "--prompt", "system.md", "--target", "shop")
    hidden = [one for one in shop.yaml("prompts/tuned/suite.yaml")["cases"] if one["split"] == "test"]
    assert f"Leaving out {len(hidden)} cases" in shop.run(*COVERAGE).err
    assert not [one for one in hidden for call in server.calls if call.text.endswith(one["vars"]["input"])]


def test_a_skill_is_installed_without_each_instruction(here):
    agent = """
        text = open(".claude/skills/ledger/SKILL.md").read()
        assert "description: Keeps books." in text
        calls = [{"name": "Skill", "input": {"skill": "ledger"}}]
        open("out.txt", "w").write("exact" if "Be exact" in text else "rough")
        print(json.dumps({"output": "done", "tool_calls": calls}))
    """
    here.program("agent", agent, output="json", sandbox=False)
    here.write("ledger/SKILL.md", "---\nname: ledger\ndescription: Keeps books.\n---\nBe exact. Be calm.\n")
    evals = [{"id": "books", "prompt": "book it", "outputs": [{"path": "out.txt", "contains": ["exact"]}]}]
    here.write("ledger/evals/evals.json", {"skill_name": "ledger", "evals": evals})
    exact, calm = here.json("prompt", "coverage", "ledger")["instructions"]
    assert (exact["line"], exact["state"], calm["state"]) == (5, "guarded", "unguarded")


def test_a_skill_with_its_own_cases_is_never_measured_on_the_datasets(shop, server):
    shop.write("ledger/SKILL.md", "---\nname: ledger\ndescription: Keeps books.\n---\nBe exact.\n")
    evals = [{"id": "books", "prompt": "book it", "assertions": ["It is exact."]}]
    shop.write("ledger/evals/evals.json", {"skill_name": "ledger", "evals": evals})
    refusal = shop.run("skill", "runtime", "ledger", "--target", "shop", code=2).err
    assert shop.run("prompt", "coverage", "ledger", "--target", "shop", code=2).err == refusal
    assert shop.run("dataset", "draft", "ledger", "--target", "shop", "--with", "shop", code=2).err == refusal
    assert not server.calls


@pytest.mark.parametrize("last", ["Say blue to {{name}}.", "Say blue about {{input}}."])
def test_rules_with_a_placeholder_are_tried_and_count(shop, server, last):
    shop.write("system.md", f"Say red to {{{{name}}}}.\nSay green.\n{last}\n")
    shop.apply([one | {"vars": {"name": "Ann"}} for one in (case("one", "red"), case("two", "green"))])
    answer = shop.json(*COVERAGE, "--min", 1, code=1)
    assert states(answer) == {"Say red to {{name}}.": ["one"], "Say green.": ["two"], last: "unguarded"}
    assert answer["idle_cases"] == []
    assert all("one" in call.text or "two" in call.text for call in server.calls)


def test_a_case_that_often_passes_without_its_rule_still_guards_it(here):
    """Without its rule, `lucky` passes the first trial of every text, and `plain` one trial in three."""
    body = """
        if f"Say {input}" in str(messages):
            return "yes"
        return "yes" if trial % 3 == (1 if input == "lucky" else 2) else "no"
    """
    here.function("shop", body)
    here.write("system.md", "Say plain. Say clear. Say lucky. Say more.\n")
    here.apply([case(name, "yes") for name in ("plain", "clear", "lucky")])
    answer = here.json(*COVERAGE)
    assert list(states(answer).values()) == [["plain"], ["clear"], ["lucky"], "unguarded"]
    assert (answer["idle_cases"], sorted(answer["wavering_cases"])) == ([], ["clear", "lucky", "plain"])


@pytest.mark.parametrize("refusal", ["I'm sorry, but I can't help with that request.", "NONE", "Sorry, no."])
def test_a_refusal_is_no_opposite(shop, server, refusal):
    shop.model("writer", server)
    server.answer = lambda call: refusal if "opposite" in sent(call) else obedient(call)
    out = shop.run(*COVERAGE, "--with", "writer").out
    assert "- Say blue.  ← no opposite could be written\n" in out and "no case tests this" not in out


def test_the_answer_says_what_unguarded_means_and_nothing_of_suites(shop):
    ran = shop.run(*COVERAGE)
    assert "✗ means: No case got worse without it" in ran.out and "seen" not in ran.err


def test_a_forecast_is_not_called_a_limit_and_leaves_out_what_is_paid(shop):
    assert "an estimate, and only --max-calls is a limit" in shop.run(*COVERAGE, "--dry-run").out
    whole = shop.json(*COVERAGE, "--dry-run")["calls"]
    for _ in range(2):
        shop.run(*COVERAGE, "--max-calls", 9, code=5)
    assert shop.json(*COVERAGE, "--dry-run")["calls"] == whole - 18
    assert shop.json(*COVERAGE, "--dry-run", "--no-cache")["calls"] == whole


def test_the_api_measures_a_new_conversation_and_forecasts_its_turns(shop, server):
    def measure(**flags):
        return shop.api.commands.prompt.coverage("system.md", target="shop", **flags).data

    server.answer = lambda call: obedient(call) if len(call.body["messages"]) in (2, 8) else "go on"
    measure()
    shop.write("more.json", [case("talk", "blue") | {"turns": [{"user": "And?"}] * 3}])
    shop.run("dataset", "apply", "more.json", "--partial", "--why", "a conversation")
    forecast, found = measure(dry_run=True), measure()
    assert states(found) == FOUND | {"Say blue.": ["talk"]}
    assert forecast["calls"] == 4 * 13 and 0.75 < found["calls"] / forecast["calls"] < 1.25
