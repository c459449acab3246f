import json

import pytest

from tests.branches import team_after

team = team_after()


def mended(team, kind):
    before = team.files()
    assert {one["kind"] for one in team.json("doctor", code=1)["problems"]} == {kind}
    assert team.files() == before
    assert team.json("doctor", "--repair")["repaired"]
    assert team.json("doctor") == {"clean": True, "problems": [], "repaired": []}
    return b"".join(path.read_bytes() for path in team.root.glob("replaced/**/*.*") if path.is_file())


def test_the_demo_is_sound(demo):
    demo.run("doctor")


def test_hand_edits_are_adopted_as_one_revision(team):
    team.edit("dataset/cases/a.json", "ask a", "by hand")
    team.write("dataset/cases/d.json", {"id": "d", "rev": 1, "status": "active", "input": "new", "rubric": []})
    mended(team, "hand-edit")
    revision = team.dataset.revisions()[-1]
    assert (revision.added, revision.restarted) == (["d"], ["a"])
    assert [team.dataset.version(name).input for name in ("a@1", "a@2")] == ["ask a", "by hand"]


def test_the_next_change_records_a_hand_edit_instead_of_hiding_it(team):
    team.edit("dataset/cases/a.json", "ask a", "by hand")
    team.update("a", "--tag-add", "x")
    assert [one["path"] for one in team.dataset.history("a").changes[-1].changes] == ["tags", "input"]
    assert team.dataset.revisions()[-1].restarted == ["a"]


def test_a_case_written_as_in_a_proposal_is_adopted(team):
    team.write("dataset/cases/h.json", {"id": "h", "input": "hi", "rubric": ["nice"]})
    mended(team, "damaged")
    assert (team.lines("h"), team.dataset.revisions()[-1].added) == ({"r1": "nice"}, ["h"])


def test_a_case_deleted_with_its_log_comes_back_from_git_or_is_struck(team):
    team.apply([{"id": "new", "input": "never committed"}], partial=True)
    for path in (*team.root.glob("dataset/*/a.json*"), *team.root.glob("dataset/*/new.json*")):
        path.unlink()
    mended(team, "damaged")
    assert team.dataset.ids() == ["a", "b", "c"]


@pytest.mark.parametrize("name", ["log/a.jsonl", "revisions.jsonl"])
def test_a_torn_line_is_kept_aside_and_its_change_is_not_lost(team, name):
    team.update("a", "--set", "class=kept")
    team.write(f"dataset/{name}", torn := (team.root / "dataset" / name).read_bytes()[:-30])
    assert mended(team, "torn") == torn
    assert team.dataset.history("a").changes[-1].case.class_ == "kept"


@pytest.mark.parametrize(
    ("name", "content"),
    [("cases/a.json", b'{"id": '), ("cases/a.json", None), ("manifest.json", b"{"), ("manifest.json", None)],
)
def test_a_damaged_or_missing_file_is_rebuilt(team, name, content):
    team.write(f"dataset/{name}", content) if content else (team.root / "dataset" / name).unlink()
    assert mended(team, "damaged") == (content or b"")
    assert team.json("dataset", "status")["cases"]["active"] == 3


def test_conflict_markers_are_merged(team):
    for branch in ("other", "main"):
        with team.on(branch):
            team.update("a", "--tag-add", branch)
    team.stop_in("merge", "other")
    assert b"<<<<<<<" in mended(team, "conflict")
    assert set(team.dataset.case("a").tags) == {"main", "other"}


def test_missing_media_comes_back_from_git_or_retires_its_case(team):
    for name in ("kept", "lost"):
        team.commit()
        team.write(f"{name}.png", b"\0" + name.encode())
        team.apply([{"id": name, "input": [{"image": f"{name}.png"}]}], partial=True)
    for name in ("kept", "lost"):
        (team.root / f"{name}.png").unlink()
    mended(team, "media")
    assert [team.dataset.case(name).status for name in ("kept", "lost")] == ["active", "retired"]


def test_of_two_ids_that_differ_only_by_case_one_is_renamed(team):
    if (team.root / "DATASET").exists():
        pytest.skip("this file system cannot hold both")
    team.run("dataset", "note", "a", "-m", "stays with it")
    team.write("dataset/cases/A.json", json.loads(team.read("dataset/cases/a.json")) | {"id": "A"})
    mended(team, "twin")
    assert team.dataset.ids() == ["A", "a-2", "b", "c"]
    assert "stays with it" in team.run("dataset", "log", "a-2").out


def test_runs_and_targets_are_examined_and_nothing_is_called(team):
    team.program("bot", "open('called', 'w')")
    team.run("run", "--name", "r")
    (team.root / "called").unlink()
    team.write("runs/r/trials.jsonl", b"{torn\n" + (team.root / "runs/r/trials.jsonl").read_bytes())
    mended(team, "torn")
    assert team.json("runs", "show", "r")["trials"] == 3
    team.run("targets", "add", "gone", "--", "no-such-program")
    assert "no-such-program" in team.run("doctor", "--repair", code=1).out
    assert not (team.root / "called").exists()


def test_a_newer_format_is_never_repaired(team):
    team.edit("dataset/manifest.json", '"version": 1', '"version": 3')
    assert "Upgrade" in team.run("doctor", "--repair", code=1).out
    assert '"version": 3' in team.read("dataset/manifest.json")


def test_a_run_that_lacks_one_of_its_cases_is_named(here):
    here.function("echo", "return input")
    here.apply([{"id": name, "input": name} for name in "ab"])
    here.run("run", "--name", "r")
    here.write("runs/r/cases.jsonl", here.read("runs/r/cases.jsonl").splitlines(keepends=True)[0].encode())
    assert "lacks the case" in here.run("runs", "show", "r", code=2).err
    assert "lacks the case" in here.run("doctor", code=1).out
