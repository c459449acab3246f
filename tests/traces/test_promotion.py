"""What promotion shows, masks and adds."""

import pytest

from casewright.operations.context import Context
from casewright.operations.traces.cases import promote
from tests.traces.test_review import call, result, said

POLICY = "You are the assistant of a shop, and follow this policy to the letter. " * 20
RECORD = "x " * 500 + "belongs to ann@example.com"


@pytest.fixture
def shop(here):
    def trace(name, request):
        steps = [call("a", "find", {"number": 7}), result("a", RECORD), said("assistant", "Sorry.")]
        return {"id": name, "messages": [said("system", POLICY), said("user", request), *steps]}

    here.write("prod.json", [trace("a", "Where are my boots?"), trace("b", "Cancel the hat.")])
    here.run("traces", "import", "prod.json", "--case", "id", "--no-mask")
    return here


def test_several_traces_become_one_revision_or_none(shop):
    shop.run("traces", "promote", "prod", "a", "gone", code=2)
    assert "--id is for one trace" in shop.run("traces", "promote", "prod", "a", "b", "--id", "x", code=2).err
    assert not shop.dataset.exists
    answer = shop.json("traces", "promote", "prod", "a", "b", "a")
    assert (answer["revision"], [one["case"] for one in answer["cases"]]) == (1, ["prod-a", "prod-b"])
    assert shop.dataset.ids() == ["prod-a", "prod-b"]


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_the_whole_case_is_shown_as_it_is_stored_and_masked_though_the_import_was_not(shop, flags):
    out = shop.run("traces", "promote", "prod", "a", *flags).out
    assert POLICY.strip() in out and RECORD.replace("ann@example.com", "[email-") in out
    assert "Masked now: email 1." in out and shop.dataset.exists == (not flags)
    if not flags:
        assert shop.dataset.case("prod-a").tool_results[0].result in out


def test_masking_leaves_a_tools_schema_whole(here):
    schema = {"type": "object", "properties": {"password": {"type": "string"}, "address": {"type": "string"}}}
    steps = [said("user", "Sign me in."), call("a", "sign_in", {}), result("a", "done"), said("assistant", "Done.")]
    tools = [{"type": "function", "function": {"name": "sign_in", "parameters": schema}}]
    here.write("prod.json", [{"id": "a", "messages": steps, "tools": tools}])
    here.run("traces", "import", "prod.json", "--case", "id")
    here.run("traces", "promote", "prod", "a")
    [recorded] = here.dataset.case("prod-a").tool_results
    assert (recorded.name, recorded.parameters) == ("sign_in", schema)


def test_no_mask_keeps_the_details(shop):
    shop.run("traces", "promote", "prod", "a", "--no-mask")
    assert shop.dataset.case("prod-a").tool_results[0].result == RECORD


def test_nothing_is_written_when_the_user_declines_what_was_shown(shop):
    shown, context = [], Context(shop.root)
    context.show = shown.extend
    context.confirm = lambda question, default: "  user: Where are my boots?" not in shown
    answer = promote(context, "prod", "a")
    assert (answer.status, shop.dataset.exists) == (1, False)
    assert promote(context, "prod", "a", yes=True).status == 0 and shop.dataset.ids() == ["prod-a"]


def test_a_promoted_case_is_listed_by_what_the_user_asked(shop):
    shop.run("traces", "promote", "prod", "a", "b")
    shop.run("dataset", "update", "prod-a", "prod-b", "--check-add", "contains=yes", "--why", "w")
    shop.function("bot", "return 'no'")
    shop.run("run", "--name", "r", code=None)
    for words in (["dataset", "ls"], ["runs", "show", "r", "--trials"], ["runs", "report", "r", "--format", "md"]):
        out = shop.run(*words).out
        assert "Where are my boots?" in out and "You are the assistant" not in out
    assert shop.json("dataset", "health", "near-duplicates")["ids"] == []


def test_a_promoted_case_carries_its_modes_names_and_detectors(shop):
    check = {"type": "contains", "value": "boots"}
    modes = {"curt": {"line": "Offers help"}, "off topic": {"check": check}}
    shop.write("failure-modes.json", {"version": 1, "modes": modes})
    shop.run("traces", "note", "prod", "a", "--mode", "curt", "--mode", "off topic", "--mode", "slow")
    shop.run("traces", "promote", "prod", "a", "b")
    [case] = shop.json("dataset", "ls", "--tag", "mode:curt")
    assert case["tags"] == ["from-trace", "mode:curt", "mode:off topic", "mode:slow"]
    assert ([line["text"] for line in case["rubric"]], case["checks"]) == (["Offers help"], [check])
