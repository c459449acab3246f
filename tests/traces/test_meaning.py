"""Comparing requests by meaning, with the mock as the embedding endpoint."""

import os
import zlib

import pytest

from casewright.embeddings.local import DEFAULT_MODEL
from casewright.operations.context import Context
from casewright.operations.traces.cases import coverage
from tests.model_server import Raw
from tests.traces.test_review import batch, chat

KINDS = {
    "refund": ["Refund my boots", "I want my money back", "Please reimburse me", "Return the payment"],
    "login": ["Reset the password", "I am locked out", "Cannot sign in", "Forgot my credentials"],
}
CASES = {"repay": "Could you repay what I spent?", "repay-2": "Give back the sum that I paid"}


def vector(text):
    """Near to those of its kind, whatever its words."""
    own = [0.0] * 1000
    own[0 if text in (*KINDS["refund"], *CASES.values()) or "order" in text else 1] = 1
    own[2 + zlib.crc32(text.encode()) % 998] = 0.2
    return own


def embeddings(call):
    rows = [{"index": index, "embedding": vector(text)} for index, text in enumerate(call.body["input"])]
    return Raw({"data": rows[::-1]})


def configure(here, line):
    settings = here.read("casewright.toml") if (here.root / "casewright.toml").exists() else ""
    here.write("casewright.toml", f"{settings}\n[embeddings]\n{line}\n")


@pytest.fixture
def shop(here):
    batch(here, [chat(f"{kind}{n}", text) for kind, texts in KINDS.items() for n, text in enumerate(texts)])
    here.apply([{"id": key, "input": text, "rubric": ["Is kind"]} for key, text in CASES.items()])
    return here


@pytest.fixture
def endpoint(shop, server, monkeypatch):
    monkeypatch.setenv("VECTORS_KEY", "sk-of-the-endpoint")
    shop.model("vectors", server, api_key_env="VECTORS_KEY", retries=0)
    configure(shop, 'target = "vectors"')
    server.answer = embeddings
    return server


def test_a_case_in_other_words_covers_its_traffic_and_no_text_is_sent_twice(shop, endpoint):
    [gap] = shop.json("traces", "coverage", "prod")["gaps"]
    assert (sorted(gap["traces"]), gap["cases"]) == ([f"login{n}" for n in range(4)], 0)
    [call] = endpoint.calls
    assert (call.path, call.body["model"]) == ("/v1/embeddings", "vectors")
    assert call.headers["authorization"] == "Bearer sk-of-the-endpoint"
    shop.run("traces", "promote", "prod", "login0")
    assert shop.json("traces", "coverage")["gaps"] == [] and len(endpoint.calls) == 1


def test_a_request_that_is_repeated_word_for_word_is_a_gap_only_without_a_case(shop, endpoint):
    repeats = [chat(f"{kind}{n}", texts[0]) for kind, texts in KINDS.items() for n in range(9)]
    shop.write("again.json", repeats)
    shop.run("traces", "import", "again.json", "--case", "id")
    [gap] = shop.json("traces", "coverage", "again")["gaps"]
    assert sorted(gap["traces"]) == [f"login{n}" for n in range(9)]
    assert {"again/login0", "prod/login0"} <= set(shop.json("traces", "coverage")["gaps"][0]["names"])


@pytest.mark.parametrize(("text", "gaps"), [("locked", 1), ("reimburse", 0), ("nothing-has-this", 0)])
def test_coverage_of_one_trace_or_none(shop, endpoint, text, gaps):
    assert len(shop.json("traces", "coverage", "prod", "--text", text)["gaps"]) == gaps


def test_similar_traces_share_a_meaning_and_need_share_no_word(shop, endpoint):
    found = shop.json("traces", "similar", "prod", "login1", "--limit", 3)
    assert sorted(one["trace"] for one in found) == ["login0", "login2", "login3"]
    assert {one["similarity"] for one in found} == {round(1 / 1.04, 4)}
    assert "Only 2 newest traces of 8" in shop.run("traces", "similar", "prod", "login1", "--among", 2).err


def test_health_finds_cases_that_ask_the_same_unless_their_numbers_or_variables_differ(shop, endpoint):
    others = [{"id": "o7", "input": "Repay order 7"}, {"id": "o8", "input": "I return order 8"}]
    others += [{"id": word, "input": "Translate it", "vars": {"word": word}} for word in ("cat", "dog")]
    shop.apply(others, partial=True)
    found = shop.json("dataset", "health", "same-meaning")
    assert found["details"] == {"repay": "like repay-2 (0.96)", "repay-2": "like repay (0.96)"}
    assert found in shop.json("dataset", "health")
    shop.edit("casewright.toml", "[embeddings]\n", "[embeddings]\nsame_meaning = 0.99\n")
    assert shop.json("dataset", "health", "same-meaning")["ids"] == []


def test_without_a_model_words_are_compared_and_each_answer_says_so(shop, own_home):
    ran = shop.run("traces", "coverage", "prod")
    assert "Compared by words." in ran.out and "false alarms" in ran.err and "[embeddings]" in ran.err
    assert [one["trace"] for one in shop.json("traces", "similar", "prod", "login1")] == ["refund1"]
    assert "not looked for" in shop.run("dataset", "health").err
    assert "needs an embedding model" in shop.run("dataset", "health", "same-meaning", code=2).err
    assert not list(own_home.rglob("models"))
    configure(shop, 'model = "none"')
    assert shop.run("traces", "coverage", "prod").err == ""


def test_the_download_is_offered_with_its_size_and_can_be_declined(shop, own_home):
    asked, context = [], Context(shop.root)
    context.confirm = lambda question, default: asked.append(question) or False
    assert coverage(context, "prod").to_json()["embeddings"] is None
    assert f"{DEFAULT_MODEL} (24 MB) from Hugging Face" in asked[0] and not list(own_home.rglob("models"))


@pytest.mark.parametrize(
    ("answer", "code", "said"),
    [
        (lambda call: "A chat reply.", 2, "an embedding for each text"),
        (lambda call: Raw({"data": embeddings(call).body["data"][1:]}), 2, "an embedding for each text"),
        (lambda call: Raw({"data": [{"index": n, "embedding": [0]} for n in range(10)]}), 2, "all zeros"),
        (lambda call: Raw({"data": [{"index": n, "embedding": [1] * (n + 1)} for n in range(10)]}), 2, "sizes"),
        (lambda call: Raw({"error": "busy"}, 503), 5, "gave no embeddings"),
    ],
)
def test_a_bad_answer_is_an_error_and_spoils_no_later_one(shop, endpoint, answer, code, said):
    endpoint.answer = answer
    assert said in shop.run("traces", "coverage", "prod", code=code).err
    endpoint.answer = embeddings
    assert len(shop.json("traces", "coverage", "prod")["gaps"]) == 1


def test_a_folder_without_a_model_or_with_a_damaged_one_is_named(shop):
    shop.write("mine/tokenizer.json", "{")
    configure(shop, 'model = "mine"')
    assert "mine: is no embedding model" in shop.run("traces", "coverage", code=2).err
    shop.write("mine/model.onnx", "cut short")
    assert "mine: cannot be run" in shop.run("traces", "coverage", code=2).err


@pytest.mark.skipif("CASEWRIGHT_TEST_EMBEDDINGS" not in os.environ, reason="CASEWRIGHT_TEST_EMBEDDINGS is not set")
def test_the_default_model_is_downloaded_once_and_knows_a_rewording(shop):
    configure(shop, f'model = "{DEFAULT_MODEL}"')
    ran = shop.run("traces", "similar", "prod", "login3", "--limit", 3, "--json")
    assert "Downloading" in ran.err and sorted(one["trace"] for one in ran.json) == ["login0", "login1", "login2"]
    shop.write("casewright.toml", "")
    ran = shop.run("traces", "coverage", "--json")
    assert (ran.err, ran.json["embeddings"]) == ("", DEFAULT_MODEL)
    assert ran.json["gaps"][0]["traces"][0].startswith("login")
