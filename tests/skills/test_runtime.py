import pytest

from tests.support import needs_sandbox, picked

AGENT = """
    path, calls = ".claude/skills/ledger/SKILL.md", []
    assert not os.path.exists("out.csv") and not os.path.exists(".claude/skills/ledger/evals")
    knows = os.path.exists(path) and "Be exact" in open(path).read()
    if knows and "quietly" not in request["input"]:
        calls = [{"name": "Skill", "input": {"skill": "ledger"}}, {"name": "Read"}, {"name": "Write"}]
    if knows:
        open("out.csv", "w").write(open("in.csv").read() + " booked")
    print(json.dumps({"output": "balance 7" if knows else "no idea", "tool_calls": calls}))
"""
CASE = {"fixtures": ["evals/in.csv"], "outputs": [{"path": "out.csv", "contains": ["re:rent.*booked"]}]}
RUN = "skill", "runtime", "skills/ledger"


@pytest.fixture
def evals(here, add_skill):
    add_skill()
    here.program("agent", AGENT, output="json")
    here.write("skills/ledger/evals/in.csv", "rent")

    def write(*cases):
        rows = [{"id": number, "prompt": "book the invoices", **case} for number, case in enumerate(cases, 1)]
        here.write("skills/ledger/evals/evals.json", {"skill_name": "ledger", "evals": rows})

    return write


def test_a_pass_counts_only_when_the_skill_loaded_and_a_later_run_is_gated(here, evals, add_skill):
    ordered = CASE | {"assertions": ["balance"], "process": [{"order": ["Read", "Write"]}]}
    evals(ordered, CASE, CASE | {"prompt": "book the invoices quietly"}, {"fixtures": ["evals/in.csv"]})
    found = here.json(*RUN, "--name", "a", code=4)
    assert picked(found, "decision", "passed_without_skill") == ["INCONCLUSIVE", 3]
    assert picked(found["with"], "passed", "failed", "ungraded") == [6, 3, 3]
    assert picked(found["with"]["rates"], "strict", "completion", "process") == pytest.approx([2 / 3, 1, 1])
    assert found["without"]["passed"] == 0
    assert [row["behaviour"] for row in found["readings"]] == [True, True, False, None]
    printed = here.run(*RUN, "--name", "a", code=4).out
    assert "at least 0.0% and at most 25.0%, with 3 trials open" in printed and " 0% (0%–56%)" in printed
    add_skill(body="Guess.")
    assert "not yet shown to be worse" in here.run(*RUN, "--against", "a-with", code=4).out


def test_enough_cases_show_a_gain_and_then_a_regression(here, evals, add_skill):
    evals(*[CASE] * 4)
    found = here.json(*RUN, "--name", "a", "--trials", 2)
    assert found["interval"] == here.json("runs", "compare", "a-without", "a-with")["interval"]
    assert (found["decision"], found["interval"][0] > 0) == ("KEEP", True)
    same = here.json(*RUN, "--against", "a-with", "--trials", 1)
    assert (same["no_worse"], same["regressed"], same["decision"] == "KEEP") == (True, False, False)
    add_skill(body="Guess.")
    assert "A regression from a-with" in here.run(*RUN, "--against", "a-with", "--trials", 1, code=1).out


def test_a_case_that_waits_for_a_grade_holds_up_the_verdict(here, evals):
    evals(CASE, CASE | {"assertions": ["States the new balance"]})
    assert here.json(*RUN, "--trials", 1, code=5)["decision"] is None


@pytest.mark.parametrize("key", ["assertions", "expectations"])
def test_prose_goes_to_the_judge_never_to_a_substring_match(here, evals, server, key):
    evals({"fixtures": ["evals/in.csv"], key: ["States the new balance"]})
    here.model("judge", server)
    server.answer = lambda call: f"r1: {'pass' if 'balance 7' in call.text else 'fail'} - read it"
    assert here.json(*RUN, "--target", "agent", "--trials", "1", code=5)["with"]["ungraded"] == 1
    found = here.json(*RUN, "--target", "agent", "--trials", "1", "--judge", "judge", code=4)
    assert (found["without"]["failed"], found["with"]["passed"]) == (1, 1)


@pytest.mark.parametrize(
    ("case", "said"),
    [
        ({"assertions": ["TODO: something"]}, "has a TODO"),
        ({"fixtures": ["../../agent.py"]}, "leaves its folder"),
        ({"outputs": ["/etc/hosts"]}, "leaves its folder"),
        ({"fixtures": ["gone.csv"]}, "is missing"),
        ({"assertions": ["re:("]}, "regular expression"),
        ({"process": [{"order": ["Read"]}]}, "order"),
        ({}, "no case with anything to check"),
    ],
)
def test_the_preflight_refuses_before_anything_runs(here, evals, case, said):
    evals(case)
    assert said in here.run(*RUN, code=2).err
    assert not (here.root / "runs").exists()


def test_a_line_marked_invalid_counts_in_no_rate(here, evals):
    evals({"fixtures": ["evals/in.csv"], "assertions": ["balance", "absent"]})
    run = *RUN, "--name", "a", "--trials", "1"
    assert here.json(*run, code=None)["with"]["rates"]["completion"] == 0
    here.run("runs", "grade", "a-with", "1", "--rubric", "c2=suspect")
    assert picked(here.json(*run, code=None)["with"]["rates"], "strict", "completion") == [1, 1]


def test_a_skills_own_programs_run_only_with_trust(here, evals):
    here.write("skills/ledger/evals/judge.py", "import os, sys\nsys.exit(not os.path.exists(sys.argv[1] + '/out.csv'))")
    evals({"fixtures": ["evals/in.csv"], "judge": ["{python}", "{skill}/evals/judge.py", "{workdir}"]})
    assert "--trust" in here.run(*RUN, code=2).err
    found = here.json(*RUN, "--trust", "--trials", "1", code=4)
    assert (found["without"]["failed"], found["with"]["passed"]) == (1, 1)


@needs_sandbox
def test_the_agent_and_its_judge_are_confined_and_the_case_file_cannot_loosen_that(here, evals):
    file = "skills/ledger/evals/evals.json"
    here.write("skills/ledger/judge.py", f"try: open({str(here.root / file)!r})\nexcept OSError: pass\nelse: assert 0")
    evals(CASE | {"judge": ["{python}", "-S", "{skill}/judge.py"]})
    here.edit(file, '"evals":', '"sandbox": false, "evals":')
    found = here.json(*RUN, "--trust", "--trials", "1", code=None)
    assert picked(found["with"], "confined", "passed") == [True, 1]
    here.edit(file, "false", '{"read": ["~"]}')
    assert "should be true or false" in here.run(*RUN, "--trust", code=None).err
