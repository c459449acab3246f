"""A key that is one slip from a known one stops a suite or a skill's cases from being run without it."""

import pytest

CHECKS = [{"type": "contains", "value": "x"}]


def suite(here, case=(), **keys):
    cases = [{"name": split, "split": split, "asserts": CHECKS, **dict(case)} for split in ("train", "test")]
    here.function("bot", "return 'x'")
    here.write("prompts/p/prompts/v0.md", "Answer.")
    here.write("prompts/p/suite.yaml", {"target": "bot", "cases": cases, **keys})


@pytest.mark.parametrize(
    ("keys", "meant"), [({"case": {"mustpass": True}}, "must_pass"), ({"treshold": 0.9}, "threshold")]
)
def test_a_suite_is_not_measured(here, keys, meant):
    suite(here, **keys)
    assert f'is not known. Did you mean "{meant}"?' in here.run("prompt", "baseline", "p", code=2).err
    assert not list(here.root.glob("runs/*/run.json"))


def test_a_misspelt_remark_or_a_key_of_ones_own_only_warns(here):
    suite(here, case={"descripton": "d", "owner": "support"})
    assert 'left out "owner"' in here.run("prompt", "baseline", "p").err


@pytest.mark.parametrize(
    ("command", "file", "content", "meant"),
    [
        ("runtime", "evals.json", [{"prompt": "q", "assertions": ["x"], "otputs": ["a"]}], "outputs"),
        ("runtime", "evals.json", [{"prompt": "q", "outputs": [{"path": "a", "contians": "x"}]}], "contains"),
        ("runtime", "evals.json", {"sandbx": True, "evals": [{"prompt": "q", "assertions": ["x"]}]}, "sandbox"),
        ("trigger", "eval_queries.json", [{"query": "q", "should_trigger": True, "catgory": "c"}], "category"),
    ],
)
def test_a_skills_cases_are_not_run_and_lint_says_why(here, command, file, content, meant):
    here.write("s/SKILL.md", "---\nname: s\ndescription: Use when sorting mail.\n---\nSort it.\n")
    here.write(f"s/evals/{file}", content)
    here.program("agent", "print('{}')", output="json")
    assert f'is not known. Did you mean "{meant}"?' in here.run("skill", command, "s", code=2).err
    assert "is not known" in here.run("skill", "lint", "s", code=None).out
