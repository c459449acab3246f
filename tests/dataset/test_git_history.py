"""Git's ways of going back, or of carrying work across: the history ends whole, or `doctor` says how to make it so."""

import pytest

from tests.branches import team_after


@team_after
def team(team):
    """Revisions 2 to 4 are a commit each."""
    with team.on("main"):
        team.update("a", "--rubric-add", "four", why="a four")
    with team.on("main"):
        team.apply([{"id": "d", "input": "ask d"}], partial=True)
        (team.root / ".proposal.json").unlink()
    with team.on("main"):
        team.update("b", "--set", "expected=yes", why="b yes")


def history(team):
    """Checked against the logs, and by `doctor`."""
    team.run("doctor")
    revisions = team.rows("dataset/revisions.jsonl")
    assert [one["rev"] for one in revisions] == list(range(1, team.dataset.manifest().revision + 1))
    logged = {(row.rev, row.why, key) for key in team.dataset.ids() for row in team.dataset.history(key).changes}
    assert logged == {(one.rev, one.why, key) for one in team.dataset.revisions() for key in one.ids}
    return [(one.why, one.ids) for one in team.dataset.revisions()[1:]]


def repair(team):
    assert all(one["repairable"] for one in team.json("doctor", code=1)["problems"])
    team.run("doctor", "--repair")
    found = history(team)
    team.commit()
    assert history(team) == found
    return found


BEFORE = [("a four", ["a"]), ("a test", ["d"]), ("b yes", ["b"])]


def test_a_revert_of_the_last_revision_becomes_a_revision(team):
    team.git("revert", "--no-edit", "HEAD")
    assert "git has cut revision 4 (b yes) out" in team.run("doctor", code=1).out
    assert repair(team) == [*BEFORE, ("Take back what git cut out of revision 4", ["b"])]
    assert (team.dataset.case("b").expected, team.dataset.version("b@4").expected) == (None, "yes")


def test_work_after_a_checkout_of_an_old_dataset_follows_it_and_reuses_no_line_id(team):
    team.git("revert", "--no-edit", "HEAD", "HEAD~1", "HEAD~2")
    with team.on("main"):
        team.update("a", "--rubric-add", "another", why="later")
        team.run("dataset", "note", "a", "--rubric", "r4=fail", "--verdict", "wrong")
    found = repair(team)
    assert (found[:3], found[-1]) == (BEFORE, ("later", ["a"]))
    assert team.lines("a") == {"r1": "one", "r2": "two", "r3": "three", "r5": "another"}
    assert team.dataset.history("a").rows[-1].rubric == {"r5": "fail"}
    assert (team.dataset.case("b").expected, team.dataset.case("d").status) == (None, "retired")


@pytest.mark.parametrize(("commit", "case"), [("HEAD~2", "a"), ("HEAD~1", "d")])
def test_a_revert_of_an_earlier_revision_is_finished_as_a_merge_is(team, commit, case):
    assert team.stop_in("revert", commit)
    team.finish("revert")
    assert history(team) == [*BEFORE, ("Revert: work", [case])]
    assert ("r4" in team.lines("a"), team.dataset.case("d").status) == (
        (False, "active") if case == "a" else (True, "retired")
    )


def test_a_revert_of_what_was_edited_again_asks(team):
    with team.on("main"):
        team.update("b", "--set", "expected=surely")
    assert team.stop_in("revert", "HEAD~1")
    assert [one["key"] for one in team.json("dataset", "merge", code=1)["conflicts"]] == ["b:expected"]
    team.finish("revert", "--theirs")
    assert team.dataset.case("b").expected is None


def test_a_revert_that_was_settled_by_hand(team):
    assert team.stop_in("revert", "HEAD~2")
    team.git("checkout", "HEAD", "--", "dataset/revisions.jsonl", "dataset/manifest.json")
    team.commit()
    assert repair(team)[:3] == BEFORE
    assert "r4" not in team.lines("a")


@pytest.mark.parametrize("flags", [[], ["-u"]])
def test_a_stash_brings_its_own_revisions_and_none_of_its_branchs(team, flags):
    team.apply([{"id": "e", "input": "ask e"}], partial=True)
    (team.root / ".proposal.json").unlink()
    team.update("a", "--tag-add", "stashed", why="stashed")
    team.git("stash", *flags)
    team.git("checkout", "-q", "other")
    assert team.stop_in("stash", "pop")
    assert "git stash drop" in team.run("dataset", "merge").out
    assert history(team) == [("a test", ["e"]), ("stashed", ["a"])]
    assert (team.dataset.case("a").tags, len(team.lines("a"))) == (("stashed",), 3)


def test_half_a_revision_is_recorded_as_such_and_a_merge_brings_the_rest(team):
    with team.on("main"):
        team.run("dataset", "update", "a", "c", "--tag-add", "both", "--why", "both")
    with team.on("main"):
        team.update("a", "--tag-add", "picked", why="picked")
    team.git("checkout", "-q", "other")
    assert team.stop_in("cherry-pick", "--no-commit", "main")
    team.commit()
    assert repair(team) == [("a four", ["a"]), ("both (in part)", ["a"]), ("picked", ["a"])]
    assert team.stop_in("merge", "main")
    team.finish()
    assert (team.dataset.case("c").tags, team.dataset.case("b").expected) == (("both",), "yes")


@pytest.mark.parametrize("source", ["HEAD~3", "other"])
@pytest.mark.parametrize(
    "names", ["cases/a.json", "log/a.jsonl", "cases/a.json log/a.jsonl", "revisions.jsonl", "manifest.json", "."]
)
def test_a_checkout_of_single_files_loses_no_revision_and_the_cases_stay_as_they_read(team, source, names):
    with team.on("other"):
        team.update("a", "--set", "expected=theirs", why="theirs")
    team.git("checkout", "-q", "main")
    team.git("checkout", source, "--", *(f"dataset/{name}" for name in names.split()))
    wanted = [(case.lines, case.expected) for case in map(team.dataset.case, "abd")]
    assert repair(team)[:3] == BEFORE
    if (source, names) != ("other", "log/a.jsonl"):  # There the log has a change that the case's file never had.
        assert [(case.lines, case.expected) for case in map(team.dataset.case, "abd")] == wanted


def test_a_reset_and_a_fresh_start_are_no_damage(team):
    team.git("reset", "-q", "--hard", "HEAD~1")
    assert history(team) == BEFORE[:2]
    team.git("rm", "-rq", "dataset")
    team.apply([{"id": "z", "input": "ask z"}])
    assert history(team) == []


@pytest.mark.parametrize("commit", ["HEAD", "HEAD~1"])
def test_a_revert_of_an_acceptance_is_recorded_and_brings_the_drift_back(team, commit):
    with team.on("main"):
        team.write("spec.md", "# Refunds\nFive days.\n")
        team.apply([{"id": "p", "input": "x", "source": {"file": "spec.md", "anchor": {"heading": "Refunds"}}}])
    with team.on("main"):
        team.edit("spec.md", "Five", "Seven")
    with team.on("main"):
        team.run("dataset", "accept", "p", "--why", "holds")
    if commit == "HEAD":
        team.git("revert", "--no-edit", commit)
        repair(team)
    else:
        with team.on("main"):
            team.update("a", "--tag-add", "later")
        assert team.stop_in("revert", commit)
        team.finish("revert")
    assert [why == "holds" for why, ids in history(team)[4:] if ids == ["p"]] == [True, False]
    assert [one["id"] for one in team.json("dataset", "drift")["cases"]] == ["p"]
