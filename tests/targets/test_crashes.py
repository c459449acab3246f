"""An application's own crash fails its trial, and only an outage voids it."""

import sys

import pytest

APP = """
import asyncio, json, socket, sys, traceback, types, urllib.request

def error(name, message="no", **fields):
    module, _, name = name.rpartition(".")
    made = type(name, (Exception,), {"__module__": module})(message)
    vars(made).update(fields)
    return made

def throw(error):
    raise error

def wrapped(inner, outer):
    try:
        raise inner
    except Exception as cause:
        raise outer from cause

def recovered(error):
    try:
        raise error
    except Exception:
        traceback.print_exc()

def refused():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open("http://%s:%d" % ours.getsockname())

def answered(status):
    side = "Client" if status < 500 else "Server"
    response = types.SimpleNamespace(status_code=status)
    return error("httpx.HTTPStatusError", f"{side} error '{status} X' for url 'u'\\nSee the manual.", response=response)

class VoidError(Exception):
    pass

def answer(input):
    return eval(input)

if __name__ == "__main__":
    print(json.dumps(answer(json.load(sys.stdin)["input"])))
"""
LIMITED = "error('openai.RateLimitError')"
OUTAGES = [
    "refused()",
    f"throw({LIMITED})",
    f"wrapped({LIMITED}, RuntimeError('the agent failed'))",
    f"throw(ExceptionGroup('both', [{LIMITED}, ConnectionResetError()]))",
    "throw(error('anthropic.AuthenticationError'))",
    "throw(error('litellm.exceptions.Timeout'))",
    "throw(error('requests.exceptions.ConnectionError'))",
    "throw(error('google.genai.errors.ClientError', '429 RESOURCE_EXHAUSTED. {}', code=429, response=None))",
    "throw(error('botocore.exceptions.ClientError', 'An error occurred (ThrottlingException) when calling'))",
    "throw(answered(503))",
    "throw(VoidError('the index is being rebuilt'))",
    "{'void': 'the index is being rebuilt'}",
]
CRASHES = [
    "{}['total']",
    "{}['rate limit exceeded']",
    f"recovered({LIMITED}) or 1 / 0",
    f"throw(ExceptionGroup('both', [{LIMITED}, KeyError('total')]))",
    "throw(answered(404))",
    "throw(error('openai.BadRequestError', 'Error code: 400 - {}', status_code=400))",
    "throw(error('fastapi.exceptions.HTTPException', '500: ours', status_code=500))",
    "throw(error('shop.AuthenticationError', 'wrong PIN'))",
    "throw(asyncio.CancelledError())",
    "throw(KeyboardInterrupt())",
    "throw(GeneratorExit())",
    "throw(ValueError('caf' + chr(0xDCE9)))",
    "sys.exit(0)",
    "sys.exit(3)",
    "(1 / n for n in (1, 0))",
    "{'output': None, 'error': 'KeyError: total'}",
]
KINDS = {
    "function": {"kind": "python", "function": "app:answer"},
    "interpreter": {"kind": "python", "function": "app:answer", "python": sys.executable},
    "command": {"kind": "command", "command": [sys.executable, "-S", "app.py"], "output": "json"},
}


def outcomes(here, inputs, *flags):
    """Of an application that evaluates each input, after one that it answers rightly."""
    inputs = ["{'output': 'fine'}", *inputs]
    checks = [{"type": "not_contains", "value": "wrong"}]
    here.apply([{"id": f"c{n:02}", "input": one, "checks": checks} for n, one in enumerate(inputs)])
    here.run("run", "--name", "r", *flags, code=None)
    trials = sorted(here.rows("runs/r/trials.jsonl"), key=lambda row: row["case"])
    first, *rest = ("void" if "void" in row else "crashed" if row["reply"].get("crashed") else "ok" for row in trials)
    assert first == "ok"
    return dict(zip(inputs[1:], rest, strict=True))


@pytest.mark.parametrize("kind", KINDS)
def test_only_an_outage_is_void(here, kind):
    here.write("app.py", APP)
    here.target("app", **KINDS[kind])
    assert outcomes(here, OUTAGES + CRASHES) == dict.fromkeys(OUTAGES, "void") | dict.fromkeys(CRASHES, "crashed")
    summary = here.json("runs", "show", "r")
    assert [summary[key] for key in ("passed", "failed", "void")] == [1, len(CRASHES), len(OUTAGES)]


def test_a_command_in_any_language_is_judged_by_its_status_and_its_last_error(here):
    here.program(
        "app",
        """
        status, _, said = request["input"].partition(" ")
        if status.isdigit():
            print(said, file=sys.stderr)
            sys.exit(int(status))
        """,
    )
    expected = {
        "75 the index is being rebuilt": "void",
        "7 curl: (7) Failed to connect to localhost port 1": "void",
        "1 TypeError: fetch failed\n    at main\n  [cause]: Error: connect ECONNREFUSED\n\nNode.js v22": "void",
        "1 RateLimitError: 429 Slow down\n    at main\n\nNode.js v22": "void",
        "1 Post u: dial tcp: connect: connection refused": "void",
        "1 Error: connect ECONNREFUSED\nTypeError: x is not a function\n    at main": "crashed",
        "1 connection refused, trying again\nno such order": "crashed",
        "2 ": "crashed",
    }
    assert outcomes(here, list(expected)) == expected


@pytest.mark.parametrize("python", [{}, {"python": sys.executable}])
def test_async_code_that_exits_or_cancels_ends_only_its_own_trial(here, python):
    source = "async def run(code):\n    eval(code)\n    await asyncio.sleep(0)\n"
    here.write("app.py", APP + source + "async def later(input):\n    await asyncio.gather(run(input))\n    return 'x'")
    here.target("app", kind="python", function="app:later", **python)
    inputs = ["sys.exit(0)", "throw(asyncio.CancelledError())", "asyncio.current_task().cancel()"]
    assert outcomes(here, inputs) == dict.fromkeys(inputs, "crashed")


def test_calls_that_fell_with_an_interpreter_do_not_fail_for_it(here):
    here.function(
        "app",
        """
        if input == "die":
            while not os.path.exists("waiting"):
                time.sleep(0.01)
            os._exit(1)
        if input == "wait" and not os.path.exists("waiting"):
            open("waiting", "w").close()
            time.sleep(60)
        return "fine"
        """,
        python=sys.executable,
    )
    checks = [{"type": "equals", "value": "fine"}]
    here.apply([{"id": one, "input": one, "checks": checks} for one in ("die", "wait")])
    assert here.json("run", "--name", "r", "--concurrency", 2, code=5)["void"] == 2
    resumed = here.json("run", "--resume", "r", "--concurrency", 1)
    assert (resumed["crashed"], resumed["passed"]) == (1, 1)


def test_a_judge_that_crashes_fails_nothing(here):
    here.function("app", "return 'fine'")
    here.function("judge", "return 1 / 0")
    here.apply([{"id": "a", "input": "q", "rubric": ["is kind"]}])
    summary = here.json("run", "--target", "app", "--judge", "judge", code=None)
    assert [summary[key] for key in ("passed", "failed", "judge_errors")] == [0, 0, 1]
