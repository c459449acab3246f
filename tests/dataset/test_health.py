from tests.tui.driving import piloted, workbench


def findings(here):
    return {one["finding"]: one["ids"] or list(one["details"]) for one in here.json("dataset", "status")["health"]}


def curated(here):
    judged = {"rubric": ["is kind"], "class": "big", "tags": ["common"]}
    here.apply(
        [
            judged | {"id": "a", "input": "Where is my parcel today?"},
            judged | {"id": "b", "input": "where is my parcell today", "tags": ["comon"]},
            judged | {"id": "c", "input": "Refund?", "expected": "yes"},
            judged | {"id": "d", "input": "Refund?", "expected": "no"},
            judged | {"id": "e", "input": "Translate it", "vars": {"to": "fr"}},
            judged | {"id": "f", "input": "Translate it", "vars": {"to": "de"}},
            {"id": "g", "input": "Hello", "class": "small"},
        ]
    )


def test_what_the_cases_show(here):
    curated(here)
    here.run("dataset", "import", here.write("s.md", "# One\nQuery: Hi there\nRubric:\n- x\n"), "--why", "x")
    here.write("s.md", here.read("s.md") + "\n# Two\nQuery: Bye\n")
    assert findings(here) == {
        "conflicts": ["c", "d"],
        "nothing-to-judge": ["g"],
        "near-duplicates": ["a", "b"],
        "thin-classes": ["g"],
        "lone-tags": ["b"],
        "uncovered": ["s.md"],
    }
    here.write("found.json", here.json("dataset", "health", "conflicts"))
    assert [one["id"] for one in here.json("dataset", "ls", "--ids-from", "found.json")] == ["c", "d"]
    here.run("dataset", "update", "b", "--set", "input=Something else", "--why", "x")
    assert "near-duplicates" not in findings(here)


def test_a_long_finding_says_how_many_it_leaves_out(here):
    here.apply([{"id": f"c{number}", "input": f"Question {number}"} for number in range(14)])
    assert "and 2 more; `casewright dataset health nothing-to-judge`" in here.run("dataset", "health").out
    assert "2 more" not in here.run("dataset", "health", "nothing-to-judge").out


def test_what_the_runs_show_of_the_present_questions(here, server):
    here.apply([{"id": key, "input": key, "expected": "yes", "checks": [{"type": "equals"}]} for key in "abc"])
    here.model("m", server, cache=False)
    for passing in ("ab", "a"):
        server.answer = lambda call, passing=passing: "yes" if call.text in passing else "no"
        here.run("run")
    assert findings(here) == {"always-passes": ["a"], "flaky": ["b"], "always-fails": ["c"]}
    here.run("dataset", "update", "c", "--set", "expected=no", "--why", "x")
    assert "always-fails" not in findings(here)


@piloted
async def test_a_finding_opens_its_cases_and_follows_their_mending(here):
    curated(here)
    async with workbench(here) as user:
        await user.sees("5 findings")
        await user.type("hnear")
        await user.press("enter")
        assert ([one.id for one in user.pane.list.rows], "● like b" in user.screen) == (["a", "b"], True)
        await user.press("x")
        await user.sees("of 6")


def test_every_finding_can_be_asked_for_and_may_be_empty(here):
    curated(here)
    for name, ids in ({"flaky": []} | findings(here)).items():
        assert here.json("dataset", "health", name)["ids"] == ids
    assert "Did you mean flaky?" in here.run("dataset", "health", "flakey", code=2).err
