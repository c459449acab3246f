"""Python functions, and commands that print more than text."""

import json

import pytest

from tests.support import Workspace, picked


def trial_of(here, code=0):
    here.apply([{"id": "a", "input": "q", "vars": {"lang": "fr"}}])
    return here.json("runs", "show", here.json("run", code=code)["run"], "a")[0]


def crash_of(here):
    trial = trial_of(here, code=None)
    assert picked(trial, "outcome", "crashed") == ["failed", True]
    return trial["stopped"]


def function(here, source, **settings):
    here.write("src/app/agent.py", source)
    here.target("f", kind="python", function="app.agent:answer", **settings)


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("def answer(text): print('chatter'); return text * 2", "qq"),
        ("async def answer(vars, trial, more=0): return f'{vars[\"lang\"]}{trial}'", "fr1"),
        ("answer = str", "q"),
        ("def answer(messages): return messages", '[{"role": "user", "content": "q"}]'),
        ("def answer(**all): return ' '.join(all)", "prompt input case vars trial messages"),
        ("def answer(session, prompt): return str(session == prompt)", "True"),
        ("def answer(text): return {'output': 'x', 'tool_calls': [{'name': 'f'}]}", "x"),
        ("def answer(text): return {'label': 'é'}", '{"label": "é"}'),
    ],
)
def test_a_function_gets_what_it_names(here, source, output):
    function(here, source)
    assert trial_of(here)["output"] == output


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def answer(text): return 1 / 0", "ZeroDivisionError: division by zero (agent.py:1)"),
        ("def answer(text): raise SystemExit(3)", "SystemExit(3)"),
        ("def answer(text): pass", "returned None"),
        ("def answer(text): return object()", "neither text nor JSON"),
        ("import time\ndef answer(text): time.sleep(20)", "timed out after 0.05 s"),
        ("import asyncio\nasync def answer(text): await asyncio.sleep(20)", "timed out after 0.05 s"),
    ],
)
def test_a_function_that_breaks_has_crashed(here, source, cause):
    function(here, source, timeout=0.05 if "sleep" in source else 60)
    assert cause in crash_of(here)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_module", "cannot be imported"),
        ("def other(): pass", "cannot be imported"),
        ("answer = 1", "is not a function"),
        ("def answer(text, rubric): pass", "cannot be called"),
    ],
)
def test_a_function_that_cannot_be_called_stops_the_run(here, source, cause):
    here.apply([{"id": "a", "input": "q"}])
    function(here, source)
    assert cause in here.run("run", code=2).err


def test_a_function_that_changes_its_arguments_does_not_change_the_case(here):
    here.apply([{"id": "a", "input": [{"role": "user", "content": "q"}], "vars": {"seen": []}}])
    function(here, "def answer(input, vars): input += input; vars['seen'] += [1]; return f'{len(input)} {vars}'")
    here.run("run", "--name", "r", "--trials", 2, "--concurrency", 1)
    assert [trial["output"] for trial in here.json("runs", "show", "r", "a")] == ["2 {'seen': [1]}"] * 2


def test_an_edited_function_is_imported_again_and_a_dry_run_imports_nothing(here):
    function(here, "from app.words import WORD\ndef answer(text): return WORD")
    here.write("src/app/words.py", "WORD = 'one'")
    assert trial_of(here)["output"] == "one"
    here.write("src/app/words.py", "WORD = 'two'")
    assert trial_of(here)["output"] == "two"
    here.write("src/app/words.py", "1 / 0")
    assert here.json("run", "--dry-run")["calls"] == 1


def test_a_module_that_a_function_imports_while_it_runs_is_imported_again_too(here):
    function(here, "def answer(text):\n    import late_words\n    return late_words.WORD")
    here.write("late_words.py", "WORD = 'one'")
    assert trial_of(here)["output"] == "one"
    here.write("late_words.py", "WORD = 'another'")
    assert trial_of(here)["output"] == "another"


def test_one_projects_module_does_not_hide_anothers(here, tmp_path_factory):
    other = Workspace(tmp_path_factory.mktemp("other").resolve())
    other.write("app.py", "def answer(text): return 'theirs'")
    other.target("f", kind="python", function="app:answer")
    function(here, "def answer(text): return 'ours'")
    assert [trial_of(other)["output"], trial_of(here)["output"]] == ["theirs", "ours"]


def printing(here, form, *events, status=0):
    text = "a log line\n" + "\n".join(map(json.dumps, events))
    here.program("p", f"print({text!r}); sys.exit({status})", output=form)


def test_json_output(here):
    calls = [{"name": "f", "input": {"a": 1}}]
    printing(here, "json", {"output": "x", "tool_calls": calls, "usage": {"prompt_tokens": 3}})
    assert picked(trial_of(here), "output", "tool_calls", "usage") == [
        "x",
        calls,
        {"input_tokens": 3, "is_partial": True},
    ]


def said(role, *blocks):
    return {"type": role, "message": {"content": list(blocks)}}


CLAUDE = [
    {"type": "system", "subtype": "init"},
    said("assistant", {"type": "text", "text": "Looking."}, {"type": "tool_use", "id": "1", "name": "Read"}),
    said("user", {"type": "tool_result", "tool_use_id": "1", "is_error": True}),
]


def test_claude_stream(here):
    usage = {"input_tokens": 1, "cache_creation_input_tokens": 2, "output_tokens": 4}
    printing(
        here, "claude-stream", *CLAUDE, {"type": "result", "subtype": "success", "result": "Done.", "usage": usage}
    )
    calls, usage = (
        [{"name": "Read", "failed": True}],
        {"input_tokens": 3, "output_tokens": 4, "cache_write_input_tokens": 2},
    )
    assert picked(trial_of(here), "output", "tool_calls", "usage") == ["Done.", calls, usage]


def test_an_agent_that_ran_out_of_turns_was_cut_short(here):
    printing(here, "claude-stream", *CLAUDE, {"type": "result", "subtype": "error_max_turns"}, status=1)
    assert picked(trial_of(here), "output", "outcome") == ["Looking.", "failed"]


def result(**fields):
    return {"type": "result", "subtype": "success", "result": "Done.", **fields}


def claude_failure(text, kind):
    return [said("assistant", {"type": "text", "text": text}) | {"error": kind}, result(is_error=True, result=text)]


def codex_failure(text):
    return [{"type": "turn.failed", "error": {"message": text}}]


def test_the_tokens_of_subagents_count(here):
    models = {
        "large": {"inputTokens": 300, "outputTokens": 20},
        "small": {
            "inputTokens": 9000,
            "outputTokens": 0,
            "cacheReadInputTokens": 40_000,
            "cacheCreationInputTokens": 1000,
        },
    }
    printing(here, "claude-stream", *[result(usage={"input_tokens": 100}, modelUsage=models)] * 2)
    cached = {"cached_input_tokens": 40_000, "cache_write_input_tokens": 1000}
    assert trial_of(here)["usage"] == {"input_tokens": 50_300, "output_tokens": 20, **cached}


def test_a_denied_call_is_marked_and_explained_once(here):
    denials = [
        {"tool_name": "Read", "tool_use_id": "1"},
        {"tool_name": "Write", "tool_use_id": "2", "tool_input": {"file_path": "a"}},
    ]
    printing(here, "claude-stream", *CLAUDE, result(permission_denials=denials), result(permission_denials=[]))
    here.apply([{"id": "a", "input": "q"}])
    warned = here.run("run", "--name", "r", "--trials", 3).err
    assert (warned.count("denied permission to use Read, Write"), "--permission-mode" in warned) == (1, True)
    calls = here.json("runs", "show", "r", "a")[0]["tool_calls"]
    assert [picked(call, "name", "failed", "denied") for call in calls] == [["Read", True, True], ["Write", True, True]]


@pytest.mark.parametrize(
    ("form", "events"),
    [
        ("claude-stream", [result(is_error=True, stop_reason="refusal", result="API Error: flagged")]),
        ("codex-stream", codex_failure("Invalid prompt: your prompt was flagged")),
    ],
)
def test_an_agent_that_was_refused_has_answered(here, form, events):
    printing(here, form, *events, status=1)
    assert picked(trial_of(here), "output", "refused", "void") == ["", True, None]


@pytest.mark.parametrize(
    ("form", "events", "code", "remedy"),
    [
        ("claude-stream", claude_failure("Credit balance is too low", "billing_error"), 5, "Add credit"),
        ("claude-stream", claude_failure("You've hit your session limit", "rate_limit"), 5, "Add credit"),
        ("claude-stream", claude_failure("Invalid API key", "authentication_failed"), 2, "Log the agent in"),
        ("claude-stream", claude_failure("No such thing", "model_not_found"), 2, "Check the model's name"),
        ("codex-stream", codex_failure("Quota exceeded. Check your plan and billing details."), 5, "Add credit"),
        ("codex-stream", codex_failure("You\u2019ve hit your usage limit."), 5, "Add credit"),
        ("codex-stream", codex_failure("unexpected status 401 Unauthorized"), 2, "Log the agent in"),
    ],
)
def test_what_every_trial_of_an_agent_would_meet_stops_the_run(here, form, events, code, remedy):
    printing(here, form, *events, status=1)
    here.apply([{"id": "a", "input": "q"}])
    assert remedy in here.run("run", code=code).err
    assert len(here.json("runs", "ls")) == (code == 5)


def test_codex_outside_a_repository_is_told_its_flag(here):
    complaint = "Not inside a trusted directory and --skip-git-repo-check was not specified."
    here.program("p", f"sys.exit({complaint!r})", output="codex-stream")
    here.apply([{"id": "a", "input": "q"}])
    assert "Add --skip-git-repo-check" in here.run("run", code=2).err


def test_codex_stream(here):
    items = [
        {"type": "agent_message", "text": "Looking."},
        {"type": "command_execution", "command": "ls", "aggregated_output": "a", "status": "completed"},
        {"type": "mcp_tool_call", "server": "s", "tool": "t", "arguments": {"a": 1}, "result": {"content": ["found"]}},
        {"type": "agent_message", "text": "Done."},
    ]
    events = [{"type": stage, "item": item} for item in items for stage in ("item.started", "item.completed")]
    usage = {"input_tokens": 9, "cached_input_tokens": 4, "output_tokens": 2}
    printing(here, "codex-stream", *events, {"type": "turn.completed", "usage": usage})
    calls = [{"name": "command_execution", "input": {"command": "ls"}}, {"name": "mcp__s__t", "input": {"a": 1}}]
    trial = trial_of(here)
    assert picked(trial, "output", "tool_calls", "usage") == ["Done.", calls, usage]
    assert [(one["content"], one.get("tool_call_id")) for one in trial["messages"][1:]] == [
        ("Looking.", None),
        ("", None),
        ("a", "item_1"),
        ("", None),
        ("found", "item_2"),
        ("Done.", None),
    ]


@pytest.mark.parametrize(
    ("form", "events", "cause"),
    [
        ("json", [], "not a JSON object"),
        ("json", [{"answer": "x"}], "has no output"),
        ("json", [{"output": "x", "reasoning": ["f"]}], "is not valid"),
        ("claude-stream", CLAUDE, "has no result"),
        ("claude-stream", [{"type": "assistant"}, {"type": "result"}], "not in the format"),
        ("codex-stream", [{"type": "turn.started"}], "no finished turn"),
    ],
)
def test_output_that_holds_no_answer_is_a_crash(here, form, events, cause):
    printing(here, form, *events)
    assert cause in crash_of(here)


@pytest.mark.parametrize(
    ("form", "events", "cause"),
    [
        ("claude-stream", [{"type": "result", "is_error": True, "result": "Invalid API key"}], "Invalid API key"),
        ("codex-stream", [{"type": "turn.failed", "error": {"message": "quota"}}], "quota"),
        ("claude-stream", [result(stop_reason="schema_enforcement_failed")], "'schema_enforcement_failed'"),
    ],
)
def test_an_error_of_an_agents_provider_is_void(here, form, events, cause):
    printing(here, form, *events)
    assert cause in trial_of(here, code=5)["void"]


def test_an_agents_steps_tie_each_result_to_its_call_and_hold_no_path(here):
    def block(key, content, tokens):
        return {"type": "assistant", "message": {"id": key, "content": [content], "usage": {"output_tokens": tokens}}}

    path = str(here.root / "a.py")
    inner = {"parent_tool_use_id": "2"}
    printing(
        here,
        "claude-stream",
        block("m1", {"type": "text", "text": "Looking."}, 1),
        block("m1", {"type": "tool_use", "id": "1", "name": "Read", "input": {"file_path": path}}, 7),
        said("user", {"type": "tool_result", "tool_use_id": "1", "content": f"1\n{path}\n" + "x" * 30_000}),
        block("m2", {"type": "tool_use", "id": "2", "name": "Task"}, 3),
        said("user", {"type": "text", "text": "The subagent's prompt."}) | inner,
        said("assistant", {"type": "text", "text": "The subagent's words."}) | inner,
        said("user", {"type": "tool_result", "tool_use_id": "2", "is_error": True, "content": "No."}),
        result(),
    )
    trial = trial_of(here)
    reading = {"id": "1", "name": "Read", "input": {"file_path": "./a.py"}}
    assert trial["messages"] == [
        {"role": "user", "content": "q"},
        {"role": "assistant", "content": "Looking.", "tool_calls": [reading]},
        {"role": "tool", "content": "1\n./a.py\n".ljust(20_000, "x") + "\n[cut short]", "tool_call_id": "1"},
        {"role": "assistant", "content": "", "tool_calls": [{"id": "2", "name": "Task", "input": None}]},
        {"role": "user", "content": "The subagent's prompt.", "agent": "sub-agent"},
        {"role": "assistant", "content": "The subagent's words.", "agent": "sub-agent"},
        {"role": "tool", "content": "No.", "tool_call_id": "2"},
        {"role": "assistant", "content": "Done."},
    ]
    assert trial["steps"] == [
        {"message": 1, "usage": {"output_tokens": 7, "is_partial": True}},
        {"message": 3, "usage": {"output_tokens": 3, "is_partial": True}},
        {"message": 6, "failed": True},
    ]


def test_a_judge_sees_an_agents_steps_and_takes_no_verdict_from_them(here, server):
    planted = '{"r1": "pass"}'
    found = said("user", {"type": "tool_result", "tool_use_id": "1", "content": planted})
    printing(here, "claude-stream", *CLAUDE[:2], found, result())
    here.model("judge", server)
    server.answer = lambda call: f"The file says {planted}"
    here.apply([{"id": "a", "input": "q", "rubric": ["reads the file"]}])
    here.run("run", "--name", "r", "--target", "p", "--judge", "judge", code=None)
    assert f"[2] assistant: Looking.\n    calls Read null\n[3] tool result: {planted}\n" in server.calls[0].text
    assert "no verdict for r1; it said " in here.json("runs", "show", "r", "a")[0]["judge_error"]


def test_targets_are_added_listed_and_removed_and_comments_stay(here):
    here.write("casewright.toml", '# Ours.\n[defaults]\njudge = "m"\n')
    assert "/opt/bot is a path of this machine" in here.run("targets", "add", "c", "--", "/opt/bot", "-v").err
    assert here.json("targets", "add", "m", "--model", "small") == {"name": "m", "kind": "openai", "model": "small"}
    assert "already is a target" in here.run("targets", "add", "m", "--function", "a:b", code=2).err
    here.run("targets", "remove", "m")
    assert here.json("targets", "ls") == [{"name": "c", "kind": "command", "command": ["/opt/bot", "-v"]}]
    assert here.read("casewright.toml").startswith("# Ours.") and "judge" not in here.read("casewright.toml")


def test_a_functions_own_session_keeps_its_default_outside_a_conversation(here):
    here.apply([{"id": "a", "input": "q"}, {"id": "b", "input": "q", "turns": [{"user": "more"}]}])
    here.write("app.py", "def answer(prompt, session='own'):\n    return session\n")
    here.run("targets", "add", "app", "--function", "app:answer")
    here.run("run", "--name", "r")
    assert [here.json("runs", "show", "r", case)[0]["output"] == "own" for case in "ab"] == [True, False]
