"""An edit to a README stops a resume only if the application may have read it."""

import pytest


def interrupted(here, kind="function", body="pass", asked="a"):
    here.apply([{"id": "a", "input": asked}, {"id": "b", "input": "b"}])
    here.write("README.md", "Old.")
    getattr(here, kind)("bot", body + ("\nreturn 'ok'" if kind == "function" else "\nprint('ok')"))
    here.run("run", "--name", "r", "--max-calls", 1, code=5)
    here.write("README.md", "New.")


@pytest.mark.parametrize("kind", ["function", "program"])
def test_a_readme_that_nothing_leads_to_may_change(here, kind):
    here.write("pyproject.toml", '[project]\nreadme = "README.md"\n')
    interrupted(here, kind)
    assert here.json("run", "--resume", "r")["ungraded"] == 2


@pytest.mark.parametrize("body", ["source = 'README.md'", "os.listdir('.')", "source = f'{input}.md'"])
def test_one_that_the_code_may_come_upon_may_not(here, body):
    interrupted(here, body=body)
    assert "the file README.md" in here.run("run", "--resume", "r", code=2).err


@pytest.mark.parametrize(("asked", "sources"), [("Sum up README.md", []), ("a", ["README.md"])])
def test_nor_may_one_that_a_case_or_the_configuration_names(here, asked, sources):
    here.write("config.json", {"sources": sources})
    interrupted(here, asked=asked)
    assert "the file README.md" in here.run("run", "--resume", "r", code=2).err
