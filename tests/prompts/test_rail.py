"""A workdir as Prompt Rail makes it, and the faults of its scripts that we do not share."""

import io
import json
import shlex
import sys

import pytest

from tests.support import SHARED_DATA, needs_shared_data, picked

SUITE = """\
    prompt_file: prompts/v0.md
    runner: sh runner.sh
    thresholds: {train: 0.9, test: 0.92}
    judge: {command: sh judge.sh, rubric: Is polite.}
    weight_judge: 0.25
    deterministic: true
    cases:
      - name: first case
        vars: {word: apple, when: 2024-01-02, flags: [true, null]}
        asserts: [{type: contains, value: APPLE, case_sensitive: true}, {type: max_chars, value: 900000}]
      - {name: 第二, vars: {word: pear, when: x, flags: y}, asserts: null}
      - {name: held, split: TEST, vars: {word: plum, when: x, flags: y}, asserts: [{type: contains, value: plum}]}
"""
RUNNER = """\
    import json, sys
    prompt = json.load(sys.stdin)["prompt"]
    sys.stderr.buffer.write(b"\\xff")
    print(prompt.upper() if "shout" in prompt else prompt)
"""


@pytest.fixture
def rail(here):
    python = shlex.quote(sys.executable)
    files = {
        "suite.yaml": SUITE,
        "prompts/v0.md": "{{word}} #when# {{flags}}",
        "config.env": "RUNNER_MODEL=small\n",
        "runner.sh": f'. "$(dirname "$0")/config.env"; exec {python} -S model.py\n',
        "model.py": RUNNER,
        "judge.sh": """cat >/dev/null; echo 'Sure: {"score": 0.6, "reasons": "curt"}'\n""",
    }
    for name, text in files.items():
        here.write(f"prompt-rail/w/{name}", text)
    return lambda verb, *words, code=0: here.run("prompt", verb, "prompt-rail/w", *words, "--json", code=code)


def shout(here):
    return here.write("next.md", "shout {{word}}"), "--hypothesis", "louder"


def test_a_workdir_runs_as_it_is_from_outside(here, rail):
    assert picked(rail("baseline").json, "train", "test") == [0.5625, 0.9]
    run = json.loads(here.read("prompt-rail/w/runs/v0.train.json"))
    first, second = run["results"]
    assert picked(first, "case", "score", "assert_score", "judge_score") == ["first case", 0.525, 0.5, 0.6]
    assert (first["output"], second["score"]) == ("apple 2024-01-02 [True, None]\n", 0.6)
    assert picked(run["by_split"]["train"], "threshold", "total_cases", "pass") == [0.9, 2, False]
    assert rail("try", *shout(here)).json["decision"] == "KEEP"
    row = here.rows("prompt-rail/w/registry.jsonl")[-1]
    assert picked(row, "decision", "parent", "suite_hash", "run_file") == [
        "KEPT",
        "v0",
        run["suite_hash"],
        "runs/v1.train.json",
    ]
    assert row["per_case"] == {"first case": 0.9, "第二": 0.6}
    files = [
        word
        for side, version in (("base", "v0"), ("cand", "v1"))
        for split in ("train", "test")
        for word in (f"--{side}-{split}", f"prompt-rail/w/runs/{version}.{split}.json")
    ]
    assert here.json("prompt", "gate", *files)["decision"] == "KEEP"


def test_a_history_that_its_scripts_wrote_goes_on(here, rail):
    rail("baseline")
    [row] = here.rows("prompt-rail/w/registry.jsonl")
    theirs = {key: row[key] for key in row.keys() - {"freeze", "prompt_hash", "calls", "holdout_looks"}}
    mistaken = [theirs | {"version": "v1", "decision": one, "aggregate_score": 1} for one in ("OVERFIT", "KEPT")]
    here.write("prompt-rail/w/registry.jsonl", "\n".join(map(json.dumps, [theirs, *mistaken])) + '\n{"version": "v')
    (here.root / "prompt-rail/w/freeze.json").unlink()
    assert (rail("best").json["version"], "is damaged" in rail("log").err) == ("v0", True)
    assert picked(rail("try", *shout(here)).json, "version", "decision") == ["v2", "KEEP"]
    assert here.read("prompt-rail/w/registry.jsonl.damaged") == '{"version": "v\n'


@pytest.mark.parametrize(("name", "old"), [("config.env", "small"), ("model.py", "shout"), ("judge.sh", "0.6")])
def test_the_freeze_covers_the_runners_files(here, rail, name, old):
    rail("baseline")
    here.edit(f"prompt-rail/w/{name}", old, "0.7")
    assert name in rail("try", *shout(here), code=2).err


@pytest.mark.parametrize(
    ("name", "old", "new", "code", "said"),
    [
        ("judge.sh", "0.6", "7", 5, "not a score from 0 to 1"),
        ("judge.sh", '"score"', "score", 5, "not a score"),
        ("judge.sh", "cat", "exit 1; cat", 5, "no verdict"),
        ("model.py", "print", "crash", 5, "no verdict"),
        ("suite.yaml", "TEST", "tset", 2, "cases[2].split"),
        ("suite.yaml", "第二", "held", 2, "several cases the name"),
        ("suite.yaml", "contains, value: plum", "regex, value: '('", 2, "not a valid regular expression"),
        ("prompts/v0.md", "word", "wrod", 2, "Did you mean word?"),
    ],
)
def test_an_error_is_never_a_score(here, rail, name, old, new, code, said):
    here.edit(f"prompt-rail/w/{name}", old, new)
    assert said in rail("baseline", code=code).err
    assert not (here.root / "prompt-rail/w/registry.jsonl").exists()


def test_a_cases_weight_and_a_long_prompt(here, rail):
    here.edit("prompt-rail/w/suite.yaml", "asserts: null", "weight: 4")
    here.edit("prompt-rail/w/prompts/v0.md", "#when#", "x" * 140_000)
    assert rail("baseline").json["train"] == (0.525 + 4 * 0.6) / 5


def test_a_target_is_a_runner_for_its_scripts(here, monkeypatch):
    here.function("echo", "return ' / '.join(one['role'] + ' ' + one['content'] for one in messages)")
    asked = json.dumps({"prompt": "Be brief.", "vars": {"input": "Why?"}})
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(asked.encode())))
    assert here.run("prompt", "call", "echo").out == "system Be brief. / user Why?"


def gated(here, runs, *flags):
    for name, run in runs.items():
        if run is not None:
            here.write(name, run)
    words = [word for name in runs for word in (f"--{name.replace('_', '-')}", name)]
    return here.run("prompt", "gate", *words, *flags, code=None).code


def run_file(split, version, score):
    results = [{"case": f"{split}{n}", "split": split, "score": score} for n in range(8)]
    return {"prompt_file": f"{version}.md", "suite_hash": "h", "aggregate_score": score, "results": results}


def test_gate_refuses_files_that_do_not_belong_together(here):
    runs = {
        f"{side}_{split}": run_file(split, side, score)
        for side, score in (("base", 0), ("cand", 1))
        for split in ("train", "test")
    }
    assert [gated(here, runs), gated(here, runs, "--rule", "evidence")] == [0, 0]
    assert gated(here, runs | {"cand_train": runs["base_train"], "cand_test": runs["base_test"]}) == 2
    assert gated(here, runs | {"base_test": runs["base_train"], "cand_test": runs["cand_train"]}) == 2
    assert gated(here, runs | {"cand_test": run_file("test", "third", 1)}) == 2


@needs_shared_data
def test_prompt_rails_decisions_less_its_faults(here):
    exact_boundary = dict.fromkeys((14, 15, 16, 22), 0)
    runner_errors = dict.fromkeys((35, 36, 37), 5)
    not_comparable = dict.fromkeys((38, 39, 43, 44, 45), 2)  # Repeated names, omissions, no hash, `{}`, no file.
    corrected = exact_boundary | runner_errors | not_comparable
    for number, row in enumerate(json.loads((SHARED_DATA / "prompt-rail/gate.json").read_text())):
        (here.root / "cand_train").unlink(missing_ok=True)
        assert gated(here, row["runs"], *row["flags"]) == corrected.get(number, row["exit_code"]), row["note"]
