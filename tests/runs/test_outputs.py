"""No output replaces a file that Casewright did not write, or that has been changed since."""

import shutil
from xml.etree import ElementTree

import pytest

from tests.support import cache_folder

WAYS = [
    ("runs", "report", "r", "-o"),
    ("dataset", "export", "-o"),
    ("dataset", "sample", "-o"),
    ("ci", "--accept", "--markdown"),
    ("ci", "--accept", "--junit"),
]


@pytest.fixture
def project(here):
    here.apply([{"id": "a", "input": "q", "checks": [{"type": "contains", "value": "q"}]}])
    here.function("app", "return input")
    here.write("casewright.toml", here.read("casewright.toml") + '\n[evals.all]\ntarget = "app"\n')
    here.run("run", "--name", "r")
    return here


@pytest.mark.parametrize("words", WAYS)
def test_only_an_unchanged_output_is_replaced(project, words):
    prompt = project.write("system.md", "Be kind.")
    assert "Choose another name" in project.run(*words, prompt, code=2).err and project.read("system.md") == "Be kind."
    out = project.write("out.md", "")
    project.run(*words, out)
    project.apply([{"id": "b", "input": "q", "checks": [{"type": "contains", "value": "q"}]}])
    project.run(*words, out)
    edited = out.read_bytes() + b"My own remark.\n"
    out.write_bytes(edited)
    project.run(*words, out, code=2)
    assert out.read_bytes() == edited


@pytest.mark.parametrize("name", ["r.md", "r.html", "r.xml"])
def test_a_report_is_known_on_another_machine(project, name):
    project.run("runs", "report", "r", "-o", out := project.root / name)
    out.write_bytes(out.read_bytes().replace(b"\n", b"\r\n"))
    shutil.rmtree(cache_folder())
    project.run("run", "--name", "second")
    project.run("runs", "report", "second", "-o", out)
    assert "second" in project.read(name)
    assert name != "r.xml" or ElementTree.parse(out).find(".//testcase") is not None


def test_the_same_export_can_be_written_again_on_another_machine(project):
    project.run("dataset", "export", "-o", out := project.root / "cases.csv")
    shutil.rmtree(cache_folder())
    project.run("dataset", "export", "-o", out)


DATA = {
    "report.csv": ("runs", "report", "r", "-o"),
    "batch.json": ("dataset", "sample", "--format", "batch", "-o"),
    "cases.jsonl": ("dataset", "export", "--format", "inspect", "-o"),
}


def commit(project):
    for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
        project.git(*words)


@pytest.mark.parametrize("name", DATA)
def test_committed_data_is_replaced_in_another_clone(project, name):
    project.run(*DATA[name], out := project.root / name)
    project.apply([{"id": key, "input": "another", "checks": [{"type": "contains", "value": "q"}]} for key in "ab"])
    project.run("runs", "rename", "r", "first")
    project.run("run", "--name", "r")
    shutil.rmtree(cache_folder())
    assert "delete this file" in project.run(*DATA[name], out, code=2).err
    commit(project)
    held = out.read_bytes()
    out.write_bytes(held + b"\n")
    project.run(*DATA[name], out, code=2)
    out.write_bytes(held)
    project.run(*DATA[name], out)
    assert "another" in project.read(name)


@pytest.mark.parametrize("name", DATA)
def test_other_committed_data_is_left_alone(project, name):
    out = project.write(name, b'{"mine": 1}\n')
    commit(project)
    project.run(*DATA[name], out, code=2)
    assert out.read_bytes() == b'{"mine": 1}\n'


def test_a_build_leaves_a_folder_of_reports_that_is_not_its_own(project):
    project.write("ci-report/junit.xml", "<testsuites/>")
    project.run("ci", "--accept", code=2)
    assert project.read("ci-report/junit.xml") == "<testsuites/>"


def test_an_extraction_leaves_another_file_alone_and_calls_nothing(project, server):
    project.model("m", server)
    source, prompt = project.write("spec.md", "# One\nText."), project.write("system.md", "Be kind.")
    assert "Choose another name" in project.run("dataset", "extract", source, "--with", "m", "-o", prompt, code=2).err
    assert project.read("system.md") == "Be kind." and not server.calls
