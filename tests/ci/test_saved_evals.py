"""From a run to a named eval, and what a build makes of one."""

import tomllib

import pytest

from tests.tui.driving import aside, piloted, workbench


def evals(here):
    return tomllib.loads(here.read("casewright.toml")).get("evals", {})


def case_ids(here, run):
    return sorted(one["id"] for one in here.rows(f"runs/{run}/cases.jsonl"))


def test_a_saved_run_is_repeated_and_checked(ten, server):
    ten.write("system.md", "Be right.")
    flags = ["--prompt", "system.md", "--exclude", "c9", "--param", "seed=3", "--param", "stop=null", "--trials", 2]
    ten.run("run", *flags, "--name", "first")
    ten.run("runs", "save", "first", "support", "--dry-run")
    assert evals(ten) == {}
    assert ten.run("runs", "save", "first", "support", "--required", "c1").err == ""
    assert evals(ten)["support"] == {
        "target": "m",
        "prompt": "system.md",
        "param": {"seed": 3, "stop": "null"},
        "trials": 2,
        "exclude": ["c9"],
        "required": ["c1"],
    }
    ten.run("run", "support", "--name", "again")
    assert ten.yaml("runs/again/run.json")["arm"] == ten.yaml("runs/first/run.json")["arm"]
    ten.run("ci", "--accept")
    assert ten.json("ci")["outcome"] == "passed"


@pytest.mark.parametrize("drawing", [["-n", 4], ["-n", 4, "--by", "class"], ["-n", 3, "--seed", 7, "--class", "b"]])
def test_the_same_cases_are_drawn(here, server, drawing):
    checks = [{"type": "contains", "value": "q"}]
    here.apply([{"id": f"c{n}", "input": f"q{n}", "class": "ab"[n > 2], "checks": checks} for n in range(16)])
    here.model("m", server)
    here.run("run", *drawing, "--name", "first")
    assert here.run("runs", "save", "first", "some").err == ""
    here.run("run", "some", "--name", "again")
    assert case_ids(here, "again") == case_ids(here, "first")


def test_a_grid_is_saved_with_its_arms(ten, server):
    ten.model("n", server)
    for name in "ab":
        ten.write(f"{name}.md", f"Be {name}.")
    axes = ["--targets", "m,n", "--prompts", "a.md,b.md", "--skip", "n:b.md", "--vary", "temperature=0,0.5"]
    ten.run("run", *axes, "--id", "c1", "--name", "grid")
    assert ten.json("runs", "save", "grid", "all")["flags"] == {
        "targets": ["m", "n"],
        "prompts": ["a.md", "b.md"],
        "skip": ["n:b.md"],
        "vary": {"temperature": [0, 0.5]},
        "id": ["c1"],
    }
    assert len(ten.json("run", "all")["arms"]) == 6


def test_what_could_not_be_repeated_is_not_saved(ten):
    ten.write("system.md", "Be right.")
    ten.run("run", "--prompt", "system.md", "--name", "first")
    ten.run("runs", "import", ten.write("made.jsonl", '{"id": "c1", "output": "q1"}\n'), "--name", "made")
    ten.run("runs", "save", "first", "taken")
    before = ten.read("casewright.toml")
    assert "already is an eval" in ten.run("runs", "save", "first", "taken", code=2).err
    assert "did not send" in ten.run("runs", "save", "made", "new", code=2).err
    assert "none of its cases" in ten.run("runs", "save", "first", "new", "--required", "zz", code=2).err
    assert "nobody" in ten.run("runs", "save", "first", "new", "--judge", "nobody", code=2).err
    (ten.root / "system.md").unlink()
    assert "system.md" in ten.run("runs", "save", "first", "new", code=2).err
    assert ten.read("casewright.toml") == before


def test_ci_says_how_to_get_an_eval(ten):
    assert "casewright runs save RUN NAME" in ten.run("ci", code=2).err


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"rubric": ["Is kind."], "checks": [{"type": "contains", "value": "q"}]}, "has no judge"),
        ({}, "has no check and no rubric line"),
    ],
)
def test_an_eval_that_cannot_be_graded_is_refused_before_any_call(ten, server, fields, cause):
    ten.apply([{"id": "odd", "input": "q", **fields}], partial=True)
    ten.run("run", "--id", "c1", "--name", "fine")
    ten.run("runs", "save", "fine", "fine")
    ten.run("run", "--name", "all")
    assert cause in ten.run("runs", "save", "all", "support").err
    paid = len(server.calls)
    for flags in ([], ["--accept"], ["--dry-run"]):
        said = ten.run("ci", *flags, code=2).err
        assert f"support {cause}" in said and "odd" in said
    assert len(server.calls) == paid


def test_a_report_shows_what_the_user_asked(here, server):
    said = [{"role": "system", "content": "You are a shop's agent. " * 200}, {"role": "user", "content": "Refund?"}]
    here.apply([{"id": "chat", "input": said, "checks": [{"type": "contains", "value": "yes"}]}])
    here.model("m", server)
    server.answer = lambda call: "yes"
    here.run("run", "--name", "first")
    here.run("runs", "save", "first", "support")
    here.run("ci", "--accept")
    server.answer = lambda call: "no"
    run = here.json("ci", code=1)["evals"][0]["run"]
    here.run("runs", "report", run, "-o", "run.xml")
    for text in map(here.read, ("ci-report/report.md", "ci-report/junit.xml", "run.xml")):
        assert "Refund?" in text and "agent" not in text


def test_a_new_table_leaves_the_next_its_blank_line_and_comment(ten, server):
    later = '\n# Ours.\n[evals.old]\nid = ["c1"]\n\n# The usual.\n[defaults]\ntarget = "m"\n'
    ten.write("casewright.toml", ten.read("casewright.toml").rstrip() + "\n" + later)
    ten.run("targets", "add", "other", "--model", "x", "--base-url", server.url)
    ten.run("run", "--name", "first", "--param", "seed=1")
    ten.run("runs", "save", "first", "new")
    text = ten.read("casewright.toml")
    for start in ("[targets.other]", "# Ours.\n[evals.old]", "[evals.new]", "# The usual.\n[defaults]"):
        assert f"\n\n{start}" in text
    assert "\n\n\n" not in text


@piloted
async def test_a_new_run_starts_from_the_last_and_is_saved_from_the_pane(ten, server):
    ten.model("grader", server)
    ten.write("system.md", "Be right.")
    aside(ten.run, "run", "--target", "m", "--prompt", "system.md", "--judge", "grader", "--name", "first")
    async with workbench(ten, "runs") as user:
        await user.press("n")
        await user.sees("10 calls")
        await user.press("enter")
        await user.sees("1 of 2")
        newest = ten.yaml(next((ten.root / "runs").glob("m-*")) / "run.json")
        assert (newest["arm"]["prompt_file"], newest["judge"]["target"]) == ("system.md", "grader")
        await user.press("ctrl+s")
        await user.type("support")
        await user.sees("[evals.support]")
        await user.press("enter")
        await user.sees("casewright ci support --accept")
    assert evals(ten) == {"support": {"target": "m", "prompt": "system.md", "judge": "grader"}}


def test_a_file_of_ids_is_saved_by_its_path_in_the_project(ten):
    ten.write("lists/some.json", '["c1", "c2"]')
    ten.run("run", "--ids-from", "lists/some.json", "--name", "first")
    assert ten.run("runs", "save", "first", "some").err == ""
    assert evals(ten)["some"]["ids_from"] == "lists/some.json"
