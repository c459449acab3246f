import json
import os
import re
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import Workspace

CASE = {"id": "a", "class": "mail", "tags": ["z", " b ", "z"], "input": "héllo", "rubric": ["one", "two"]}


def show(here, reference="a"):
    return here.json("dataset", "show", reference)[0]


def update(here, *flags, code=0):
    return here.run("dataset", "update", "a", *flags, "--why", "a test", "--json", code=code)


def rubric(here):
    return {line["id"]: line["text"] for line in show(here)["rubric"]}


def test_the_files_are_in_zens_format(here, monkeypatch):
    monkeypatch.setenv("ZENERA_META_SESSION", "s1")
    monkeypatch.setenv("CASEWRIGHT_PROMPT", "/dataset")
    here.git("init")
    here.git("config", "user.name", "Curator")
    here.apply([CASE])
    stored = {"id": "a", "rev": 1, "status": "active", "class": "mail", "tags": ["z", "b"], "input": "héllo"}
    stored["rubric"] = [{"id": "r1", "text": "one"}, {"id": "r2", "text": "two"}]
    assert here.read("dataset/cases/a.json") == json.dumps(stored, indent=4, ensure_ascii=False) + "\n"
    [row], [revision] = here.rows("dataset/log/a.jsonl"), here.rows("dataset/revisions.jsonl")
    assert here.read("dataset/log/a.jsonl") == json.dumps(row, separators=(",", ":"), ensure_ascii=False) + "\n"
    assert list(row) == ["type", "rev", "at", "op", "changes", "why", "by", "case"]
    assert list(revision) == ["rev", "at", "why", "by", "added", "updated", "retired", "restored", "restarted"]
    assert row["by"] == {"session": "s1", "prompt": "/dataset", "machine": row["by"]["machine"], "user": "Curator"}
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", row["at"])
    assert list(json.loads(here.read("dataset/manifest.json"))) == [
        "version",
        "revision",
        "sources",
        "ignored",
        "updatedAt",
    ]
    assert f"resume: zen meta resume {here.root.name} s1" in here.run("dataset", "log").out


def test_an_old_finetune_file_applies_as_it_stands(here):
    here.write("finetune/shot.png", b"png")
    here.write("SPEC.md", "# Spec\n")
    sample = {"id": "a", "input": [{"text": "see"}, {"image": "shot.png"}], "source": "SPEC.md", "extra": 1, "rev": 9}
    here.write("finetune/dataset.json", {"version": 1, "samples": [sample]})
    assert here.json("dataset", "apply", "finetune/dataset.json", "--why", "old")["added"] == ["a"]
    assert show(here)["input"][1] == {"image": "finetune/shot.png"}


def test_a_whole_proposal_retires_what_it_omits_and_a_partial_one_does_not(here):
    here.apply([CASE, {"id": "b", "input": "q"}])
    assert here.apply([CASE], partial=True).to_json()["revision"] == 1
    assert here.apply([CASE]).lists["retired"] == ["b"]
    report = here.apply([{"id": "b", "input": "other"}, {"id": "a", "input": "héllo", "rubric": ["one", "two"]}])
    assert report.lists == {"added": [], "updated": ["a"], "retired": [], "restored": ["b"], "restarted": ["b"]}
    assert "class" not in show(here)


def test_every_fault_of_a_proposal_is_reported_and_nothing_is_written(here):
    bad_check = {"type": "regex", "value": "("}
    cases = [{"id": "../x", "input": "q"}, {"id": "b", "input": " "}, {"id": "c", "input": "q", "checks": [bad_check]}]
    here.write("p.json", [*cases, CASE, CASE, {"id": "d", "input": "q", "checks": [{"type": "equals"}]}])
    message = here.run("dataset", "apply", "p.json", "--why", "x", code=3).err
    for part in ("'../x' is not", "(b): input: is empty", "regular expression", "duplicate id", "needs an expected"):
        assert part in message
    assert not (here.root / "dataset").exists()


def test_ids_that_differ_only_by_case_are_refused(here):
    here.apply([CASE])
    here.write("p.json", [{"id": "A", "input": "q"}])
    assert "differ only by case" in here.run("dataset", "apply", "p.json", "--partial", "--why", "x", code=3).err


def test_a_rubric_id_is_never_reused(here):
    here.apply([CASE])
    update(here, "--rubric-drop", "r2")
    update(here, "--rubric-add", "three")
    assert rubric(here) == {"r1": "one", "r3": "three"}
    here.apply([CASE | {"rubric": [{"id": "r2", "text": "four"}, "one"]}])
    assert rubric(here) == {"r4": "four", "r1": "one"}
    assert here.rows("dataset/log/a.jsonl")[-1]["changes"] == [
        {"path": "rubric/r4", "to": "four"},
        {"path": "rubric/r3", "from": "three"},
    ]
    assert "no line 'r9'" in update(here, "--rubric-edit", "r9=x", code=2).err


def test_reordering_the_rubric_restarts_the_case(here):
    here.apply([CASE])
    [change] = here.apply([CASE | {"rubric": ["two", "one"]}]).changes
    assert change.restarts
    assert change.changes == [{"path": "rubric", "from": ["r1", "r2"], "to": ["r2", "r1"]}]


def test_a_tag_edit_keeps_verdicts_and_a_rubric_edit_drops_them(here):
    here.apply([CASE])
    here.run("dataset", "note", "a", "--verdict", "wrong", "--rubric", "r1=pass,r2=fail")
    assert update(here, "--tag-add", "new").json["restarted"] == []
    assert show(here)["questionRev"] == 1
    assert len(here.json("dataset", "ls", "--verdict", "wrong")) == 1
    assert update(here, "--rubric-edit", "r2=other").json["restarted"] == ["a"]
    assert "questionRev" not in show(here)
    here.run("dataset", "note", "a@1", "--verdict", "wrong")
    assert here.json("dataset", "ls", "--verdict", "wrong") == []


def test_a_note_written_by_zen_survives_a_tag_edit_too(here):
    here.apply([CASE])
    note = {
        "type": "note",
        "at": "2026",
        "kind": "graded",
        "caseRev": 1,
        "verdict": "right",
        "text": "",
        "by": {"host": "h"},
    }
    here.write("dataset/log/a.jsonl", (here.read("dataset/log/a.jsonl") + json.dumps(note)).encode())
    update(here, "--tag-add", "new")
    assert len(here.json("dataset", "ls", "--verdict", "right")) == 1


def test_an_override_holds_until_it_is_dropped(here):
    here.apply([CASE])
    update(here, "--set", "class=", "--rubric-edit", "r1=mine", "--override")
    assert here.apply([CASE]).to_json()["overridden"] == {"a": ["class", "rubric"]}
    assert (rubric(here)["r1"], show(here).get("class")) == ("mine", None)
    assert [one["field"] for one in here.json("dataset", "overrides")] == ["class", "rubric"]
    update(here, "--override-drop", "class")
    update(here, "--set", "input=héllo", "--override")
    here.apply([CASE | {"input": "changed"}])
    assert [show(here)[key] for key in ("class", "input", "overrides")] == ["mail", "héllo", ["input", "rubric"]]


def test_a_field_is_overridden_as_it_stands(here):
    here.apply([CASE])
    assert update(here, "--override-add", "rubric").json["restarted"] == []
    assert here.apply([CASE | {"rubric": ["other"]}]).to_json()["overridden"] == {"a": ["rubric"]}
    assert "Did you mean rubric?" in update(here, "--override-add", "rubrik", code=2).err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("--override", "nothing to change"), ("--set rubric=x", "does not take"), ("--set complexity=x", "no complexity")],
)
def test_an_update_that_cannot_be_meant_is_refused(here, flags, cause):
    here.apply([CASE])
    assert cause in update(here, *flags.split(), code=2).err


def test_unknown_keys_survive_a_rewrite(here):
    here.apply([CASE])
    here.edit("dataset/cases/a.json", '"rev"', '"theirs": [null], "rev"')
    here.edit("dataset/manifest.json", '"revision"', '"theirs": 1, "revision"')
    here.apply([CASE | {"input": "new"}])
    assert show(here)["theirs"] == [None]
    assert json.loads(here.read("dataset/manifest.json"))["theirs"] == 1


def test_own_keys_that_look_like_a_dialogue_survive_an_export_and_apply(here):
    own = {"turns": [{"user": "hi", "mood": "calm"}], "user": {"goal": "mine"}}
    here.apply([CASE])
    here.edit("dataset/cases/a.json", '"rev"', json.dumps(own)[1:-1] + ', "rev"')
    before = here.dataset.case("a")
    here.run("dataset", "export", "--format", "cases", "-o", "all.json")
    assert not here.run("dataset", "apply", "all.json", "--why", "back").err
    assert here.dataset.case("a").to_json() == before.to_json()

    here.write("new.json", json.dumps([CASE | {"turns": [{"user": "more"}]}]))
    assert "new.json: a: has a key 'turns'" in here.run("dataset", "apply", "new.json", "--why", "new", code=3).err


@pytest.mark.parametrize(
    "words",
    [
        "update a --set class=x",
        "retire a",
        "restore b",
        "undo 1",
        "reanchor a --file spec.md",
        "ignore spec.md",
        "import cases.csv",
        "apply p.json",
        "accept --all",
        "cover spec.md --heading Q --whole",
        "note a -m hello",
    ],
)
def test_a_dry_run_never_writes(here, words):
    here.apply([CASE, {"id": "b", "input": "q", "status": "retired"}])
    here.write("spec.md", "# Q\ntext\n")
    here.write("cases.csv", "input\nhello\n")
    here.write("p.json", [])
    before = here.files()
    here.run("dataset", *words.split(), "--dry-run")
    assert here.files() == before


def test_undo_makes_a_new_revision(here):
    here.apply([CASE])
    update(here, "--rubric-drop", "r2")
    assert here.json("dataset", "undo", 2, "--why", "mistake")["revision"] == 3
    assert rubric(here) == {"r1": "one", "r2": "two"}
    assert "changed again" in here.run("dataset", "undo", 2, "--why", "twice", code=3).err


def test_an_edit_made_on_a_stale_view_is_refused(here):
    here.apply([CASE])
    update(here, "--set", "notes=first", "--if-rev", 1)
    assert "after you opened it" in update(here, "--set", "notes=second", "--if-rev", 1, code=3).err
    assert show(here)["notes"] == "first"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cases/a.json", "{", "a.json: is damaged"),
        ("cases/a.json", "<<<<<<< HEAD\n", "conflict markers"),
        ("log/a.jsonl", '{"type": "no', "a.jsonl:1: is damaged"),
        ("manifest.json", "", "manifest.json: is damaged"),
        ("manifest.json", '{"version": 3}', "format version 3"),
    ],
)
def test_damage_is_named_never_skipped(here, name, content, cause):
    here.apply([CASE])
    here.run("dataset", "ls")
    here.write(f"dataset/{name}", content)
    assert cause in here.run("dataset", "ls", code=3).err


@pytest.mark.parametrize(("holder", "code"), [({"pid": os.getppid()}, 5), ({"host": "elsewhere"}, 5), ({}, 0)])
def test_zens_lock_is_honoured_unless_its_process_is_dead(here, holder, code):
    here.apply([CASE])
    here.write("dataset/.lock", {"pid": 2**22 + 5, "host": socket.gethostname(), "startedAt": "2026"} | holder)
    update(here, "--tag-add", "x", code=code)
    assert show(here)["rev"] == (1 if code else 2)


def test_writers_at_once_mint_each_revision_once(here):
    here.apply([CASE])
    writers = [here.spawn("dataset", "update", "a", "--tag-add", f"t{n}", "--why", "x") for n in range(4)]
    writers += [here.spawn("dataset", "note", "a", "-m", f"n{n}") for n in range(2)]
    assert [writer.communicate() and writer.returncode for writer in writers] == [0] * 6
    assert [row["rev"] for row in here.rows("dataset/revisions.jsonl")] == [1, 2, 3, 4, 5]
    assert len(show(here)["tags"]) == 6
    assert len(here.rows("dataset/log/a.jsonl")) == 7


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_revision_is_all_or_nothing(tmp_path, step):
    """The process dies, with no clean-up, at each call of one system function in turn."""
    outcomes = set()
    for fatal_call in range(1, 12):
        here = Workspace(tmp_path / str(fatal_call))
        here.apply([CASE, {"id": "b", "input": "q"}])
        if not (child := os.fork()):
            calls, real = iter(range(1, 99)), getattr(os, step)
            setattr(os, step, lambda *args: os._exit(1) if next(calls) == fatal_call else real(*args))  # noqa: B023
            here.run("dataset", "retire", "a", "b", "--why", "x", code=None)
            os._exit(0)
        os.waitpid(child, 0)
        retired = len(here.json("dataset", "ls", "--status", "retired"))
        revision = here.json("dataset", "status")["revision"]
        outcomes.add((retired, revision, len(here.rows("dataset/revisions.jsonl")), len(here.json("dataset", "log"))))
        assert here.json("dataset", "retire", "a", "b", "--why", "again")["revision"] == 2
    assert (2, 2, 2, 4) in outcomes <= {(0, 1, 1, 2), (2, 2, 2, 4)}


words = st.text(min_size=1, max_size=12).filter(str.strip)
contents = st.fixed_dictionaries(
    {
        "input": words
        | st.lists(st.fixed_dictionaries({"role": st.just("user"), "content": words}), min_size=1, max_size=2)
    },
    optional={
        "class": words,
        "tags": st.lists(words, max_size=2),
        "rubric": st.lists(words, max_size=3),
        "expected": words,
        "vars": st.dictionaries(words, st.none() | st.booleans() | st.integers() | words, max_size=2),
        "checks": st.lists(st.fixed_dictionaries({"type": st.just("contains"), "value": words}), max_size=2),
    },
)
proposals = st.dictionaries(st.sampled_from("abc"), contents).map(
    lambda cases: [{"id": key} | case for key, case in cases.items()]
)


@settings(max_examples=20)
@given(history=st.lists(proposals, min_size=1, max_size=3))
def test_id_at_rev_returns_what_was_stored_and_an_export_changes_nothing(tmp_path_factory, history):
    here, stored = Workspace(tmp_path_factory.mktemp("project")), {}
    for proposal in history:
        revision = here.apply(proposal).revision
        stored |= {
            f"{key}@{revision}": json.loads(here.read(f"dataset/cases/{key}.json")) for key in here.dataset.ids()
        }
    assert not stored or here.json("dataset", "show", *stored) == list(stored.values())
    here.run("dataset", "export", "--status", "all", "-o", "out.json")
    before = here.files()
    assert here.json("dataset", "apply", "out.json", "--why", "x")["revision"] == revision
    assert here.files() == before


def test_an_export_carries_ids_overrides_status_and_history(here, tmp_path_factory):
    here.apply([CASE, {"id": "b", "input": "q"}])
    update(here, "--rubric-drop", "r1", "--override")
    here.run("dataset", "retire", "b", "--why", "dull")
    here.run("dataset", "note", "a", "--verdict", "wrong")
    plain, whole = (Workspace(tmp_path_factory.mktemp("other")) for _ in range(2))
    for other, flags in ((plain, ["--status", "all"]), (whole, ["--history"])):
        here.run("dataset", "export", *flags, "-o", other.root / "in.json")
        other.run("dataset", "apply", "in.json", "--why", "moved")
        assert (rubric(other), show(other)["overrides"], show(other, "b")["status"]) == (
            {"r2": "two"},
            ["rubric"],
            "retired",
        )
    assert whole.json("dataset", "log") == here.json("dataset", "log")
    assert show(whole, "a@1") == show(here, "a@1")
