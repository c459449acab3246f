"""`init --from` with a promptfoo project: what `run` then sends, and to whom."""

import json
import shutil

import pytest

from tests.model_server import Raw
from tests.support import needs_sandbox

KEY = "q7Zt93kLmN0pXv41RrBw"


@pytest.fixture
def model(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    return server


def start(here, code=0, **config):
    usual = {"prompts": ["{{q}}"], "providers": ["openai:m"], "tests": [{"vars": {"q": "hi"}}]}
    here.write("promptfooconfig.json", usual | config)
    return here.json("init", "--from", "promptfooconfig.json", code=code)


def sent(here, server):
    here.run("run", code=None)
    return sorted(call.text for call in server.calls)


def output(here):
    return here.json("runs", "show", here.json("run", code=None)["run"], "001-test")[0]["output"]


def test_a_bare_run_is_the_whole_grid(here, model):
    tests = [{"vars": {"q": ["a", "b"]}, "assert": [{"type": "contains", "value": "A"}]}]
    start(here, prompts=["1 {{q}}", "2 {{ q | upper }}"], providers=["openai:m", "openai:chat:n"], tests=tests)
    arms = here.json("run")["arms"]
    assert [arm["pass_rate"] for arm in arms] == [0, 0.5, 0, 0.5]
    assert {(call.body["model"], call.text) for call in model.calls} == {
        (name, text) for name in "mn" for text in ("1 a", "1 b", "2 A", "2 B")
    }


def test_defaults_scenarios_and_references_are_resolved(here, model):
    here.write("docs/a.md", "Leave\r\n")
    here.write("docs/b.md", "Pay\n")
    here.write("default.yaml", "vars: {tone: kind, lang: en}\noptions: {suffix: '!'}")
    here.write("more/t.yaml", "- $ref: '../shared.yaml#/one'")
    here.write("shared.yaml", "one: {vars: {q: '{{tone}} ref'}}")
    here.write("t.csv", 'q,lang\n"x, y",\n')
    start(
        here,
        prompts=["{{tone}}/{{lang}}/{{q}}"],
        defaultTest="file://default.yaml",
        tests=[{"vars": {"q": "file://docs/*.md"}}, "file://more/*.yaml", "file://t.csv"],
        scenarios=[{"config": [{"vars": {"lang": "fr"}}, {"vars": {"lang": "de"}}], "tests": [{"vars": {"q": "s"}}]}],
    )
    expected = ["kind//x, y!", "kind/de/s!", "kind/en/Leave!", "kind/en/Pay!", "kind/en/kind ref!", "kind/fr/s!"]
    assert sent(here, model) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("chat.json", '[{"role": "system", "content": "file://system.txt"}, {"role": "user", "content": "{{q}}"}]'),
        ("chat.yaml", "- {role: system, content: Be brief.}\n- {role: user, content: '{{q}}'}"),
        ("chat.j2", '[{"role": "system", "content": "Be brief."}, {"role": "user", "content": {{q | dump}}}]'),
    ],
)
def test_a_chat_prompt_is_sent_as_messages(here, model, name, text):
    here.write(name, text)
    here.write("system.txt", "Be brief.")
    start(here, prompts=[f"file://{name}"], tests=[{"vars": {"q": 'a "b"\nc'}}])
    here.run("run")
    expected = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": 'a "b"\nc'}]
    assert model.calls[0].body["messages"] == expected


def test_filters_choose_the_cells_of_the_grid(here, model):
    prompts = [{"label": "a", "raw": "a{{q}}"}, {"label": "b", "raw": "b{{q}}", "config": {"temperature": 1}}]
    providers = ["openai:m", {"id": "openai:n", "label": "few", "prompts": ["a"]}]
    tests = [{"vars": {"q": 1}}, {"vars": {"q": 2}, "prompts": ["b"]}, {"vars": {"q": 3}, "providers": ["few"]}]
    start(here, prompts=prompts, providers=providers, tests=tests, defaultTest={"assert": [{"type": "is-json"}]})
    here.run("run")
    cells = sorted((call.body["model"], call.text, call.body["temperature"]) for call in model.calls)
    assert cells == [("m", "a1", 0), ("m", "b1", 1), ("m", "b2", 1), ("n", "a1", 0), ("n", "a3", 0)]


@pytest.mark.parametrize("value", ["file://gone.md", "file://make.py", "file://../outside.txt", "file://.env"])
def test_a_lost_variable_holds_its_case_back(here, model, value):
    here.write("make.py", "open('ran', 'w')")
    here.write(".env", "A=b")
    (here.root.parent / "outside.txt").write_text("private")
    found = start(here, tests=[{"vars": {"q": value}}, {"vars": {"q": "fine"}}])
    assert list(found["held_back"]) == ["001-test"]
    assert sent(here, model) == ["fine"]
    assert not (here.root / "ran").exists()


@pytest.mark.parametrize(
    ("provider", "path"),
    [
        ("anthropic:messages:m", "/v1/messages"),
        ("azure:chat:m", "/openai/deployments/m/chat/completions?api-version=2024-12-01-preview"),
        ("google:m", "/v1beta/openai/chat/completions"),
        ("ollama:chat:m", "/v1/chat/completions"),
        ("openrouter:m", "/chat/completions"),
    ],
)
def test_a_model_is_called_at_its_address(here, server, provider, path):
    config = {"apiBaseUrl": server.url.removesuffix("/v1"), "temperature": 0.5}
    start(here, providers=[{"id": provider, "config": config}])
    assert output(here) == "hi"
    assert (server.calls[0].path, server.calls[0].body["temperature"]) == (path, 0.5)


def test_no_key_is_copied(here):
    providers = [
        {"id": "openai:m", "config": {"apiKey": KEY}},
        {"id": "openai:n", "config": {"apiBaseUrl": "https://models.example/v1"}},
        {"id": "https://app.example", "config": {"headers": {"Authorization": f"Bearer {KEY}"}, "body": {"a": 1}}},
        {"id": "https://app.example", "config": {"body": {"api_key": KEY}}},
    ]
    found = start(here, code=1, providers=providers, env={"MY_TOKEN": KEY + "2"}, prompts=["a", "{{env.MY_TOKEN}}"])
    (here.root / "promptfooconfig.json").unlink()
    assert KEY not in json.dumps(found)
    assert not [path for path, content in here.files().items() if KEY.encode() in content]
    assert here.read("casewright.toml").count("api_key_env") == 1
    assert "Bearer ${HTTP_AUTHORIZATION}" in here.read("casewright.toml")


@pytest.mark.parametrize(
    "transform",
    [
        "json.data[0].text",
        pytest.param(
            "(json) => ({output: json.data.map((one) => one.text).join('')})",
            marks=[needs_sandbox, pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")],
        ),
    ],
)
def test_an_endpoint_is_asked_and_read_as_it_was(here, server, transform):
    server.answer = lambda call: Raw({"data": [{"text": f"{call.body['ask']}|{call.body['raw']}"}]})
    config = {"method": "POST", "body": {"ask": "{{prompt}}", "raw": "{{input}}"}, "transformResponse": transform}
    start(
        here,
        prompts=["Say {{input}}"],
        providers=[{"id": server.url, "config": config}],
        tests=[{"vars": {"input": "x"}}],
    )
    assert output(here) == "Say x|x"


@needs_sandbox
@pytest.mark.parametrize(
    ("provider", "expected"),
    [
        ("echo", "hi"),
        ({"id": "file://app/p.py", "config": {"n": 2}}, "hihi hi data"),
        ("python:app/p.py:peek", "False"),
        ("exec:sh app/e.sh", "got hi"),
        ({"id": "echo", "transform": "file://app/p.py"}, "HI"),
    ],
)
def test_a_program_is_called_as_it_was_and_confined(here, provider, expected):
    here.write("app/e.sh", 'echo "got $1"')
    here.write("app/d.txt", "data")
    here.write("app/words.py", "DATA = open('app/d.txt').read()")
    source = """
        import os, words
        def call_api(prompt, options, context):
            print("chatter")
            return {"output": f"{prompt * options['config']['n']} {context['vars']['q']} {words.DATA}"}
        async def peek(*_): return {"output": str(os.path.exists("dataset"))}
        def get_transform(output, context): return output.upper()
    """
    here.write("app/p.py", source)
    start(here, providers=[provider])
    assert output(here) == expected


def test_what_cannot_be_imported_is_named(here, model):
    found = start(
        here, code=1, prompts=["{{q}}", "file://p.py:make", "{{q | mine}}"], providers=["openai:m", "other:x"]
    )
    assert [one.split()[1] for one in found["not_imported"]] == ["prompt", "prompt", "provider"]
    assert sent(here, model) == ["hi"]


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"tests": "file://gone.csv"}, "matches no file"),
        ({"tests": [{"$ref": "#/tests/0"}]}, "go in a circle"),
        ({"tests": [{"$ref": "#/nothing"}]}, "leads nowhere"),
        ({"tests": "file://empty.csv"}, "holds no test"),
        ({"tests": [3]}, "is not a mapping"),
        ({"tests": [{"vars": {name: list("abcdefghij") for name in "abcdefgh"}}]}, "more than 100,000 tests"),
        ({"prompts": ["file://../p.txt"]}, "outside the project"),
        ({"evaluateOptions": {"repeat": "often"}}, "repeat"),
    ],
)
def test_a_faulty_configuration_writes_nothing(here, config, said):
    here.write("c.json", {"prompts": ["a"], "providers": ["echo"]} | config)
    here.write("empty.csv", "q,__expected\n")
    before = here.files()
    ran = here.run("init", "--from", "c.json", code=None)
    assert ran.code > 1
    assert said in ran.err
    assert here.files() == before


def test_a_project_keeps_what_it_had(here, model):
    here.model("openai-m", model)
    here.apply([{"id": "own", "input": "mine"}])
    here.write("prompts/prompt-1.njk", "kept")
    assert not start(here)["is_default"]
    here.run("run", "promptfoo")
    assert [call.text for call in model.calls] == ["hi"]
    assert here.read("prompts/prompt-1.njk") == "kept"
    assert "already is an eval" in here.run("init", "--from", "promptfooconfig.json", code=2).err


def test_a_second_import_stays_out_of_the_first(here, model):
    start(here)
    here.write("more.json", {"prompts": ["two {{q}}"], "providers": ["openai:m"], "tests": [{"vars": {"q": "b"}}]})
    here.run("init", "--from", "more.json")
    assert sent(here, model) == ["hi"]
    here.run("run", "more")
    assert [call.text for call in model.calls] == ["hi", "two b"]


def test_a_case_that_cannot_fill_a_prompt_is_held_back(here, model):
    tests = [{"vars": {"q": "{{env.LIST}}"}}, {"vars": {"q": "no JSON"}}]
    found = start(here, prompts=["{{ (q | load)[0] }}"], tests=tests, env={"LIST": "[7]"})
    assert list(found["held_back"]) == ["002-test"]
    assert sent(here, model) == ["7"]


def test_the_grader_becomes_the_judge_and_ci_takes_the_eval(here, model):
    tests = [
        {"vars": {"q": name}, "assert": [{"type": "llm-rubric", "value": "Kind", "provider": f"openai:{name}"}]}
        for name in "aab"
    ]
    assert list(start(here, tests=tests, prompts=["{{q}}", "x {{q}}"])["held_back"]) == ["003-test"]
    here.run("ci", "--dry-run")
    here.run("run", code=None)
    assert {call.body["model"] for call in model.calls} == {"m", "a"}


def test_without_its_prompts_no_case_is_run(here, model):
    assert list(start(here, code=1, prompts=["file://p.py:make"])["held_back"]) == ["001-test"]
    assert "held back" in here.run("run", code=2).err
    assert not model.calls


def test_a_whole_number_is_written_as_javascript_does(here, model):
    start(here, prompts=["n {{q | dump}}"], tests=[{"vars": {"q": {"a": [2.0, 2.5]}}}])
    assert sent(here, model) == ['n {"a":[2,2.5]}']


@needs_sandbox
@pytest.mark.skipif(not shutil.which("node"), reason="node is not installed")
@pytest.mark.parametrize(("more", "code"), [({}, "output.a === 1"), ({"transform": "'' + output.a"}, "output === '1'")])
def test_code_is_given_a_structured_output_as_an_object(here, model, more, code):
    provider = {"id": "openai:m", "config": {"response_format": {"type": "json_schema"}}} | more
    tests = [{"vars": {"q": ['{"a": 1}', '{"a": 2}']}, "assert": [{"type": "javascript", "value": code}]}]
    start(here, providers=[provider], tests=tests)
    assert here.json("run")["pass_rate"] == 0.5


@pytest.mark.parametrize(
    ("template", "value", "expected"),
    [
        ("{% for k, v in q %}{{k}}={{v}};{% endfor %}", {"pens": 2, "ink": 1}, "pens=2;ink=1;"),
        ("{% if q and not q.x %}yes{% else %}no{% endif %} {{ 'a' if not q else 'b' }}", [], "yes b"),
        ("{{ q | truncate(9) }}", "a tall cat naps", "a tall..."),
    ],
)
def test_a_template_means_what_it_does_in_nunjucks(here, model, template, value, expected):
    start(here, prompts=[template], tests=[{"vars": {"q": value}}])
    assert sent(here, model) == [expected]
