import subprocess
import sys

import pytest


@pytest.fixture
def one(here):
    here.apply([{"id": "a", "input": "[/bold] \x1b]0;title\x07 text", "class": "\x1b[31m"}])
    return here


@pytest.mark.parametrize(
    "words", ["--json dataset status", "dataset --json status", "dataset status --json", "dataset --json", "--json"]
)
def test_global_flags_go_before_or_after_the_verb(one, words):
    assert one.run(*words.split()).json["cases"] == {"active": 1, "retired": 0}


def test_the_project_is_found_from_a_folder_inside_it(one):
    one.write("deep/er/x", "")
    assert one.json("dataset", "ls", "-C", one.root / "deep/er")[0]["id"] == "a"


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("dataset retire a", 2),
        ("dataset ls --why x", 2),
        ("dataset update a --why x", 2),
        ("dataset update a --set colour=red --why x", 2),
        ("dataset update a --check-add regex=( --why x", 3),
        ("dataset show a@0", 2),
        ("dataset show b", 3),
        ("dataset show ../manifest", 3),
        ("dataset note a", 2),
        ("dataset apply missing.json --why x", 3),
        ("runs show missing", 2),
        ("runs show ../dataset", 2),
        ("run", 2),
        ("run --trials none", 2),
        ("nothing", 2),
        ("open", 2),
    ],
)
def test_an_error_goes_to_stderr_and_under_json_is_the_result_too(one, words, code):
    plain, ran = one.run(*words.split(), code=code), one.run(*words.split(), "--json", code=code)
    assert (plain.out, plain.err) == ("", ran.err)
    error = ran.json["error"]
    assert list(error) == ["kind", "message", "remedy"]
    assert error["kind"] == ("data" if code == 3 else "usage")
    assert error["message"].rstrip(".") in ran.err
    assert error["message"].endswith((".", "?"))
    assert error["remedy"]


def test_a_fault_of_the_system_is_an_error_like_any_other(one):
    error = one.json("dataset", "export", "-o", one.write("file", "") / "below.json", code=5)["error"]
    assert (error["kind"], error["remedy"]) == (
        "unfinished",
        "Check the path, its permissions and free space, then try again.",
    )


def test_without_a_dataset(here):
    assert here.json("dataset", "status") == {"dir": str(here.root / "dataset"), "exists": False}
    assert "dataset import" in here.run("dataset", "ls", code=3).err
    assert here.files() == {}


def test_a_bug_is_never_mistaken_for_a_verdict(one, monkeypatch):
    monkeypatch.setattr("casewright.operations.dataset.drift.find_drift", None)
    ran = one.run("dataset", "drift", "--check", "--json", code=70)
    assert "bug in Casewright" in ran.err
    assert ran.json["error"]["kind"] == "bug"


@pytest.mark.parametrize("words", ["dataset ls", "dataset show a", "dataset status"])
def test_users_text_cannot_drive_the_terminal(one, words):
    out = one.run(*words.split()).out
    assert "\x1b" not in out
    assert "␛[31m" in out


def test_adding_a_target_keeps_the_comments(here):
    here.run("init")
    before = here.read("casewright.toml")
    here.run("targets", "add", "bot", "--", "cat", "-u")
    assert here.read("casewright.toml").startswith(before)
    assert here.json("targets", "ls")[0]["command"] == ["cat", "-u"]
    here.edit("casewright.toml", '"-u"]', '"-u"]\ntimout = 3')
    assert "timout: is not a known key" in here.run("targets", "ls", code=2).err


@pytest.mark.parametrize(
    ("words", "absent"), [("--help", "pydantic rich textual"), ("dataset show a", "textual pygit2 aiohttp")]
)
def test_commands_import_only_what_they_need(one, words, absent):
    command = [sys.executable, "-X", "importtime", "-m", "casewright", *words.split()]
    report = subprocess.run(command, cwd=one.root, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "click" in loaded
    assert loaded.isdisjoint(absent.split())


@pytest.mark.parametrize("name", ["cases.csv", "casewright.toml", "dataset/manifest.json"])
def test_an_output_never_replaces_the_projects_own_files(here, name):
    here.run("dataset", "import", here.write("cases.csv", "input\nhello\n"), "--why", "start")
    here.program("bot", "print(1)")
    here.run("run", "--name", "r")
    before = here.files()
    here.run("runs", "report", "r", "--format", "csv", "-o", name, code=2)
    here.run("dataset", "export", "-o", name, code=2)
    assert "names no format" in here.run("runs", "report", "r", "-o", "r.pdf", code=2).err
    assert here.files() == before


def test_removing_a_target_removes_the_default_that_names_it(here):
    here.write("casewright.toml", '# mine\n[defaults]\ntarget = "bot"\n')
    here.run("targets", "add", "bot", "--", "cat")
    here.run("targets", "remove", "bot")
    assert here.read("casewright.toml").split() == ["#", "mine", "[defaults]"]
