import json
import re

import pytest

from tests.support import picked


def verdicts(call):
    """A judge that passes a line when the output contains the line's last word."""
    output = re.search(r"<output-\w+>\n(.*)\n</output", call.text, re.DOTALL)[1]
    lines = re.findall(r"(?m)^(r\d+): .*?(\w+)$", call.text)
    return json.dumps(
        {key: {"reason": f"looked for {word}", "verdict": "pass" if word in output else "fail"} for key, word in lines}
    )


@pytest.fixture
def judged(here, server):
    """Eight cases that want `sorry` and `refund`. The model echoes; only the even ones mention a refund."""
    inputs = [f"sorry {n}" + " refund" * (n % 2 == 0) for n in range(8)]
    here.apply(
        [
            {"id": f"c{n}", "class": "ab"[n // 4], "input": text, "rubric": ["says sorry", "offers a refund"]}
            for n, text in enumerate(inputs)
        ]
    )
    here.model("m", server, retries=0)
    here.model("j", server, retries=0)
    here.judge = verdicts
    server.answer = lambda call: here.judge(call) if call.body["model"] == "j" else call.text
    here.start = lambda *flags, code=0: here.json(
        "run", "--target", "m", "--judge", "j", "--name", "r", *flags, code=code
    )
    return here


def test_a_judge_grades_each_line_with_a_reason(judged):
    assert judged.start("--dry-run")["calls"] == 16
    summary = judged.start()
    assert (summary["passed"], summary["failed"], summary["classes"]["a"]["pass_rate"]) == (4, 4, 0.5)
    lines = judged.json("runs", "show", "r", "c1")[0]["lines"]
    assert [line["automatic"] for line in lines] == [
        {"passed": True, "reason": "looked for sorry"},
        {"passed": False, "reason": "looked for refund"},
    ]


def test_an_unreadable_verdict_is_retried_once_and_is_then_a_judge_error(judged, server):
    judged.judge = lambda call: (
        verdicts(call) if "sorry 0" in call.text and "could not be used" in call.text else '{"r1": "pass"}'
    )
    summary = judged.start("--id", "c0", "--id", "c2", code=5)
    assert picked(summary, "passed", "failed", "judge_errors", "complete", "calls") == [1, 0, 1, False, 6]
    judged.judge = verdicts
    assert [judged.json("run", "--resume", "r")["passed"], len(server.calls)] == [2, 7]


def test_a_person_can_make_up_for_a_judge_error(judged):
    judged.judge = lambda call: "no idea"
    judged.start("--id", "c0", code=5)
    judged.run("runs", "grade", "r", "--queue", "judge-failed", "--rubric", "r1=pass,r2=pass")
    assert judged.json("runs", "show", "r")["complete"]


def test_an_unfilled_placeholder_never_reaches_the_judge(judged, server):
    judged.run("dataset", "update", "c3", "--rubric-add", "names {{product}}", "--why", "x")
    assert "c3, rubric line r3" in judged.run("run", "--target", "m", "--judge", "j", code=2).err
    assert server.calls == []


def test_regrading_calls_no_target_and_keeps_what_a_person_said_of_unchanged_lines(judged, server):
    judged.json("run", "--target", "m", "--name", "r")
    judged.run("runs", "grade", "r", "c1", "--rubric", "r1=fail,r2=fail")
    judged.run("dataset", "update", "c1", "--rubric-edit", "r2=says sorry", "--check-add", "max_words=5", "--why", "x")
    judged.run("dataset", "update", "c0", "--set", "input=another question", "--why", "x")
    assert judged.json("runs", "regrade", "r", "--judge", "j", "--dry-run")["calls"] == 8
    assert "c0" in judged.run("runs", "regrade", "r", "--judge", "j").err
    assert {call.body["model"] for call in server.calls[8:]} == {"j"}
    lines = judged.json("runs", "show", "r", "c1")[0]["lines"]
    assert [(line["grade"], line["person"]) for line in lines] == [("fail", "fail"), ("pass", None), ("pass", None)]
    assert judged.json("runs", "regrade", "r", "--judge", "none")["ungraded"] == 7


def test_agreement_lists_the_disputed_lines(judged):
    judged.start()
    for case, marks in {"c0": "r1=pass,r2=fail", "c1": "r1=pass,r2=fail", "c4": "r1=pass,r2=suspect"}.items():
        judged.run("runs", "grade", "r", case, "--rubric", marks)
    found = judged.json("runs", "agreement", "r")
    assert picked(found, "lines", "agreement", "sensitivity", "specificity") == [5, 0.8, 1, 0.5]
    assert found["kappa"] == pytest.approx(6 / 11)
    assert (found["classes"]["b"]["lines"], [(one["case"], one["line"]) for one in found["disputes"]]) == (
        1,
        [("c0", "r2")],
    )
    assert judged.json("runs", "grade", "r", "--queue", "disputed")["case"] == "c0"
    assert "looked for refund" in judged.run("runs", "agreement", "r").out


def test_only_blind_random_grades_correct_the_rate(judged):
    judged.start()
    for n in range(8):
        judged.run("runs", "grade", "r", f"c{n}", "--verdict", "right")
    assert judged.json("runs", "show", "r")["corrected"] is None
    shown = judged.json("runs", "grade", "r", "--queue", "random")
    assert [(line["automatic"], line["grade"]) for line in shown["lines"]] == [(None, None)] * 2
    seen = [judged.json("runs", "grade", "r", "--queue", "random", "--verdict", "wrong")["case"] for _ in range(7)]
    corrected = judged.json("runs", "show", "r")["corrected"]
    assert (seen[0], len(set(seen))) == (shown["case"], 7)
    assert picked(corrected, "graded", "pass_rate", "all_graded") == [7, 1 / 8, True]
    judged.run("runs", "grade", "r", *({f"c{n}" for n in range(8)} - {*seen}), "--clear")
    corrected = judged.json("runs", "show", "r")["corrected"]
    assert picked(corrected, "graded", "pass_rate", "judge_rate") == [7, 0, 0.5]
    judged.run("runs", "grade", "r", seen[2], "--clear")
    assert judged.json("runs", "show", "r")["corrected"]["graded"] == 2
