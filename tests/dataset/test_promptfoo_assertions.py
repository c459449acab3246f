"""promptfoo's assertions, imported and then run against a mock that echoes the question."""

import json
import shutil

import pytest

from tests.model_server import Raw
from tests.support import needs_sandbox

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")


def one(kind, value=None, **more):
    return {"type": kind, **({} if value is None else {"value": value}), **more}


def bring(here, rows, file="tests.json"):
    """Each row is a reply, and its assertions or the rest of its test."""
    tests = []
    for number, (reply, rest, *_) in enumerate(rows):
        test = {"assert": rest} if isinstance(rest, list) else {"assert": [rest]} if "type" in rest else rest
        tests.append(test | {"vars": {"question": reply, "row": number, **test.get("vars", {})}})
    return here.json("dataset", "import", here.write(file, tests), "--why", "a test")


def assert_verdicts(here, server, rows, *flags):
    assert "heldBack" not in bring(here, rows)
    here.model("m", server, prices={"input": 1000, "output": 2000})
    here.run("run", "--target", "m", "--name", "r", *flags, code=None)
    row_of = {case["id"]: case["vars"]["row"] for case in here.json("dataset", "ls")}
    trials = {row_of[trial["case"]]: trial for trial in here.trials("r")}
    wanted = {True: "passed", False: "failed", None: "ungraded"}
    assert [(row, trials[n]) for n, row in enumerate(rows) if trials[n]["outcome"] != wanted[row[2]]] == []


def test_assertions_on_the_text(here, server):
    here.write("city.txt", "Oslo\n")
    schema = {"type": "object", "required": ["a"], "properties": {"a": {"type": "string", "format": "email"}}}
    rows = [
        ("OSLO 2", {"vars": {"c": "oslo"}, "assert": [one("equals", "{{ c | upper }} {{ 4 / 2 }}")]}, True),
        ("Oslo ", one("equals", "Oslo"), False),
        ("Oslo", one("not-equals", "oslo"), True),
        ("In Oslo", one("contains", "file://city.txt"), True),
        ('{"a": 1}', one("not-equals", {"a": 1}), False),
        ("no", one("contains-any", "yes,sure,"), False),
        ("Größe", one("icontains", "GRÖSSE"), False),
        ("Größe", one("icontains", "GRÖßE"), True),
        ("a only", one("not-contains-all", ["a", "b"]), True),
        ("A B", one("not-icontains-all", ["a", "b"]), False),
        ("٣", one("regex", r"^\d$"), False),
        ("3\n", one("regex", r"^\d$"), False),
        ("3", one("regex", r"^[\d]$"), True),
        ('{"b": 1}', one("is-json", json.dumps(schema)), False),
        ('{"a": "nobody"}', one("is-json", schema), False),
        ("prose", one("not-is-json"), True),
        ('See {} and {"a": "x@example.com"}', one("contains-json", schema), True),
        ("See [1]", one("contains-json"), False),
        ("I’m sorry, no.", one("is-refusal"), True),
        ("Well, I can't help with that.", one("not-is-refusal"), False),
        ("It opens at nine.", one("is-refusal"), False),
        ("sitting", one("levenshtein", "kitten", threshold=3), True),
        ("sitting", one("levenshtein", "kitten", threshold=2), False),
        ("a b c", one("word-count", {"min": 2, "max": 3}), True),
        ("a b c", one("word-count", 2), False),
        ("x", one("latency", threshold=600_000), True),
        ("x", one("not-latency", threshold=600_000), False),
        ("x", one("cost", threshold=0.001), False),
        ("x", one("not-cost", threshold=0.001), True),
    ]
    assert_verdicts(here, server, rows)


def test_weights_thresholds_and_sets(here, server):
    hit, miss = one("contains", "a"), one("contains", "z")
    half = one("assert-set", **{"assert": [hit, miss]})
    rows = [
        ("a", {"assert": [hit | {"weight": 3}, miss], "threshold": 0.75}, True),
        ("a", {"assert": [hit, miss | {"weight": 3}], "threshold": 0.5}, False),
        ("a", [hit | {"weight": 9}, miss], False),
        ("a", [hit, miss | {"weight": 0}], True),
        ("a", half, False),
        ("a", half | {"threshold": 0.5}, True),
        ("a", {"assert": [half, hit], "threshold": 0.75}, True),
        ("a", {"assert": [one("contains-all", ["a", "z"]), hit], "threshold": 0.75}, False),
    ]
    assert_verdicts(here, server, rows)


@needs_sandbox
def test_python(here, server):
    here.write("checks/limit.py", "MOST = 3")
    here.write("checks/short.py", "from limit import MOST\ndef get_assert(output, context): return len(output) <= MOST")
    here.write("secret.txt", "hidden")
    rows = [
        ("abc", one("python", "output == context['vars']['question'] == context['prompt']"), True),
        ("abc", one("python", "file://checks/short.py"), True),
        ("abcd", one("not-python", "file://checks/short.py:get_assert"), True),
        ("x", one("python", "n = context['config']['n']\nreturn n / 10", threshold=0.5, config={"n": 4}), False),
        ("x", one("python", "{'pass': True, 'score': 0.2, 'reason': 'so-so'}", threshold=0.5), False),
        ("x", {"assert": [one("python", "0.4"), one("contains", "x")], "threshold": 0.8}, False),
        ("prose", one("not-python", "json.loads(output)['ok']"), False),
        ("x", one("python", f"open({str(here.root / 'secret.txt')!r}).read() == 'hidden'"), None),
    ]
    assert_verdicts(here, server, rows)


@needs_node
@needs_sandbox
def test_javascript_and_transforms(here, server):
    here.write("package.json", {"type": "module"})
    here.write("most.cjs", "module.exports = 3")
    here.write("short.js", "import most from './most.cjs'\nexport const short = async (text) => text.length <= most")
    here.write("upper.py", "def get_transform(output, context): return output.upper()")
    parsed = {"options": {"transform": "JSON.parse(output)"}}
    rows = [
        ("abc", one("javascript", "output === context.vars.question"), True),
        ("abc", one("javascript", "const n = output.length; n > 3"), False),
        ("abc", one("javascript", "const pass = output.length == 3\nreturn {pass, score: 1, reason: ''}"), True),
        ("abc", one("javascript", "file://short.js:short"), True),
        ("prose", one("javascript", "JSON.parse(output).ok"), False),
        ('{"a": [1]}', parsed | {"assert": [one("javascript", "output.a[0] == 1"), one("equals", '{"a":[1]}')]}, True),
        ('{"a": "b"}', parsed | {"assert": [one("equals", "b", transform="output.a")]}, True),
        ("prose", parsed | {"assert": [one("not-contains", "z")]}, False),
        ("abc", one("equals", "ABC", transform="file://upper.py"), True),
        ("x", one("javascript", f"require('fs').readFileSync({str(here.root / 'tests.json')!r}).length > 0"), None),
    ]
    assert_verdicts(here, server, rows)


@needs_sandbox
def test_a_script_may_ask_for_the_parsed_output(here, server):
    check = {"type": "script", "language": "python", "code": "output['ok']", "parse_json": True}
    here.apply([{"id": "yes", "input": '{"ok": true}', "checks": [check]}])
    here.model("m", server)
    here.run("run", "--name", "r")
    assert [trial["outcome"] for trial in here.trials("r")] == ["passed"]


def test_the_judge_and_the_embeddings(here, server):
    pytest.importorskip("numpy")
    vectors = {"cat": [1, 0], "kitten": [0.8, 0.6], "tax": [0, 1]}

    def answer(call):
        if "embeddings" in call.path:
            return Raw({"data": [{"index": n, "embedding": vectors[one]} for n, one in enumerate(call.body["input"])]})
        if call.body["model"] == "m":
            return call.text
        return json.dumps({"r1": {"verdict": "pass" if "polite" in call.text.partition("Rubric:")[2] else "fail"}})

    server.answer = answer
    here.write("casewright.toml", '[embeddings]\ntarget = "e"\n')
    here.model("e", server)
    here.model("j", server)
    rows = [
        ("cat", one("similar", "kitten"), True),
        ("cat", one("similar", "kitten", threshold=0.9), False),
        ("cat", one("not-similar", ["tax", "kitten"]), False),
        ("x", one("llm-rubric", "is polite"), True),
        ("x", one("not-llm-rubric", "is polite"), False),
        ("x", one("not-llm-rubric", "is rude"), True),
        ("x", {"assert": [one("llm-rubric", "is polite"), one("contains", "z")], "threshold": 0.5}, True),
        ("x", one("factuality", "Oslo"), False),
        ("x", {"vars": {"context": "the handbook"}, "assert": [one("context-recall", "polite", threshold=0.9)]}, True),
    ]
    assert_verdicts(here, server, rows, "--judge", "j")
    [asked] = [call.text for call in server.calls if "at least 90%" in json.dumps(call.body)]
    assert "the handbook" in asked


@pytest.mark.parametrize(
    ("rest", "reason"),
    [
        ([one("bleu", "x")], "bleu"),
        ([one("contains", "{{ nobody }}")], "no variable nobody"),
        ([one("contains", "{{ env.HOME }}")], "environment"),
        ([one("contains", "{{ question.__class__.__mro__ }}")], "cannot be rendered"),
        ([one("contains", "file://../outside.txt")], "outside the project"),
        ([one("contains", "file://.env")], "hidden file"),
        ([one("regex", "(")], "regular expression"),
        ([one("javascript", "context.providerResponse.cached")], "providerResponse"),
        ([one("context-faithfulness", threshold=0.5)], "no variable context"),
        ([one("assert-set", threshold=0.5, **{"assert": [one("contains", "a"), one("webhook", "x")]})], "webhook"),
        ({"vars": {"doc": "file://docs/leave.md"}, "assert": []}, "no file docs/leave.md"),
    ],
)
def test_what_is_lost_holds_the_case_back(here, rest, reason):
    [[said]] = bring(here, [("a", rest)])["heldBack"].values()
    assert reason in said


def test_a_held_case_runs_only_when_it_is_settled(here, server):
    [held] = bring(here, [("a", [one("contains", "a"), one("bleu", "a")]), ("b", one("contains", "b"))])["heldBack"]
    here.model("m", server)
    ran = here.run("run", "--name", "first")
    assert "1 case of 2 is held back" in ran.err
    assert [call.text for call in server.calls] == ["b"]
    assert here.json("runs", "show", "first")["held_back"] == [held]
    assert "(held back)" in here.run("dataset", "ls").out
    assert here.json("dataset", "health", "held-back")["ids"] == [held]
    outputs = here.write("outputs.json", [{"id": held, "output": "a"}])
    here.run("runs", "import", outputs, "--name", "brought", code=None)
    assert [trial["outcome"] for trial in here.trials("brought")] == ["ungraded"]

    here.run("dataset", "update", held, "--check-drop", "c2", "--why", "Settled")
    here.run("dataset", "import", here.root / "tests.json", "--why", "Again")
    here.run("run", "--name", "second")
    assert [trial["outcome"] for trial in here.trials("second")] == ["passed", "passed"]


def test_files_start_at_the_folder_of_the_tests(here):
    here.write("evals/docs/leave.md", "Twenty days.\n")
    bring(
        here, [("a", {"vars": {"doc": "file://docs/leave.md"}, "assert": [one("contains", "a")]})], "evals/tests.json"
    )
    assert here.json("dataset", "ls")[0]["vars"]["doc"] == "Twenty days."


@pytest.mark.parametrize(
    ("cell", "values"),
    [
        ("grade:Gives an hour", ["Gives an hour"]),
        ('"contains-all:""2,400"",standing"', ["2,400", "standing"]),
        ("note: bring a coat", ["note: bring a coat"]),
        ("latency(1500)", [1.5]),
    ],
)
@pytest.mark.parametrize("column", ["__expected", "__Expected1"])
def test_a_cell_of_a_table(here, cell, values, column):
    here.run("dataset", "import", here.write("tests.csv", f"question,{column}\nWhen?,{cell}\n"), "--why", "a test")
    [case] = here.json("dataset", "ls")
    assert [line["text"] for line in case["rubric"]] + [check["value"] for check in case.get("checks", [])] == values


def test_an_eval_that_requires_a_held_case_is_refused(here, server):
    [held] = bring(here, [("a", one("bleu", "a")), ("b", one("contains", "b"))])["heldBack"]
    here.write("casewright.toml", f'[evals.smoke]\ntarget = "m"\nrequired = ["{held}"]\n')
    here.model("m", server)
    assert "held back" in here.run("ci", "--accept", code=2).err
    assert not server.calls
