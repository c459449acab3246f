import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import Workspace, picked, wait_for

EQUALS = [{"type": "equals"}]


def is_running(pid):
    try:
        os.kill(pid, 0)
        with open(f"/proc/{pid}/stat") as status:  # noqa: PTH123
            return ") Z " not in status.read()
    except (ProcessLookupError, FileNotFoundError):
        return False


def counts(summary):
    return picked(summary, "passed", "failed", "ungraded", "void")


@pytest.fixture
def echo(here):
    """A finished run, `r`: one trial passes, one fails, one has rubric lines and one has nothing to judge it by."""
    here.apply(
        [
            {"id": "good", "input": "x", "expected": "x", "checks": EQUALS},
            {"id": "bad", "input": "x", "expected": "y", "checks": EQUALS},
            {"id": "prose", "input": "x", "rubric": ["one", "two"], "checks": [{"type": "max_words", "value": 1}]},
            {"id": "bare", "input": "x"},
        ]
    )
    here.program("echo", "print(request['input'])")
    here.summary = here.json("run", "--name", "r")
    return here


def test_a_run_counts_what_is_ungraded_apart(echo):
    assert counts(echo.summary) == [1, 1, 2, 0]
    assert picked(echo.summary, "run", "cases", "trials", "pass_rate", "complete") == ["r", 4, 4, 0.5, True]
    assert echo.json("runs", "show", "r") | {"calls": 4} == echo.summary
    assert "already is a run" in echo.run("run", "--name", "r", code=2).err
    echo.run("run", "--id", "good", "--min-pass", 1)
    echo.run("run", "--id", "good", "--id", "bare", "--min-pass", 1, code=1)


def test_a_persons_grade_is_a_note_and_outranks_a_check(echo):
    assert echo.json("runs", "grade", "r", "bad", "--rubric", "c1=pass")["outcome"] == "passed"
    note = echo.rows("dataset/log/bad.jsonl")[-1]
    assert picked(note, "run", "trial", "verdict", "fingerprint") == [
        "r",
        1,
        "right",
        echo.dataset.case("bad").fingerprint,
    ]
    assert echo.json("runs", "grade", "r", "prose", "--rubric", "r1=pass")["outcome"] == "ungraded"
    assert echo.json("runs", "grade", "r", "prose", "--rubric", "r2=pass")["outcome"] == "passed"
    echo.run("dataset", "note", "bare", "--run", "r", "--verdict", "wrong")
    assert counts(echo.json("runs", "show", "r")) == [3, 1, 0, 0]
    assert echo.json("runs", "grade", "r", "bad", "--clear")["outcome"] == "failed"
    assert [case["id"] for case in echo.json("dataset", "ls", "--verdict", "right")] == ["prose"]


def test_a_stale_run_cannot_grade_a_new_rubric(echo):
    echo.run("dataset", "update", "prose", "--rubric-edit", "r1=stricter", "--why", "x")
    echo.run("dataset", "note", "prose", "--run", "r", "--rubric", "r1=fail")
    assert echo.json("runs", "show", "r", "prose")[0]["lines"][0] | {"automatic": None} == {
        "id": "r1", "text": "one", "grade": "fail", "person": "fail", "automatic": None,
    }  # fmt: skip
    assert echo.json("dataset", "ls", "--verdict", "wrong") == []


def test_recorded_verdicts_can_be_drawn_and_yield_to_a_person(echo):
    assert echo.json("runs", "record", "r")["verdicts"] == {"good": "right", "bad": "wrong"}
    assert echo.json("runs", "record", "r")["recorded"] == 0
    assert echo.run("dataset", "sample", "--verdict", "wrong").out == "bad\n"
    echo.run("runs", "grade", "r", "bad", "--verdict", "right")
    echo.run("runs", "record", "r")
    assert echo.run("dataset", "sample", "--verdict", "wrong").out == ""


def test_a_saved_sample_can_be_run(echo):
    chosen = echo.run("dataset", "sample", "-n", 2, "--save", "two").out.split()
    echo.run("run", "--sample", "two", "--trials", 2, "--name", "s")
    assert sorted(row["case"] for row in echo.rows("runs/s/trials.jsonl")) == sorted(chosen * 2)


@pytest.mark.parametrize(
    ("prompt", "sent"),
    [
        (None, "{{tone}} hi"),
        ("Be {{ tone }}: {{input}}", "Be kind: {{tone}} hi"),
        ("Be {{tone}}.", "Be kind.\n\n{{tone}} hi"),
    ],
)
def test_what_a_command_receives(here, prompt, sent):
    here.apply([{"id": "a", "input": "{{tone}} hi", "vars": {"tone": "kind"}}])
    here.program("json_in", "print(json.dumps(request))")
    here.program("text_in", "sys.stdout.write(sys.stdin.read())", stdin="text")
    flags = ["--prompt", here.write("p.md", prompt)] if prompt else []
    for name in ("json_in", "text_in"):
        here.run("run", "--target", name, "--name", name, *flags)
    request = {"prompt": sent, "input": "{{tone}} hi", "case": "a", "vars": {"tone": "kind"}, "trial": 1}
    assert json.loads(here.json("runs", "show", "json_in", "a")[0]["output"]) == request
    assert here.json("runs", "show", "text_in", "a")[0]["output"] == sent


def test_a_command_can_ask_for_the_messages_of_every_case(here):
    here.apply([{"id": "a", "input": "hi"}])
    here.program("bot", "assert request['session']; print(json.dumps(request['messages']))", stdin="chat")
    here.run("run", "--name", "r")
    assert json.loads(here.json("runs", "show", "r", "a")[0]["output"]) == [{"role": "user", "content": "hi"}]


@pytest.mark.parametrize("placeholder", ["{{expected}}", "{{rubric}}", "{{typo}}"])
def test_an_unknown_placeholder_stops_the_run_before_any_call(echo, placeholder):
    echo.write("p.md", placeholder)
    assert placeholder in echo.run("run", "--prompt", "p.md", "--name", "s", code=2).err
    assert not (echo.root / "runs/s").exists()


secret = st.text("xyz", max_size=5).map("SECRET{}".format)


@settings(max_examples=8)
@given(rubric=st.lists(secret, max_size=2), expected=secret, check=secret, notes=secret, talk=st.booleans())
def test_nothing_that_judges_a_case_reaches_a_batch_or_a_target(tmp_path_factory, rubric, expected, check, notes, talk):
    here = Workspace(tmp_path_factory.mktemp("project"))
    asked = [{"role": "user", "content": "open question"}] if talk else "open question"
    checks = [{"type": "contains", "value": check}]
    here.apply([{"id": "a", "input": asked, "rubric": rubric, "expected": expected, "checks": checks, "notes": notes}])
    here.program("spy", "print(request, sys.argv, dict(os.environ))")
    here.run("run", "--name", "r")
    for seen in (here.run("dataset", "sample", "--format", "batch").out, here.read("runs/r/trials.jsonl")):
        assert "open question" in seen
        assert "SECRET" not in seen.replace(os.environ["PYTEST_CURRENT_TEST"], "").replace("_SECRET", "")


def test_trials_run_at_the_same_time(here):
    here.apply([{"id": name, "input": "q"} for name in "abc"])
    meet = """
        open(request['case'] + '.here', 'w').close()
        while not all(os.path.exists(name + '.here') for name in 'abc'):
            time.sleep(0.01)
        """
    here.program("meet", meet, timeout=20)
    assert here.json("run", "--concurrency", 3)["void"] == 0


def test_a_timeout_ends_the_whole_process_group(here):
    here.apply([{"id": "a", "input": "q"}])
    body = """
        if child := os.fork():
            print(child, file=open('child', 'w'), flush=True)
        time.sleep(600)
        """
    here.program("slow", body, timeout=2)
    assert "timed out after 2 s" in here.run("run").out
    wait_for(lambda: not is_running(int(here.read("child"))))


def test_an_outage_is_void_not_failed_and_resume_tries_it_again(here):
    here.apply([{"id": name, "input": "x", "expected": "x", "checks": EQUALS} for name in "ab"])
    body = """
        sys.stderr.buffer.write(b'\\xff no luck')
        print('x')
        sys.exit(75 if request['case'] == 'b' and not os.path.exists('ok') else 0)
        """
    here.program("flaky", body)
    summary = here.json("run", "--name", "r", code=5)
    assert (counts(summary), summary["pass_rate"], summary["complete"]) == ([1, 0, 0, 1], 1, False)
    assert "no luck" in here.json("runs", "show", "r", "b")[0]["void"]
    here.write("ok", "")
    here.run("dataset", "update", "b", "--set", "expected=other", "--why", "the run keeps the case that it pinned")
    assert counts(here.json("run", "--resume", "r")) == [2, 0, 0, 0]
    assert len(here.rows("runs/r/trials.jsonl")) == 3


def test_a_missing_program_is_refused_at_once(here):
    here.apply([{"id": "a", "input": "q"}])
    here.run("targets", "add", "bot", "--", "no-such-program", "--flag")
    assert "'no-such-program' was not found" in here.run("run", code=2).err
