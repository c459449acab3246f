import pytest

from tests.tasks.conftest import NEW_SUITE


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"format": 2}, "format version 2"),
        ({"base": "abc123"}, "base: should be a commit's full id"),
        ({"criteria": " "}, "criteria: is empty"),
        ({"colour": "red"}, "colour: is not a known key"),
        ({"checks": [[]]}, "checks[0]"),
        ({"session": "chat"}, "session: should be"),
        ({"inputs": {"../x": "first.md"}}, "leaves its folder"),
        ({"inputs": {"x": "/etc/hosts"}}, "leaves its folder"),
        ({"inputs": {"a/.GIT/config": "first.md"}}, "is inside .git"),
    ],
)
def test_a_bad_task_is_refused_by_its_field(here, add_task, fields, said):
    add_task(**fields)
    error = here.run("task", "ls", code=2).err
    assert said in error and "task.toml" in error


@pytest.mark.parametrize("declared", ["src/*.py", "/src", "../src", "src/./a", ""])
def test_a_declaration_is_a_plain_path(here, add_task, declared):
    here.edit("suites/s/suite.toml", "model_defaults = []", f'model_defaults = ["{declared}"]')
    assert "dependencies.model_defaults[0]" in here.run("task", "ls", code=2).err


def test_declarations_decide_which_suites_are_touched(here, shop, add_task):
    here.edit("suites/s/suite.toml", "session_prompts = []", 'session_prompts = ["src/prompt.py", "later.txt"]')
    here.write("suites/b/suite.toml", NEW_SUITE.replace("factory_skills = []", 'factory_skills = ["skills/review/"]'))
    assert here.json("task", "touched", "src/prompt.py.old", "skills/reviewer/x")["suites"] == []
    found = here.json("task", "touched", "./src/prompt.py", "skills/review/SKILL.md")
    assert found["suites"] == ["b", "s"]
    assert (found["matches"][0]["category"], found["matches"][0]["declaration"]) == ("factory_skills", "skills/review/")
    shop.git("mv", "later.txt", "renamed.txt")
    assert shop.json("task", "touched", "--since", "HEAD", "--suites", here.root / "suites")["suites"] == ["s"]


def test_suites_are_private_and_thirdshifts_are_read(here, shop, own_home):
    theirs = own_home / ".thirdshift/evals/suites/theirs/suite.toml"
    theirs.parent.mkdir(parents=True)
    theirs.write_text(NEW_SUITE)
    assert here.json("task", "propose", shop.root, shop.change)["file"].startswith(str(own_home))
    assert [suite["name"] for suite in here.json("task", "ls")] == ["proposals", "theirs"]
    assert here.files() == {}


def test_a_proposal_is_listed_but_never_prepared_or_run_until_it_is_approved(here, shop, add_task):
    here.program("agent", "print('ran')")
    here.run("task", "propose", shop.root, "HEAD~1", "--suite", "s", "--name", "t", "--session", "process")
    before = here.read(file := "suites/s/tasks/t/task.toml")
    assert shop.base in before and '# test_files = ["test_total.py"]' in before
    assert here.json("task", "ls")[0]["tasks"] == [{"name": "t", "state": "proposed", "session": "process"}]
    assert "only proposed" in here.run("task", "prepare", "s", "t", "out", code=2).err
    for only in ([], ["--task", "t"]):
        here.run("task", "run", "s", "--baseline", "agent", "--candidate", "agent", *only, code=2)
    assert not (here.root / "runs").exists()
    assert [here.json("task", "approve", "s", "t")["changed"] for _ in range(2)] == [True, False]
    assert here.read(file) == before.replace('"proposed"', '"approved"')
    here.run("task", "prepare", "s", "t", "out")
