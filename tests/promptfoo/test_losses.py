"""What an import does not carry over holds its cases back, and no key is copied."""

import json

import pytest

from tests.promptfoo.test_projects import output, start
from tests.support import needs_sandbox

KEY, SHAPED = "w4Hd82mQx71LpZr05Tc", "sk-proj-Zr05Tcw4Hd82mQx71LpAAbbCCdd"
CHECK = {"type": "contains", "value": "hi"}
TEST = {"vars": {"q": "hi"}, "assert": [CHECK]}
FIRST, SECOND, BOTH = ["001-test"], ["002-test"], ["001-test", "002-test"]
ODD = {"id": "openai:n", "config": {"novel": 1}}


def first(**keys):
    return {"tests": [TEST | keys, TEST]}


@pytest.mark.parametrize(
    ("config", "held", "said"),
    [
        (first(options={"transformVars": "({})"}), FIRST, "options.transformVars"),
        (first(options={"storeOutputAs": "earlier"}), BOTH, "storeOutputAs"),
        (first(asserts=[CHECK]), FIRST, 'did you mean "assert"'),
        (first(**{"assert": [CHECK | {"treshold": 1}]}), FIRST, "assert.treshold"),
        (first(**{"assert": [{"type": "assert-set", "assert": [CHECK], "config": {"a": 1}}]}), FIRST, "assert.config"),
        (first(vars={"q": "hi", "d": [{"doc": "file://a.txt"}]}), FIRST, "file://a.txt is within it"),
        (first(**{"assert": [{"type": "python", "value": "context.get('test',{}).get('x')"}]}), FIRST, "reads test.x,"),
        (first(**{"assert": [{"type": "llm-rubric", "value": "Kind", "provider": ODD}]}), FIRST, "novel of"),
        (first(providers=["openai:m"]) | {"providers": ["openai:m", ODD]}, SECOND, "novel of"),
        ({"scenarios": [{"config": [{}], "tests": [TEST], "novel": 1}], "tests": [TEST]}, SECOND, "scenario.novel"),
        (first() | {"defaultTest": {"options": {"novel": 1}}}, BOTH, "options.novel"),
        (first() | {"extensions": ["file://hooks.js:hook"]}, BOTH, "extensions"),
        (first() | {"evaluateOptions": {"novel": 1}}, BOTH, "evaluateOptions.novel"),
        (first() | {"env": {"OPENAI_TEMPERATURE": "1"}}, BOTH, "env.OPENAI_TEMPERATURE"),
        (first() | {"prompts": [{"raw": "{{q}}", "novel": 1}]}, BOTH, "prompts.novel"),
    ],
)
def test_what_is_not_known_holds_back_the_cases_that_it_could_affect(here, config, held, said):
    found = start(here, **config)["held_back"]
    assert list(found) == held
    assert said in found[held[0]][0]


def test_harmless_keys_and_ordinary_text_hold_nothing_back(here):
    text = {"q": "See https://docs.example/d/1AbCdEfGh2IjKlMn3 and set api_key=YOUR_API_KEY", "key": "SHOP-1234"}
    test = {"vars": text, "metadata": {"a": 1}, "assert": [{"$ref": "#/shared/one"}]}
    config = {"shared": {"one": CHECK | {"metric": "m"}}, "tags": {"a": "b"}, "evaluateOptions": {"delay": 5}}
    assert start(here, tests=[test], providers=[{"id": "echo", "delay": 5}], **config)["held_back"] == {}


def copies(here):
    (here.root / "promptfooconfig.json").unlink()
    stored = " ".join(f"{path} {content}" for path, content in here.files().items()).lower()
    return [one for one in (KEY, SHAPED) if one.lower() in stored]


KEYED = [
    {"assert": [{"type": "python", "value": "True", "config": {"apiKey": KEY}}]},
    {"assert": [{"type": "python", "value": f"ask(output, api_key='{KEY}')"}]},
    {"vars": {"q": "hi", "login": {"token": KEY}}},
    {"vars": {"q": f"Use {SHAPED}"}},
    {"description": SHAPED},
]


@pytest.mark.parametrize("keys", KEYED)
def test_a_key_in_a_test_is_taken_out(here, keys):
    found = start(here, tests=[TEST | keys])
    assert list(found["held_back"].values()) == [["it holds a key, which was taken out"]]
    assert copies(here) == []


@pytest.mark.parametrize("keys", KEYED)
def test_nor_does_an_import_of_the_tests_alone_copy_it(here, keys):
    here.write("promptfooconfig.json", {"prompts": ["{{q}}"], "tests": [TEST | keys]})
    here.run("dataset", "import", "promptfooconfig.json", "--why", "a test")
    assert copies(here) == []


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"prompts": ["{{q}}", f"Use {SHAPED}"]}, "holds a key"),
        ({"providers": [{"id": "openai:m", "config": {"passthrough": {"api_key": KEY}}}]}, "key in its params"),
        ({"providers": [{"id": "openai:m", "transform": f"sign(output, {{secret: '{KEY}'}})"}]}, "key in its code"),
        ({"providers": [{"id": "https://app.example", "config": {"body": {"auth": {"pass": KEY}}}}]}, "body.auth.pass"),
        ({"providers": [f"https://app.example/x?code={KEY}"]}, "address's `code`"),
    ],
)
def test_a_prompt_or_a_provider_with_a_key_is_refused(here, config, said):
    found = start(here, code=1, **config)
    assert said in found["not_imported"][0] and KEY not in json.dumps(found)
    assert copies(here) == []


def test_a_local_servers_key_is_given_a_place(here):
    provider = {"id": "openai:m", "config": {"apiKey": KEY, "apiBaseUrl": "http://127.0.0.1:9/v1"}}
    assert 'api_key_env = "OPENAI_API_KEY" under [targets.openai-m]' in start(here, providers=[provider])["notes"][0]


FILTERS = {
    "2.5 | round": "3",
    "(-2.5) | round": "-2",
    "0.125 | round(2)": "0.13",
    "2.1 | round(0, 'ceil')": "3",
    "[true, 1.0] | join('-')": "true-1",
    "'a-b c' | title": "A-b C",
    "[1, 2] | reverse": "2,1",
    "'a/b (c)' | urlencode": "a%2Fb%20(c)",
    "'12px' | int": "12",
    "'\"' | escape": "&quot;",
    "'a\\n\\nb' | indent(1)": "a\n \n b",
    "-7 % 3": "-1",
}


@needs_sandbox
def test_filters_mean_what_they_do_in_nunjucks(here):
    start(here, providers=["echo"], prompts=["; ".join(f"{{{{ {one} }}}}" for one in FILTERS)])
    assert output(here).split("; ") == list(FILTERS.values())


@needs_sandbox
def test_a_provider_that_is_refused_a_file_says_so(here):
    here.write("p.py", "def call_api(prompt, options, context):\n    raise PermissionError('no entry')\n")
    start(here, providers=["file://p.py"], tests=[TEST])
    assert "PermissionError: no entry (p.py, line 2). The target's `sandbox`" in here.run("run", code=None).out


@needs_sandbox
def test_a_script_that_cannot_run_is_not_left_to_a_resume(here):
    here.write("check.py", "def get_assert(output, context):\n    raise PermissionError('no entry')\n")
    start(here, providers=["echo"], tests=[TEST | {"assert": [{"type": "python", "value": "file://check.py"}]}])
    assert "Resuming alone cannot finish 1 trial" in here.run("run", code=None).out
