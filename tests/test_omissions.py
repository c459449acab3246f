"""Whatever a reader leaves out of a file, it names."""

import pytest

import casewright
from tests.tui.driving import piloted, workbench

CHECKS = [{"type": "contains", "value": "x"}]


def named(ran):
    return {one["what"]: one["nearest"] for one in ran.json.get("leftOut", ())}


def test_a_proposal_is_applied_and_each_key_that_it_loses_is_named_once(here):
    first = {
        "id": "a",
        "input": "q",
        "checking": CHECKS,
        "rubric": [{"text": "Kind.", "weight": 2}],
        "status": "retiring",
    }
    here.write("spec.md", "# Spec\n")
    second = {
        "id": "b",
        "input": "r",
        "checking": CHECKS,
        "source": {"file": "spec.md", "anchored": {"heading": "Spec"}},
    }
    here.write("p.json", {"cases": [first, second], "samples": [first]})
    ran = here.run("dataset", "apply", "p.json", "--why", "w", "--json")
    assert ran.json["added"] == ["a", "b"]
    assert ran.err.count('p.json: left out "checking" (a, b). Did you mean "checks"?') == 1
    assert named(ran) == {
        "samples": None,
        "checking": "checks",
        "rubric.weight": None,
        "the status retiring": None,
        "source.anchored": "anchor",
    }


def test_a_key_that_json_gives_twice_is_named(here):
    here.write("p.json", '[{"id": "a", "input": "q", "rubric": ["one"], "rubric": ["two"]}]')
    assert "the first rubric of two" in here.run("dataset", "apply", "p.json", "--why", "w").err


def test_an_export_comes_back_without_a_word_and_keeps_its_extra_keys(here):
    here.apply([{"id": "a", "input": "q", "rubric": ["one"]}])
    here.edit("dataset/cases/a.json", '"id": "a",', '"id": "a", "owner": "support",')
    here.run("dataset", "update", "a", "--tag-add", "t", "--why", "w")
    here.write("all.json", here.run("dataset", "sample", "--format", "cases").out)
    here.edit("all.json", '"q"', '"q?"')
    assert "left out" not in here.run("dataset", "apply", "all.json", "--why", "w").err
    assert '"owner": "support"' in here.read("dataset/cases/a.json")


def test_a_program_hears_through_logging(here, caplog):
    project = casewright.open_project(here.root)
    project.apply([{"id": "a", "input": "q", "expect": "x"}], why="w")
    project.update("a", {"rubric": [{"text": "Kind.", "weight": 2}]}, why="w")
    assert caplog.messages == [
        'apply: left out "expect" (a). Did you mean "expected"?',
        'a: left out "rubric.weight".',
    ]


@pytest.mark.parametrize(
    ("name", "content", "left_out"),
    [
        ("t.csv", "input,Expect,owner\nq,a,me\n", {"Expect": "expected", "owner": None}),
        ("t.json", {"rows": [{"input": "q", "rubric": [{"text": "a", "weight": 1}]}], "tags": "x"},
         {"tags": None, "rubric.weight": None}),
        ("t.json", {"tests": [{"vars": {"q": "q"}, "assert": [CHECKS[0] | {"weighted": 0}], "asserted": CHECKS}],
                    "defaultTest": {"options": {"prefix": "p"}}, "defaultTesting": {"assert": CHECKS}},
         {"assert.weighted": "weight", "asserted": "assert", "options.prefix": None,
          "defaultTesting": "defaultTest"}),
        ("t.json", {"cases": [{"inputs": "q", "evaluators": [{"LLMJudge": {"rubric": "r", "model": "m"}}]}]},
         {"LLMJudge.model": None}),
        ("t.json", [{"messages": [{"role": "user", "content": "q", "name": "n"}]}], {"message.name": None}),
        ("t.json", [{"input": "q", "metadata": {"a": 1}}, {"input": "r", "targeted": "x"}], {"targeted": "target"}),
        ("t.json", {"skill_name": "s", "evals": [{"prompt": "q", "assertions": [CHECKS[0] | {"negate": True}]}]},
         {"assertions.negate": None}),
        ("t.json", [{"query": "q", "should_trigger": True, "categories": "c"}], {"categories": "category"}),
        ("t.md", "## Query: q\nRubric:\n- Kind.\n\nNever refunds.\n\n<!-- a remark -->\n", {"Never refunds.": None}),
    ],
)  # fmt: skip
def test_an_import_names_what_it_leaves_at_every_depth(here, name, content, left_out):
    here.write(name, content)
    assert named(here.run("dataset", "import", name, "--why", "w", "--json")) == left_out


def test_a_skills_case_sets(here):
    here.write("s/SKILL.md", "---\nname: s\ndescription: Use when sorting mail.\n---\nSort it.\n")
    case = {"id": 1, "prompt": "q", "asertions": ["x"], "outputs": [{"path": "a", "contians": "x"}], "timeout": 5}
    here.write("s/evals/evals.json", {"skill_name": "s", "evals": [case]})
    here.write("s/evals/trigger/should-trigger.yaml", "cases:\n- {prompt: q, categories: c}\n")
    lines = [line.partition(": left out ")[2] for line in here.run("skill", "lint", "s", code=None).err.splitlines()]
    assert list(filter(None, lines)) == [
        '"asertions" (case 1). Did you mean "assertions"?',
        '"outputs.contians" (case 1). Did you mean "contains"?',
        '"categories" (query 1). Did you mean "category"?',
    ]


def test_a_prompt_suite(here):
    cases = [{"name": split, "split": split, "asserts": CHECKS, "description": "d"} for split in ("train", "test")]
    suite = {
        "runner": "cat",
        "treshold": 0.9,
        "judge": {"comand": "j"},
        "cases": [cases[0] | {"mustpass": True}, cases[1]],
    }
    here.write("prompts/p/suite.yaml", suite)
    found = named(here.run("doctor", "--json", code=None))
    assert found == {"treshold": "threshold", "judge.comand": "command", "mustpass": "must_pass"}


def test_a_refused_key_comes_with_the_nearest_of_its_own_kind(here):
    here.write(
        "casewright.toml", '[targets.t]\nkind = "command"\ncommand = ["cat"]\ntimout = 3\n[defaults]\ntrails = 2\n'
    )
    error = here.run("targets", "ls", code=2).err
    assert 'timout: is not a known key. Did you mean "timeout"?' in error
    assert 'trails: is not a known key. Did you mean "trials"?' in error


@piloted
async def test_the_workbench_keeps_an_omission_above_the_message_that_follows(here):
    here.write("t.jsonl", {"query": "q", "should_trigger": True, "categories": "c"})
    async with workbench(here) as user:
        await user.press("i", "enter")
        await user.sees("1 added")
        await user.press("enter")
        await user.sees("Revision 1: 1 added")
        await user.sees('left out "categories"')
