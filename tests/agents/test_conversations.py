import json
import threading

import pytest

from tests.agents.conftest import asking, obedient, trials_of
from tests.model_server import Raw, completion
from tests.support import picked, wait_for

FIND, CANCEL = ("find_order", {"number": 7}), ("cancel", {"number": 7})


def contains(text):
    return [{"type": "contains", "value": text}]


def test_each_turns_checks_see_the_answer_to_that_turn(shop, server):
    turns = [{"user": "two", "checks": contains("re: two") + contains("three")}, {"user": "three"}]
    shop.apply([{"id": "a", "input": "one", "turns": turns, "checks": contains("re: three")}])
    [trial] = trials_of(shop)
    assert [one["content"] for one in trial["messages"]] == ["one", "re: one", "two", "re: two", "three", "re: three"]
    assert [picked(line, "id", "text", "grade") for line in trial["lines"]] == [
        ["c1", "contains re: three", "pass"],
        ["c2", "turn 1: contains re: two", "pass"],
        ["c3", "turn 1: contains three", "fail"],
    ]
    assert "contains" not in json.dumps([call.body for call in server.calls])
    shop.run("dataset", "update", "a", "--check-drop", "c3", "--why", "wrong")
    assert picked(shop.json("runs", "regrade", "r"), "passed", "calls") == [1, 0]


def test_a_turn_that_was_never_reached_fails_its_checks(shop, server):
    shop.apply([{"id": "a", "input": "one", "turns": [{"user": "two", "checks": contains("x")}]}])
    server.answer = lambda call: completion("x", refusal="No.")
    assert trials_of(shop)[0]["faults"] == ["c1 turn 1: contains x: it ended before this turn"]


@pytest.fixture
def played(shop, server):
    """The user has the order cancelled, and stops when it hears of that."""
    part = {"goal": "Get a refund.", "persona": "Brief.", "max_turns": 3}
    shop.apply([{"id": "a", "input": asking(FIND), "user": part, "rubric": ["SECRET"], "checks": contains("was open")}])
    shop.model("person", server, retries=0, prices={"input": 100, "output": 0})

    def answer(call):
        if call.body["model"] == "agent":
            return obedient(call)
        return "###STOP###" if "was" in call.text else asking(CANCEL)

    server.answer = answer
    return shop


def to_user(server):
    return [call.body for call in server.calls if call.body["model"] == "person"]


def test_a_simulated_user_talks_until_it_is_done_and_is_paid_for_apart(played, server):
    [trial] = trials_of(played, "--user", "person", "--prompt", played.write("p.md", "POLICY"))
    assert [one["role"] for one in trial["messages"]] == ["system", *["user", "assistant", "tool", "assistant"] * 2]
    assert picked(trial, "output", "cost") == ["was open", 0.08]
    summary = played.json("runs", "show", "r")
    assert picked(summary, "input_tokens", "user_tokens", "user_cost", "cost") == [40, 30, 0.002, 0.082]
    seen = to_user(server)[-1]
    assert [one["role"] for one in seen["messages"]] == ["system", "user", "assistant", "user", "assistant", "user"]
    assert "Get a refund." in seen["messages"][0]["content"] and "Brief." in seen["messages"][0]["content"]
    assert not [word for word in ("SECRET", "POLICY", "tool", "contains") if word in json.dumps(seen)]


def test_a_user_that_never_stops_speaks_at_most_so_often(played, server):
    server.answer = lambda call: "more"
    assert [one["role"] for one in trials_of(played, "--user", "person")[0]["messages"]].count("user") == 3


def test_a_simulated_user_needs_a_player(played):
    assert "--user" in played.run("run", "--target", "agent", code=2).err


@pytest.mark.parametrize("fault", [Raw({}, 500), completion(""), completion("I", "length")])
def test_the_users_failure_voids_the_trial_and_a_resume_keeps_the_steps(played, server, fault):
    working = server.answer
    server.answer = lambda call: fault if call.body["model"] == "person" else working(call)
    [trial] = trials_of(played, "--user", "person", "--no-cache", code=5)
    assert (trial["void"].startswith("the simulated user"), trial["cost"]) == (True, 0.04)
    server.answer = working
    assert picked(played.json("run", "--resume", "r", "--no-cache"), "calls", "void") == [4, 0]


def test_a_budget_counts_every_call_and_a_resume_restores_the_tools(shop, server):
    shop.apply([{"id": "a", "input": asking(CANCEL), "turns": [{"user": asking(FIND)}]}])
    assert shop.json("run", "--name", "r", "--no-cache", "--max-calls", 3, code=5)["calls"] == 3
    assert shop.json("run", "--resume", "r", "--no-cache")["calls"] == 1
    [trial] = shop.json("runs", "show", "r", "a")
    assert picked(trial, "output", "cost") == ['{"status": "cancelled"}', 0.08]
    assert trial["state"] == {"shop": {"orders": {"7": "cancelled"}}}


def test_after_a_kill_in_mid_conversation_no_finished_step_is_paid_for_twice(shop, server):
    shop.apply([{"id": "a", "input": asking(CANCEL), "turns": [{"user": "hold"}, {"user": asking(FIND)}]}])
    killed = threading.Event()
    server.answer = lambda call: (call.text != "hold" or killed.wait(30)) and obedient(call)
    with shop.spawn("run", "--name", "r", "--no-cache") as process:
        wait_for(lambda: len(server.calls) == 3)
        process.kill()
    killed.set()
    shop.run("run", "--resume", "r", "--no-cache")
    assert [call.text for call in server.calls[3:]] == ["hold", asking(FIND), '{"status": "cancelled"}']


def test_a_dialogue_is_part_of_the_question_and_raises_the_formats(shop):
    shop.apply([{"id": "a", "input": "q"}])
    plain = shop.dataset.case("a").fingerprint
    assert json.loads(shop.read("dataset/manifest.json"))["version"] == 1
    assert shop.apply([{"id": "a", "input": "q", "turns": [{"user": "more"}]}]).lists["restarted"] == ["a"]
    assert shop.json("dataset", "show", "a")[0]["turns"] == [{"user": "more"}]
    shop.run("run", "--name", "r")
    assert [json.loads(shop.read(name))["version"] for name in ("dataset/manifest.json", "runs/r/run.json")] == [2, 3]
    shop.run("dataset", "export", "-o", "out.json")
    again = shop.run("dataset", "apply", "out.json", "--why", "again")
    assert ("No case changed" in again.out, again.err) == (True, "")
    shop.apply([{"id": "a", "input": "q"}])
    assert shop.dataset.case("a").fingerprint == plain
    shop.run("doctor")


def test_keys_of_the_same_names_that_are_not_ours_are_named_and_left_out(here):
    file = here.write("p.json", [{"id": "a", "input": "q", "user": "account 12", "turns": 3}])
    said = here.run("dataset", "apply", file, "--why", "w").err
    assert 'left out "user"' in said and 'left out "turns"' in said
    here.write("p.json", [{"id": "a", "input": "q", "user": {"gaol": "x", "persona": "y"}}])
    assert 'Did you mean "goal"?' in here.run("dataset", "apply", file, "--why", "w", code=3).err


def test_records_are_imported_with_their_dialogue(here):
    row = {"id": "a", "input": "q", "turns": [{"user": "more"}]}
    assert "left out" not in here.run("dataset", "import", here.write("c.json", [row]), "--why", "w").err
    assert here.json("dataset", "show", "a")[0]["turns"] == row["turns"]


def test_a_trial_begins_again_if_its_tools_do_not_repeat_what_they_said(shop, server):
    shop.edit("shop.py", '{7: "open"}', "{7: __import__('uuid').uuid4().hex}")
    shop.apply([{"id": "a", "input": asking(FIND), "turns": [{"user": asking(FIND)}]}])
    shop.run("run", "--name", "r", "--no-cache", "--max-calls", 2, code=5)
    shop.edit("casewright.toml", "retries = 0", "retries = 0\nrepeat_calls = true")
    assert "begin again" in shop.run("run", "--resume", "r").err
    [trial] = shop.json("runs", "show", "r", "a")
    results = [json.loads(one["content"])["status"] for one in trial["messages"] if one["role"] == "tool"]
    assert results == [trial["state"]["shop"]["orders"]["7"]] * 2


def test_a_turns_check_reads_the_state_as_that_turn_left_it(shop):
    checks = [{"type": "state", "path": "orders.7", "equals": word} for word in ("open", "cancelled")]
    turns = [{"user": asking(call), "checks": checks} for call in (FIND, CANCEL)]
    shop.apply([{"id": "a", "input": "hello", "turns": turns}])
    [trial] = trials_of(shop)
    assert [line["grade"] for line in trial["lines"]] == ["pass", "fail", "fail", "pass"]


def test_a_number_in_quotes_is_no_way_around_a_forbidden_call(shop):
    check = {"type": "not_called", "value": "cancel", "input": {"number": 7}}
    shop.apply([{"id": "a", "input": asking(("cancel", {"number": "7"})), "checks": [check]}])
    assert trials_of(shop)[0]["outcome"] == "failed"


DOCUMENTS = [{"id": "doc-1", "text": 'within "30" days'}, {"id": "doc-2", "text": "other"}]


@pytest.mark.parametrize("result", [DOCUMENTS, {"hits": DOCUMENTS}, "\n".join(map(json.dumps, DOCUMENTS))])
def test_the_items_of_a_tools_result_are_ranked_as_passages(shop, result):
    checks = [{"type": "retrieved", "values": [words], "top": 1} for words in ("doc-1", '"30" days', "doc-2")]
    recorded = [{"name": "search", "result": result}]
    shop.apply([{"id": "a", "input": asking(("search", {})), "checks": checks, "tool_results": recorded}])
    assert [line["grade"] for line in trials_of(shop)[0]["lines"]] == ["pass", "pass", "fail"]
