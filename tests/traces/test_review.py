import json
import re

import pytest

from casewright import Project
from tests.model_server import completion
from tests.tui.driving import piloted, workbench


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def call(key, name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return said("assistant", "", tool_calls=[{"id": key, "type": "function", "function": function}])


def result(key, text):
    return said("tool", text, tool_call_id=key)


ORDER = [
    said("user", "Where is order 7?"),
    call("a", "find_order", {"number": 7}),
    result("a", "packed"),
    said("assistant", "It is packed."),
    said("user", "Cancel it."),
    call("b", "find_order", {"number": 7}),
    result("b", "shipped"),
    call("c", "cancel", {"number": 7}),
    said("assistant", "Cancelled."),
    said("user", "Thanks."),
    said("assistant", "Goodbye."),
]


def chat(name, request, answer="Fine."):
    return {"id": name, "messages": [said("user", request), said("assistant", answer)], "score": 1}


def batch(here, rows):
    here.write("log.jsonl", "\n".join(map(json.dumps, rows)))
    here.run("traces", "import", "log.jsonl", "--name", "prod", "--case", "id", "--score", "score")


@pytest.fixture
def shop(here):
    rows = [chat(f"t{n}", f"Refund my boots {n}", "Promised." if n % 4 == 0 else "No.") for n in range(40)]
    batch(here, [{"id": "order", "messages": ORDER, "score": 0, "plan": "pro"}, *rows])
    return here


def names(here, verb, *words):
    return [one["trace"] for one in here.json("traces", verb, "prod", *words)]


@pytest.mark.parametrize("verb", ["ls", "sample"])
def test_a_listing_takes_n(shop, verb):
    assert len(names(shop, verb, "-n", 3)) == 3


@pytest.mark.parametrize(
    "words", ["--text goodbye", "--tool cancel", "--max-score 0", "--min-steps 3", "--meta plan=pro"]
)
def test_each_filter_finds_the_one_trace(shop, words):
    assert names(shop, "ls", *words.split()) == ["order"]


def test_pages_follow_one_another_and_a_missing_figure_matches_no_bound(shop):
    assert names(shop, "ls", "--limit", 2, "--skip", 1) == names(shop, "ls")[1:3]
    assert names(shop, "ls", "--max-cost", 5) == names(shop, "ls", "--error") == []
    assert "has no trace 'x'" in shop.run("traces", "show", "prod", "x", code=2).err
    assert "no batch" in shop.run("traces", "ls", "prd", code=2).err


def test_a_sample_is_seeded_spreads_over_kinds_and_takes_the_unusual(here):
    rows = [chat(f"t{n}", "Refund my boots") for n in range(200)]
    batch(here, [*rows, chat("rare", "Change the password"), chat("long", "Refund my boots", "Well. " * 500)])
    drawn = names(here, "sample", "--size", 10)
    assert {"rare", "long"} < set(drawn) and len(set(drawn)) == 10
    assert drawn == names(here, "sample", "--size", 10) != names(here, "sample", "--size", 10, "--seed", 1)


def test_modes_have_counts_and_intervals_and_saturate(shop):
    commands = Project(shop.root).commands
    commands.traces.note("prod", "order", message="Invented it", step=9, mode=["invents"])
    for number in range(20):
        assert not shop.json("traces", "modes", "prod")["saturated"]
        commands.traces.note("prod", f"t{number}", verdict="pass")
    shop.run("traces", "group", "prod", "made up", "--merge", "invents")
    found = shop.json("traces", "modes", "prod")
    [mode] = found["modes"]
    assert (found["saturated"], found["read"], mode["mode"], mode["count"]) == (True, 21, "made up", 1)
    assert mode["interval"] == pytest.approx([0.0085, 0.2267], abs=1e-4)
    assert shop.json("traces", "show", "prod", "order")["step"] == 9
    shop.run("traces", "note", "prod", "t19", "--verdict", "fail")
    assert not shop.json("traces", "modes", "prod")["saturated"]
    assert "has no step 12" in shop.run("traces", "note", "prod", "order", "--step", 12, code=2).err


def test_a_proposal_counts_only_once_it_is_accepted(shop, server):
    shop.model("m", server)
    for name in ("t0", "t4"):
        shop.run("traces", "note", "prod", name, "-m", "Promised a refund")
    server.answer = lambda _: "I cannot."
    assert "holds no grouping" in shop.run("traces", "propose", "prod", code=5).err
    server.answer = lambda _: '```json\n{"modes": [{"name": "promises", "line": "No promise.", "notes": [1, 2, 9]}]}```'
    assert "model-labelled" in shop.run("traces", "propose", "prod").out
    assert shop.json("traces", "modes", "prod")["modes"] == []
    shop.run("traces", "accept", "prod")
    shop.run("traces", "group", "prod", "promises", "t8")
    [mode] = shop.json("traces", "modes", "prod")["modes"]
    assert (mode["count"], mode["model_labelled"], mode["line"]) == (3, 2, "No promise.")


def test_a_judges_count_resumes_and_is_corrected_by_random_grades(shop, server):
    shop.model("m", server)
    server.answer = lambda call: f"r1: {'fail' if re.search('Promised|Cancelled', call.text) else 'pass'} - so"
    for trace in shop.json("traces", "ls", "prod", "--random"):
        promises = trace["trace"] in [f"t{n}" for n in range(0, 40, 4)]
        shop.run(
            "traces", "note", "prod", trace["trace"], *(["--mode", "{{x}}"] if promises else ["--verdict", "pass"])
        )
    count = ["traces", "count", "prod", "{{x}}", "--judge", "m"]
    assert shop.json(*count, "--max-calls", 5, code=5)["judged"] == 5
    found = shop.json(*count)
    assert (found["count"], found["judged"], len(server.calls)) == (11, 41, 41)
    assert found["corrected"]["rate"] == pytest.approx(10 / 41)
    shop.run("traces", "note", "prod", names(shop, "ls", "--random")[3], "--clear")
    assert shop.json(*count)["corrected"]["graded"] == 3


def test_a_promoted_case_replays_what_was_recorded_and_invents_nothing(shop, server):
    shop.run("traces", "note", "prod", "order", "-m", "Claims to have cancelled", "--step", 9)
    promoted = shop.json("traces", "promote", "prod", "order")
    assert promoted["unrecorded"] == [{"name": "cancel", "input": {"number": 7}}]
    case = shop.dataset.case(promoted["case"])
    assert [one["content"] for one in case.input] == ["Where is order 7?", "It is packed.", "Cancel it."]
    assert [line.text for line in case.rubric] == ["Avoids this failure: Claims to have cancelled"]
    assert "traces show prod order" in case.notes
    calls = [one for step in (ORDER[5], ORDER[7]) for one in step["tool_calls"]]
    server.answer = lambda call: "Done." if len(server.calls) > 1 else completion("", tool_calls=calls)
    shop.model("m", server)
    shop.run("run", code=None)
    results = [one["content"] for one in server.calls[-1].body["messages"] if one["role"] == "tool"]
    assert results[0] == "shipped" and "No result was recorded" in results[1]
    assert "--id" in shop.run("traces", "promote", "prod", "order", code=2).err


def test_a_scripted_case_has_the_users_turns_and_every_result_in_order(shop):
    shop.run("traces", "promote", "prod", "order", "--scripted", "--step", 6, "--id", "again")
    case = shop.dataset.case("again")
    assert (case.input, [turn.user for turn in case.dialogue.turns]) == ("Where is order 7?", ["Cancel it."])
    assert [one.result for one in case.dialogue.tool_results] == ["packed", "shipped"]


def test_coverage_names_the_traffic_without_cases(here):
    batch(
        here,
        [
            chat(f"{word}{n}", text)
            for word, text in [("r", "Refund my boots"), ("p", "Reset the password")]
            for n in range(5)
        ],
    )
    assert len(here.json("traces", "coverage", "prod")["gaps"]) == 2
    here.run("traces", "promote", "prod", "r0")
    [gap] = here.json("traces", "coverage", "prod")["gaps"]
    assert sorted(gap["traces"]) == [f"p{n}" for n in range(5)] and "password" in gap["words"]


@piloted
async def test_six_keys_and_a_note_lead_from_a_batch_to_a_run(shop, server):
    shop.model("m", server)
    async with workbench(shop) as user:
        await user.press("9", "c")
        await user.type("Rude")
        await user.press("enter", "n", "r")
        await user.sees("this would make")
        await user.press("enter")
    assert shop.dataset.case("prod-order").rubric[0].text == "Avoids this failure: Rude"
    assert server.calls[0].text == "Where is order 7?"


@piloted
async def test_traces_are_graded_grouped_and_filtered_in_the_pane(shop):
    async with workbench(shop, "traces") as user:
        await user.press("J", "c", "tab")
        await user.type("rude")
        await user.press("enter", "j")
        user.hammer("p", "f", "p")
        await user.settle()
        await user.press("u", "M", "L")
        await user.sees("Avoids this failure: rude")
        await user.press("enter")
        await user.sees("1 of 1")
        await user.press("escape", "escape", "/")
        await user.type("verdict:fail")
        await user.sees("1 of 2")
        await user.press("escape", "H")
        await user.sees("A typical request")
    graded = [(one["verdict"], one["step"]) for one in shop.json("traces", "ls", "prod", "--limit", 4)]
    assert graded == [("fail", 4), ("pass", None), ("fail", None), (None, None)]


@piloted
async def test_the_pane_is_hidden_without_traces_and_reads_a_page_at_a_time(here):
    async with workbench(here, size=(120, 30)) as user:
        assert "Traces" not in user.screen
        batch(here, [chat(f"t{n}", "Hello") for n in range(130)])
        await user.sees("9 Traces")
        await user.press("9")
        await user.sees("1 of 100+")
        await user.press("G")
        await user.sees("100 of 130")


@piloted
async def test_a_proposal_is_rejected_accepted_reworded_and_counted_in_the_pane(shop, server):
    def found(part):
        return [(one["mode"], one["line"]) for one in shop.json("traces", "modes", "prod")[part]]

    shop.model("m", server)
    shop.run("traces", "note", "prod", "t0", "-m", "Promised a refund")
    groups = [{"name": name, "line": "No.", "notes": [1]} for name in ("vague", "promises")]
    server.answer = lambda call: "r1: fail - so" if "Rubric" in call.text else json.dumps({"modes": groups})
    async with workbench(shop, "traces") as user:
        await user.press("I")
        await user.sees("would make 1 call.")
        await user.press("enter")
        await user.sees("? promises")
        await user.press("L")
        assert "only proposed" in user.told
        await user.press("x", "a", "u")
        await user.sees("? promises")
        assert (found("proposed"), found("modes")) == ([("promises", "No.")], [])
        await user.press("a", "e")
        await user.type("Never.")
        await user.press("enter", "R", "tab", "5")
        await user.sees("would make 5 calls.")
        await user.press("enter")
        await user.sees("in 5 of 5 traces")
    assert (found("proposed"), found("modes")) == ([], [("promises", "Never.")])


@piloted
async def test_the_pane_imports_switches_batches_and_lists_a_sample_or_the_random_order(shop):
    shop.write("more.json", [{"log": [said("user", f"Hi {n}"), said("assistant", "Hello.")]} for n in range(120)])
    async with workbench(shop, "traces") as user:
        await user.press("i")
        await user.type("more.json")
        await user.press("ctrl+s")
        await user.sees("Added 120 traces")
        await user.press("escape", "d", "enter")
        await user.sees("1 of 100 ")
        assert [one.name for one in user.pane.list.rows] == [
            one["trace"] for one in shop.json("traces", "sample", "more")
        ]
        await user.press("O")
        await user.type("prod")
        await user.press("enter", "Q")
        await user.sees("prod · random order")
        assert [one.name for one in user.pane.list.rows] == names(shop, "ls", "--random")


def test_promoting_names_the_tools_that_the_case_cannot_offer(here):
    tools = [{"type": "function", "function": {"name": name}} for name in ("find_order", "refund")]
    here.write("offered.jsonl", json.dumps({"id": "a", "messages": ORDER[:4], "tools": tools}))
    here.run("traces", "import", "offered.jsonl")
    assert "no recorded result: refund." in here.run("traces", "promote", "offered", "a").err


@piloted
async def test_a_row_shows_the_recorded_score_until_it_has_a_note(here):
    async def row():
        async with workbench(here, "traces") as user:
            return user.screen.splitlines()[3].strip("│ ")

    here.write("scored.jsonl", json.dumps(chat("a", "Hello.") | {"score": 0.25}))
    here.run("traces", "import", "scored.jsonl")
    assert "score 0.25" in await row()
    here.run("traces", "note", "scored", "a", "-m", "Curt")
    assert (await row()).endswith("Curt")


def test_a_mode_keeps_its_first_spelling(shop):
    for trace, mode in (("t0", "Wrong flight"), ("t1", "wrong flight")):
        shop.run("traces", "note", "prod", trace, "--mode", mode)
    modes = shop.json("traces", "modes", "prod")["modes"]
    assert [(one["mode"], one["count"]) for one in modes] == [("Wrong flight", 2)]


def test_a_count_says_that_its_budget_stopped_it(shop, server):
    shop.model("m", server)
    server.answer = lambda call: "garbage"
    shop.run("traces", "note", "prod", "t0", "--mode", "x")
    assert "at its limit" in shop.run("traces", "count", "prod", "x", "--judge", "m", "--max-calls", 1, code=5).err
