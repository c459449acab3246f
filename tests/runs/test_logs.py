"""`runs import` of Inspect's logs and promptfoo's results."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

PEER_PYTHON = os.environ.get("CASEWRIGHT_TEST_PEER_PYTHON")
CREATED = "2025-03-04T10:00:00+01:00"


def sample(key, value="C", said="Paris", epoch=1, asked=None, target="Paris", **more):
    asked = asked or f"Question {key}?"
    answer = {
        "role": "assistant",
        "content": [{"type": "reasoning", "reasoning": "hm"}, {"type": "text", "text": said}],
    }
    usage = {"input_tokens": 10, "output_tokens": 4, "input_tokens_cache_read": 3, "total_cost": 0.25}
    return {
        "id": key,
        "epoch": epoch,
        "input": asked,
        "target": target,
        "messages": [{"role": "system", "content": "Be brief"}, {"role": "user", "content": asked}, answer],
        "output": {"choices": [{"message": answer, "stop_reason": "stop"}]},
        "scores": {"match": {"value": value, "explanation": "as read"}},
        "model_usage": {"lab/small": usage},
        "total_time": 1.5,
    } | more


def log(samples, model="lab/small", status="success", **spec):
    spec = {"task": "quiz", "model": model, "created": CREATED} | spec
    return {"version": 2, "status": status, "eval": spec, "samples": samples}


def save(here, name, document):
    here.write(name, json.dumps(document).encode())
    return name


def trials(here, run="r"):
    return here.json("runs", "show", run, "--trials")["results"]


def result(number, column, passed, output="Paris", **more):
    check = {"type": "equals", "value": "{{city}}"}
    return {
        "testIdx": number,
        "promptIdx": column,
        "provider": {"id": "echo"},
        "prompt": {"raw": f"Say {number}", "label": ("terse", "polite")[column]},
        "testCase": {"vars": {"question": f"Question {number}?", "city": "Paris"}, "assert": [check]},
        "response": {"output": output, "cost": 0.5, "tokenUsage": {"prompt": 9, "completion": 3, "total": 12}},
        "gradingResult": {"componentResults": [{"pass": passed, "reason": "compared", "assertion": check}]},
        "success": passed,
        "score": int(passed),
        "latencyMs": 250,
    } | more


def results(rows):
    prompts = [{"raw": "Say {{question}}"}, {"raw": "Please say {{question}}"}]
    return {"results": {"version": 3, "timestamp": "2025-03-04T09:00:00.000Z", "prompts": prompts, "results": rows}}


@pytest.mark.parametrize("packing", [None, "ZIP_DEFLATED", "ZIP_ZSTANDARD"])
def test_an_inspect_log_is_a_run(here, packing):
    samples = [sample(1), sample(1, "P", "Lyon", epoch=2), sample(2, error={"message": "down"}), sample(2, epoch=2)]
    name = "a.eval" if packing else save(here, "a.json", log(samples))
    if packing:
        zips = zipfile if sys.version_info >= (3, 14) else pytest.importorskip("backports.zstd.zipfile")
        with zips.ZipFile(here.root / name, "w", getattr(zips, packing)) as archive:
            archive.writestr("header.json", json.dumps(log(None)))
            for one in reversed(samples):
                archive.writestr(f"samples/{one['id']}_epoch_{one['epoch']}.json", json.dumps(one))
    here.run("runs", "import", name, "--name", "r", code=5)
    first, second, *_ = found = trials(here)
    assert [one["outcome"] for one in found] == ["passed", "failed", "void", "passed"]
    assert (first["output"], first["reasoning"], first["cost"], first["latency"]) == ("Paris", "hm", 0.25, 1.5)
    assert first["usage"] == {"input_tokens": 13, "output_tokens": 4, "cached_input_tokens": 3}
    assert [one["content"] for one in first["messages"]] == ["Be brief", "Question 1?", "Paris"]
    assert second["faults"] == ["its recorded score is 0.5", "match failed it: as read"]
    assert json.loads(here.read("runs/r/run.json"))["at"] == "2025-03-04T09:00:00.000Z"


def test_tool_calls_attachments_and_a_graders_tokens(here):
    call = {"id": "t", "function": "find", "arguments": {"city": "Paris"}}
    messages = [
        {"role": "user", "content": "attachment://abc"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "t", "function": "find", "content": "", "error": {"message": "no map"}},
        {"role": "assistant", "content": "Paris"},
    ]
    spent = [{"event": "model", "output": {"usage": {"input_tokens": n, "output_tokens": 1}}} for n in (5, 500)]
    events = [spent[0], {"event": "span_begin", "type": "scorers"}, spent[1]]
    one = sample(1, messages=messages, attachments={"abc": "Where?"}, events=events)
    here.run("runs", "import", save(here, "a.json", log([one])), "--name", "r")
    [trial] = trials(here)
    assert [one["content"] for one in trial["messages"]] == ["Where?", "", "no map", "Paris"]
    assert trial["tool_calls"] == [{"name": "find", "input": {"city": "Paris"}, "failed": True}]
    assert trial["usage"] == {"input_tokens": 5, "output_tokens": 1}


def test_several_scorers(here):
    values = [{"a": "C", "b": True}, {"a": "C", "b": 0.5}, {"a": "C", "b": float("nan")}]
    rows = [sample(n, scores={"both": {"value": one}}) for n, one in enumerate(values)]
    here.run("runs", "import", save(here, "a.json", log(rows)), "--name", "r")
    assert [one["outcome"] for one in trials(here)] == ["passed", "failed", "ungraded"]
    here.run("runs", "import", "a.json", "--name", "a", "--score", "both.a")
    assert [one["outcome"] for one in trials(here, "a")] == ["passed"] * 3
    assert "3 changed" in here.run("runs", "compare", "r", "a", code=2).err


def test_a_log_that_was_cancelled_cannot_be_gated(here):
    cut = log([sample(1)], status="cancelled", dataset={"sample_ids": [1, 2]}, config={"epochs": 2})
    here.run("runs", "import", save(here, "a.json", cut), "--name", "r", code=5)
    assert [one["outcome"] for one in trials(here)] == ["passed", "void", "void", "void"]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.eval", "not packed", "is not a whole Inspect log"),
        ("a.csv", "q,Named Scores,Grader Reason", "is promptfoo's table"),
        ("a.json", results([result(0, 0, False, success="false")]), "success is neither true nor false"),
        ("a.json", log([]), "holds no samples"),
        ("a.json", log([{"id": 1}]), "is not as Inspect or promptfoo writes it"),
        ("a.json", log([sample(1, 7)]), "the scorer match gave '7'"),
        ("a.json", results([result(0, 0, True, provider=None)]), "is not as Inspect or promptfoo writes it"),
    ],
)
def test_what_cannot_be_read_is_refused(here, name, content, said):
    assert said in here.run("runs", "import", save(here, name, content), code=2).err
    assert not list(here.root.glob("runs/*"))


def test_promptfoo_gives_a_run_for_each_prompt_which_can_be_gated(here):
    rows = [result(n, column, column == 1 or n < 5) for n in range(30) for column in (1, 0)]
    made = here.json("runs", "import", save(here, "out.json", results(rows)), "--name", "r")
    assert len(made["runs"]) == 2
    first = trials(here, "r-echo-terse")[0]
    assert (first["input"], first["expected"], first["cost"], first["latency"]) == ("Question 0?", "Paris", 0.5, 0.25)
    assert [one["content"] for one in first["messages"]] == ["Say 0", "Paris"]
    assert here.json("runs", "compare", "r-echo-terse", "r-echo-polite", "--gate")["decision"] == "KEEP"
    here.run("runs", "compare", "r-echo-polite", "r-echo-terse", "--no-worse", code=1)


def test_promptfoos_verdicts_hold_and_its_outages_are_no_scores(here):
    broke = {"componentResults": [{"pass": False, "metadata": {"graderError": True}}]}
    rows = [
        result(0, 0, True, score=0.55),
        result(0, 0, False, score=1, testIdx=1),
        result(2, 0, False, failureReason=2, error="503", response={"error": "503"}),
        result(3, 0, False, gradingResult=broke),
    ]
    here.write("out.jsonl", "".join(json.dumps(one) + "\n" for one in rows).encode())
    here.run("runs", "import", "out.jsonl", "--name", "r", code=5)
    found = [(one["trial"], one["outcome"]) for one in trials(here)]
    assert found == [(1, "passed"), (2, "failed"), (1, "void"), (1, "ungraded")]


def test_personal_details_are_masked_in_scorers_reasons_too(here):
    one = sample(1, said="Write to a.b@example.org", scores={"match": {"value": "I", "explanation": "a.b@example.org"}})
    here.run("runs", "import", save(here, "a.json", log([one])), "--name", "r")
    assert "example.org" not in here.read("runs/r/trials.jsonl")


def history(here):
    """Four models, each wrong once in its own way, and all against the key of case 7."""
    for model in range(4):
        rows = []
        for n in range(30):
            key = "ABCD"[n % 4]
            said = "A" if n == 7 else "ABCD"[(n + 1) % 4] if n == 10 + model else key
            rows.append(sample(n, "CI"[said != key], f"ANSWER: {said}", target=key, choices=list("wxyz")))
        save(here, f"logs/{model}.json", log(rows, f"lab/m{model}"))
    return here.json("runs", "import", "logs")


@pytest.mark.parametrize("decision", ["correct", "dismiss"])
def test_a_wrong_key_is_found_and_settled_without_a_dataset(here, decision):
    history(here)
    found = here.json("dataset", "suspects")["suspects"]
    assert [(one["case"], one["expected"], one["answer"]) for one in found] == [("7", "D", "A")]
    here.run("dataset", decision, "7", "--dry-run")
    assert not (here.root / "dataset/cases/7.json").exists()
    here.run("dataset", decision, "7")
    assert json.loads(here.read("dataset/cases/7.json"))["expected"] == ("A" if decision == "correct" else "D")
    assert here.json("dataset", "suspects")["suspects"] == []


def test_a_run_is_named_after_its_task_model_and_day(here):
    here.run("runs", "import", save(here, "a.json", log([sample(1)], task="cafe\u0301")))
    assert len(trials(here, "café-small-20250304")) == 1


def test_a_folder_is_imported_once(here):
    assert len(history(here)["runs"]) == 4
    again = here.json("runs", "import", "logs")
    assert (again["runs"], len(again["known"])) == ([], 4)


def test_the_datasets_cases_can_grade_a_log(here):
    here.apply([{"id": "capital", "input": "Question 1?", "expected": "Lyon", "checks": [{"type": "equals"}]}])
    here.run("runs", "import", save(here, "a.json", log([sample(1, "I", "Lyon")])), "--match-cases", "--name", "r")
    assert [(one["case"], one["outcome"]) for one in trials(here)] == [("capital", "passed")]
    told = here.run("runs", "import", save(here, "b.json", log([sample(2)])), "--match-cases", code=2)
    assert "no case asks 'Question 2?'" in told.err


@pytest.mark.skipif(not PEER_PYTHON, reason="CASEWRIGHT_TEST_PEER_PYTHON names a Python that has Inspect")
def test_a_log_that_inspect_wrote(here):
    script = """
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes
def answer(*_):
    output = ModelOutput.from_content("m", "Paris")
    output.usage = ModelUsage(input_tokens=2, output_tokens=1, total_tokens=3)
    return output
task = Task([Sample("France?", target="Paris"), Sample("Italy?", target="Rome")], scorer=includes(), epochs=2)
eval(task, model=get_model("mockllm/model", custom_outputs=answer), log_dir="logs", display="none")
"""
    subprocess.run([PEER_PYTHON, "-c", script], cwd=here.root, check=True)
    here.run("runs", "import", "logs", "--name", "r")
    assert [one["outcome"] for one in trials(here)] == ["passed", "passed", "failed", "failed"]
