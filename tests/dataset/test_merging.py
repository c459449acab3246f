import os
import random

import pytest

from casewright import open_project
from tests.branches import team_after
from tests.support import Workspace, picked
from tests.tui.driving import piloted, workbench

team = team_after()


def both_add_r4(team):
    with team.on("other"):
        team.update("a", "--rubric-add", "theirs", "--rubric-edit", "r1=uno", why="their line")
        team.run("dataset", "note", "a", "--rubric", "r4=fail", "-m", "seen")
        team.update("b", "--tag-add", "x", why="their tag")
    with team.on("main"):
        team.update("a", "--rubric-add", "ours", "--set", "class=k", why="our line")


def assert_combined(team, first="ours", second="theirs"):
    case, history = team.dataset.case("a"), team.dataset.history("a")
    assert case.lines == {"r1": "uno", "r2": "two", "r3": "three", "r4": first, "r5": second}
    assert (case.class_, team.dataset.case("b").tags) == ("k", ("x",))
    [note] = [row for row in history.rows if row.type == "note"]
    assert [history.at(note.case_rev).lines[line] for line in note.rubric] == ["theirs"]
    assert [one.rev for one in team.dataset.revisions()] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("command", "style"), [("merge", "merge"), ("merge", "diff3"), ("cherry-pick", "diff3"), ("rebase", "merge")]
)
def test_their_revisions_follow_ours_and_both_new_lines_stay(team, command, style):
    both_add_r4(team)
    team.git("config", "merge.conflictStyle", style)
    assert team.stop_in(*{"rebase": ["rebase", "main", "other"]}.get(command, [command, "other"]))
    for words in (["ls"], ["show", "c"], ["note", "c", "-m", "x"], ["retire", "c", "--why", "x"], ["sample"]):
        assert "dataset merge" in team.run("dataset", *words, code=3).err
    before = team.files()
    team.run("dataset", "merge", "--dry-run")
    assert team.files() == before
    team.finish(command)
    assert_combined(team)
    assert [one.why for one in team.dataset.revisions()][1:] == ["our line", "their line", "their tag"]
    assert not team.git("status", "--porcelain").stdout


@pytest.mark.parametrize("how", ["union", "-Xours", "-Xtheirs", "markers", "squash", "union rebase"])
def test_what_git_completed_by_itself_is_noticed_and_mended(team, how):
    if "union" in how:
        team.write(".git/info/attributes", "*.jsonl merge=union\n")
    both_add_r4(team)
    words = {"union": ["merge", "-Xours"], "markers": ["merge"], "squash": ["merge", "--squash"]}.get(
        how, ["merge", how]
    )
    team.stop_in(*(["rebase", "-Xours", "main", "other"] if "rebase" in how else [*words, "other"]))
    team.commit()
    for words in (["dataset", "show", "c"], ["dataset", "status"], ["run", "--dry-run"]):
        team.write("casewright.toml", '[targets.t]\nkind = "command"\ncommand = ["cat"]\n')
        assert "dataset merge" in team.run(*words, code=None).err
    team.run("dataset", "merge")
    team.run("doctor")
    assert_combined(team)


def test_an_edit_that_git_dropped_without_a_trace_comes_back(team):
    with team.on("other"):
        team.update("a", "--set", "expected=theirs")
        team.run("dataset", "note", "b", "-m", "kept by git")
    with team.on("main"):
        team.update("a", "--set", "class=ours")
    assert not team.stop_in("merge", "-Xours", "other")
    assert "lost some" in team.run("dataset", "ls", code=3).err
    team.run("dataset", "merge")
    assert picked(team.dataset.case("a").to_json(), "class", "expected") == ["ours", "theirs"]


def test_a_merge_after_a_cherry_pick_does_not_undo_what_was_picked(team):
    with team.on("other"):
        team.update("a", "--set", "expected=draft", "--rubric-add", "draft", "--rubric-add", "brief", "--tag-add", "x")
    with team.on("other"):
        team.update("a", "--set", "expected=final", "--rubric-edit", "r4=final", "--rubric-drop", "r5")
    with team.on("main"):
        team.update("b", "--tag-add", "ours")
    for command in ("cherry-pick", "merge"):
        assert team.stop_in(command, "other")
        team.finish(command)
    case = team.dataset.case("a")
    assert (case.expected, case.tags, [*case.lines.values()][3:]) == ("final", ("x",), ["final"])


def test_a_squash_is_staged_and_what_is_unmerged_elsewhere_is_named(team):
    both_add_r4(team)
    for branch in ("other", "main"):
        with team.on(branch):
            team.write("notes.txt", branch)
    assert team.stop_in("merge", "--squash", "other")
    assert "notes.txt" in team.run("dataset", "merge").out
    assert team.git("diff", "--name-only", "--diff-filter=U").stdout == "notes.txt\n"


def disagree(team):
    for branch in ("other", "main"):
        with team.on(branch):
            team.update("a", "--rubric-edit", f"r2=by {branch}", "--set", f"expected={branch}", why=f"why {branch}")
    assert team.stop_in("merge", "other")


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        (["--ours"], ["by main", "main"]),
        (["--theirs"], ["by other", "other"]),
        (["--ours", "--take", "a:expected=theirs"], ["by main", "other"]),
    ],
)
def test_a_true_conflict_is_shown_and_nothing_is_written_until_it_is_settled(team, flags, wanted):
    disagree(team)
    before = team.files()
    assert any("by main" in row and "by other" in row for row in team.run("dataset", "merge", code=1).out.splitlines())
    assert {path: data for path, data in team.files().items() if "lock" not in path.name} == {
        path: data for path, data in before.items() if "lock" not in path.name
    }
    team.finish("merge", *flags)
    assert [team.lines("a")["r2"], team.dataset.case("a").expected] == wanted
    assert "by other" in team.read("dataset/log/a.jsonl")


@piloted
async def test_one_key_settles_each_conflict_in_the_workbench(team):
    disagree(team)
    async with workbench(team) as user:
        await user.sees("finish the merge here")
        await user.press("ctrl+g")
        await user.sees("by other")
        await user.press("<", "u", ">", "<")
        await user.sees("ask c")
    assert [team.lines("a")["r2"], team.dataset.case("a").expected] == ["by other", "main"]


def test_a_grade_stays_on_its_line_in_its_run_and_so_does_a_later_one(team):
    with team.on("other"):
        team.update("a", "--rubric-add", "theirs")
        team.function("bot", "return 'hi'")
        team.run("run", "--id", "a", "--name", "r", "--trials", "2")
        team.run("dataset", "note", "a", "--run", "r", "--trial", "1", "--rubric", "r4=fail")
    with team.on("main"):
        team.update("a", "--rubric-add", "ours")
    team.stop_in("merge", "other")
    team.finish()
    team.run("dataset", "note", "a", "--run", "r", "--trial", "2", "--rubric", "r4=pass")
    assert team.rows("runs/r/cases.jsonl")[0]["rubric"][-1] == {"id": "r4", "text": "theirs"}
    trials = team.json("runs", "show", "r", "--trials")["results"]
    assert [[(line["id"], line["person"]) for line in one["lines"] if line["person"]] for one in trials] == [
        [("r4", "fail")],
        [("r4", "pass")],
    ]
    notes = [row for row in team.dataset.history("a").rows if row.type == "note"]
    assert [(note.case_rev, list(note.rubric)) for note in notes] == [(3, ["r5"]), (3, ["r5"])]


def test_sources_that_both_sides_followed_show_no_drift_and_a_hand_edit_survives(team):
    spec = "# S\n\n## One\nQuery: one\n\nRubric:\n- a\n\n\n\n## Two\nQuery: two\n\nRubric:\n- b\n"
    with team.on("main"):
        team.run("dataset", "import", team.write("spec.md", spec), "--why", "read")
    team.git("branch", "-f", "other")
    for branch, line in (("other", "- a"), ("main", "- b")):
        with team.on(branch):
            team.edit("spec.md", line, f"{line} more")
            team.run("dataset", "accept", "--all", "--why", branch)
            if branch == "other":
                team.edit("dataset/cases/c.json", "ask c", "by hand")
    team.stop_in("merge", "other")
    team.finish()
    assert picked(team.json("dataset", "drift"), "clean", "files") == [True, []]
    assert team.dataset.case("c").input == "by hand"


def random_work(team, chance, name, said):
    for step in range(chance.randint(1, 5)):
        case, word = chance.choice(team.dataset.ids()), f"{name}-{step}"
        lines = team.lines(case)
        line = chance.choice(list(lines))
        kind = chance.choice(["add", "add", "edit", "drop", "tag", "expected", "note", "note", "retire", "new"])
        if kind == "note":
            team.run("dataset", "note", case, "--rubric", f"{line}=fail", "-m", word)
            said["notes"][word] = team.dataset.case(case).fingerprint, lines[line]
        elif kind == "retire" and team.dataset.case(case).status == "active":
            team.run("dataset", "retire", case, "--why", word)
            said["retired"].add(case)
        elif kind == "new":
            open_project(team.root).apply([{"id": word, "input": word, "rubric": [word]}], why=word)
        elif kind in ("edit", "drop") and len(lines) > 2:
            team.update(
                case, *(["--rubric-drop", line] if kind == "drop" else ["--rubric-edit", f"{line}={word}"]), why=word
            )
            said["gone"].add((case, lines[line]))
        elif kind in ("tag", "expected"):
            team.update(case, *(["--tag-add", word] if kind == "tag" else ["--set", f"expected={word}"]), why=word)
            said["tags"] |= {(case, word)} if kind == "tag" else set()
        else:
            team.update(case, "--rubric-add", word, why=word)
            said["lines"].add((case, word))
        said["whys"] |= {revision.why for revision in team.dataset.revisions()}


@pytest.mark.parametrize("into", ["main", "other"])
@pytest.mark.parametrize("seed", range(12, 12 + int(os.environ.get("CASEWRIGHT_TEST_MERGES", "7"))))
def test_random_work_merged_again_and_again_loses_nothing(team, seed, into):
    chance = random.Random(seed)
    said = {"notes": {}, "retired": set(), "tags": set(), "lines": set(), "gone": set(), "whys": set()}
    for round_ in range(3):
        for branch in ("main", "other"):
            with team.on(branch):
                random_work(team, chance, f"{branch}{round_}", said)
        ours, theirs = ("main", "other") if (into == "main") == (round_ < 2 or seed % 2) else ("other", "main")
        team.git("checkout", "-q", ours)
        team.stop_in("merge", theirs)
        team.run("dataset", "merge", chance.choice(["--ours", "--theirs"]))
        team.commit()
        team.run("doctor")
    cases = {key: team.dataset.case(key) for key in team.dataset.ids()}
    assert sorted(one.why for one in team.dataset.revisions()) == sorted(said["whys"])
    assert {key for key, case in cases.items() if case.status == "retired"} == said["retired"]
    assert {(key, tag) for key, case in cases.items() for tag in case.tags} == said["tags"]
    held = [(key, text) for key, case in cases.items() for text in case.lines.values()]
    assert said["lines"] - said["gone"] <= set(held)
    assert len(held) == len(set(held))
    found = {}
    for history in map(team.dataset.history, cases):
        for note in (row for row in history.rows if row.type == "note"):
            change = next(one for one in history.changes if one.rev == note.case_rev)
            forms = [(change.case, {}), *((former.case, former.renamed) for former in change.was)]
            seen, renamed = next(form for form in forms if form[0].fingerprint == note.fingerprint)
            [text] = [line.text for line in seen.rubric if renamed.get(line.id, line.id) in note.rubric]
            assert note.text not in found
            found[note.text] = note.fingerprint, text
    assert found == said["notes"]


def test_a_branch_is_described_for_its_reviewer(team):
    with team.on("main"):
        team.update("c", "--tag-add", "later")
    with team.on("other"):
        team.update("a", "--rubric-edit", "r2=a | b")
        team.run("dataset", "retire", "b", "--why", "old")
        open_project(team.root).apply([{"id": "d", "input": "new"}], why="more")
    found = team.json("dataset", "diff", "main")
    assert picked(found, "added", "retired", "restarted", "updated") == [["d"], ["b"], ["a"], ["a"]]
    assert "| a | rubric/r2 | two | a \\| b |" in team.run("dataset", "diff", "main").out


def test_a_crlf_checkout_shows_no_drift(team, tmp_path_factory):
    team.run("dataset", "import", team.write("spec.md", "## A\nQuery: one\ntwo\n\nRubric:\n- a\n"), "--why", "x")
    team.run("dataset", "import", team.write("t.csv", 'input,expected\n"a\nb",c\n'), "--why", "x")
    team.write("notes.txt", "one\ntwo\n")
    team.apply([{"id": "m", "input": ["read", {"file": "notes.txt"}]}], partial=True)
    team.commit()
    team.git("clone", "-q", "-c", "core.autocrlf=true", ".", clone := tmp_path_factory.mktemp("clone"))
    assert b"\r\n" in (clone / "dataset/log/m.jsonl").read_bytes()
    assert picked(Workspace(clone).json("dataset", "drift", "--check"), "clean", "files") == [True, []]
    Workspace(clone).run("doctor")
