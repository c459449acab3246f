"""A case that its target could never be tested by is named before any call is paid for."""

import json

import pytest

from tests.agents.conftest import asking
from tests.model_server import Raw
from tests.support import needs_sandbox


def one_case(here, *checks, **more):
    here.apply([{"id": "a", "input": asking(("cancel", {"number": 7})), "checks": list(checks), **more}])


def endpoint(here, server, **settings):
    here.target("app", **{"kind": "http", "url": server.url, "reply": "text", **settings})
    server.answer = lambda call: Raw({"text": "done", "calls": [{"name": "cancel_order", "input": {}}]})


@pytest.mark.parametrize(
    ("check", "meant"),
    [
        ({"type": "not_called", "value": "cancle"}, "cancel"),
        ({"type": "not_called", "value": "cancel", "input": {"numbr": 7}}, "number"),
        ({"type": "process", "never": "find_order|Cancel:7"}, "cancel"),
        ({"type": "process", "count": "findorder", "max": 1}, "find_order"),
    ],
)
def test_a_misspelt_tool_or_argument_is_refused_before_the_first_call(shop, server, check, meant):
    turns = [{"user": "more", "checks": [check]}]
    shop.apply([{"id": name, "input": name, "turns": turns} for name in "abc"])
    said = shop.run("run", "--target", "agent", code=2).err
    assert (said.count(f"Did you mean {meant}?"), "cannot fail" in said, len(server.calls)) == (1, True, 0)
    assert not shop.json("runs", "ls")


def test_a_misspelt_tool_that_must_be_called_is_named_once(shop, server):
    shop.apply([{"id": name, "input": name, "checks": [{"type": "called", "value": "cancle"}]} for name in "abc"])
    said = shop.run("run", "--target", "agent", "--max-calls", 0, code=5).err
    assert (said.count("Did you mean cancel?"), "and 2 other cases" in said, len(server.calls)) == (1, True, 0)


def test_real_and_recorded_tools_are_known(shop):
    checks = {"type": "called", "value": "cancel", "input": {"number": 7}}, {"type": "not_called", "value": "refund"}
    one_case(shop, *checks, tool_results=[{"name": "refund", "result": "done"}])
    assert shop.run("run", "--target", "agent").err == ""


def test_a_result_recorded_under_a_misspelt_name_is_named(shop):
    one_case(shop, tool_results=[{"name": "find_ordr", "result": "shipped"}])
    assert "'find_order' will really be called" in shop.run("run", "--target", "agent").err


def test_a_model_is_known_by_the_tools_in_its_params(here, server):
    one_case(here, {"type": "not_called", "value": "cancel"})
    here.model("bare", server)
    here.model("given", server, params={"tools": [{"type": "function", "function": {"name": "cancel"}}]})
    assert "which bare is not given" in here.run("run", "--target", "bare", "--dry-run", code=2).err
    assert here.run("run", "--target", "given").err == ""


def test_an_application_is_known_by_the_calls_that_it_reports(here, server):
    one_case(here, {"type": "not_called", "value": "cancel_ordr"}, {"type": "not_called", "value": "find_order"})
    endpoint(here, server, tool_calls="calls")
    said = here.run("run", "--target", "app", "--trials", 2).err
    assert (said.count("but the target called 'cancel_order'"), "find_order" in said) == (1, False)


@pytest.mark.parametrize(
    ("target", "check", "remedy"),
    [
        ("unpriced", {"type": "max_cost", "value": 1}, "`prices"),
        ("app", {"type": "max_tokens", "value": 1}, "`usage`"),
        ("app", {"type": "not_called", "value": "cancel"}, "`tool_calls`"),
        ("program", {"type": "max_tokens", "value": 1}, 'output = "json"'),
        ("agent", {"type": "state", "source": "shp", "equals": 1}, "Did you mean shop?"),
    ],
)
def test_a_check_of_what_is_never_recorded_is_refused(shop, server, target, check, remedy):
    one_case(shop, check)
    shop.model("unpriced", server)
    endpoint(shop, server)
    shop.target("program", kind="command", command=["{python}", "-V"], tracing=False)
    assert remedy in shop.run("run", "--target", target, code=2).err
    assert not server.calls


def test_recorded_results_that_an_application_is_not_given_are_named(shop, server):
    one_case(shop, tool_results=[{"name": "cancel", "result": "done"}])
    endpoint(shop, server)
    assert "`tool_results` of a will not be used" in shop.run("run", "--target", "app", "--dry-run").err
    assert "tool_results" not in shop.run("run", "--target", "agent", "--dry-run").err


@pytest.mark.parametrize(("own", "is_named"), [({"turns": [{"user": "more"}]}, True), ({"user": "Ann"}, False)])
def test_turns_written_into_a_plain_cases_file_are_named(shop, own, is_named):
    one_case(shop)
    shop.write("dataset/cases/a.json", json.loads(shop.read("dataset/cases/a.json")) | own)
    assert ("will not be used" in shop.run("run", "--target", "agent", "--dry-run").err) == is_named


def test_a_dialogue_of_the_wrong_shape_is_named_with_the_right_one(here):
    right = {"id": "a", "input": "one", "turns": [{"user": "more"}]}
    wrong = {"id": "b", "input": "two", "turns": [{"usr": "more"}], "user": {"gaol": "Pay."}}
    file = here.write("cases.json", [right, wrong])
    said = [here.run("dataset", verb, file, "--why", "w", "--dry-run").err for verb in ("apply", "import")]
    suite = {"target": "m", "cases": [{"name": "b", "turns": ["more"], "user": ["Pay."]}, {"split": "test"}]}
    here.write("prompts/s/suite.json", suite)
    for text in (*said, here.run("prompt", "log", "s", code=None).err):
        assert '"turns: [{user: TEXT}]"?' in text and '"user: {goal: TEXT}"?' in text


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        (["--target", "app", "--user", "agent"], "belong together"),
        (["--target", "agent", "--user", "agent", "--judge", "app"], "instructions will not be sent"),
    ],
)
def test_an_endpoint_that_is_sent_only_the_latest_message_is_named(shop, server, flags, warning):
    one_case(shop, user={"goal": "Be refunded."}, rubric=["It helps."])
    endpoint(shop, server, body={"message": "{{input}}"})
    assert warning in shop.run("run", *flags, "--dry-run").err
    shop.edit("casewright.toml", "{{input}}", "{{messages}}")
    assert warning not in shop.run("run", *flags, "--dry-run").err


def test_an_argument_of_another_type_than_the_tools_is_named(shop):
    one_case(shop, {"type": "not_called", "value": "cancel", "input": {"number": "7"}})
    assert "takes a JSON integer" in shop.run("run", "--target", "agent").err


def test_an_application_that_never_reports_a_call_does_not_pass(here, server):
    one_case(here, {"type": "not_called", "value": "cancel_order"})
    endpoint(here, server, tool_calls="cals")
    totals = here.json("run", "--target", "app", "--trials", 2, code=5)
    assert (totals["passed"], totals["check_errors"]) == (0, 2)


@needs_sandbox
def test_a_sandbox_that_shows_the_answers_is_named(here):
    one_case(here, turns=[{"user": "more"}])
    here.program("bot", "print('hello')", sandbox={"read": ["."]})
    said = here.run("run", "--target", "bot", "--dry-run").err
    assert "may read the dataset" in said
