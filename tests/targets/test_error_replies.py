"""An error is not an answer, whichever kind of target gives it."""

import json

import pytest

from tests.model_server import Raw
from tests.support import picked

PASSED, CRASHED, VOID = [1, 0, 0], [0, 1, 0], [0, 0, 1]
PAGE = "<!DOCTYPE html><html><body>500 Internal Server Error</body></html>"
CHUNK = 'data: {"choices": [{"delta": {"content": "Hel"}}]}\n\n'


def counts(here):
    here.apply([{"id": "a", "input": "q", "checks": [{"type": "not_contains", "value": "sorry"}]}])
    return picked(here.json("run", code=None), "passed", "crashed", "void")


def serve(here, server, text, content_type, **settings):
    here.target("app", kind="http", url=server.url, **settings)
    server.answer = lambda call: Raw(text.encode(), 200, {"Content-Type": content_type})


def give(here, server, kind, answer, **settings):
    text = answer if isinstance(answer, str) else json.dumps(answer)
    if kind == "function":
        here.function("app", f"return {answer!r}")
    elif kind == "command":
        here.program("app", f"print({text!r})", **settings)
    else:
        serve(here, server, text, "text/html" if answer is text else "application/json")


@pytest.mark.parametrize("kind", ["function", "command", "endpoint"])
@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ({"error": "KeyError: plan"}, CRASHED),
        ('{"error": "KeyError: plan"}', CRASHED),
        ({"output": "Try later.", "error": "KeyError: plan"}, CRASHED),
        ({"Error": "boom"}, CRASHED),
        ({"success": False, "message": "Internal error"}, CRASHED),
        ({"statusCode": 500, "body": "boom"}, CRASHED),
        ([{"error": {"message": "x"}}], CRASHED),
        (PAGE, CRASHED),
        ("<br /><b>Fatal error</b>: Uncaught", CRASHED),
        (CHUNK + 'data: {"error": {"message": "x"}}\n\n', CRASHED),
        (CHUNK + "event: error\r\ndata: boom\r\n\r\n", CRASHED),
        ('{"response": "Hel"}\n{"error": "boom"}\n', CRASHED),
        ({"error": {"type": "rate_limit_error"}}, VOID),
        ({"void": "the index is being built"}, VOID),
        ({"answer": "Yes.", "error": None, "success": True}, PASSED),
        ('It prints this:\n{"error": "x"}', PASSED),
    ],
)
def test_every_kind_of_application_has_the_same_rule(here, server, kind, answer, expected):
    give(here, server, kind, answer)
    assert counts(here) == expected


@pytest.mark.parametrize("kind", ["function", "command", "endpoint"])
@pytest.mark.parametrize("answer", [PAGE, {"error": "a typing mistake"}])
def test_what_stands_under_output_is_the_answer(here, server, kind, answer):
    give(here, server, kind, {"output": answer}, output="json")
    assert counts(here) == PASSED


@pytest.mark.parametrize("text", ['{"output":"hel', "null"])
def test_broken_or_null_json_is_a_crash(here, server, text):
    serve(here, server, text, "application/json; charset=utf-8")
    assert counts(here) == CRASHED


def test_reply_may_name_an_error_in_a_list(here, server):
    serve(here, server, '[{"error": "a typing mistake"}]', "application/json", reply="[0].error")
    assert counts(here) == PASSED


def test_ci_fails_when_a_function_starts_to_return_errors(here):
    here.function("app", 'return {"error": "KeyError: plan"} if os.environ.get("BROKEN") else "fine"')
    here.write("casewright.toml", here.read("casewright.toml") + '\n[evals.e]\ntarget = "app"\n')
    assert counts(here) == PASSED
    here.run("ci", "--accept")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BROKEN", "1")
        here.run("ci", code=1)
