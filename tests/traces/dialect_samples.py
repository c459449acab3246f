"""One exchange in each dialect. tests/frameworks/test_makers_types.py holds them against their makers' types."""

QUESTION, ANSWER, RESULT = "Refund order 7.", "It is refunded.", "refund 31 is booked"
ORDER = {"order": 7}
ARGUMENTS = '{"order": 7}'
ASK = {"role": "user", "content": QUESTION}
SAY = {"role": "assistant", "content": ANSWER}


def said(role, *parts, key="content"):
    return {"role": role, key: list(parts)}


def typed(kind, **fields):
    return {"type": kind, **fields}


def item(kind, **fields):
    return typed(kind, id="i", call_id="c", status="completed") | fields


def gemini(*between, last=({"text": "It is ref"}, {"text": "unded."})):
    return [said("user", {"text": QUESTION}, key="parts"), *between, said("model", *last, key="parts")]


def genai(*between):
    ask, say = (typed("text", content=words) for words in (QUESTION, ANSWER))
    return [said("user", ask, key="parts"), *between, said("assistant", say, key="parts")]


def ui(part):
    ask, say = (typed("text", text=words) for words in (QUESTION, ANSWER))
    parts = [typed("step-start"), part, typed("step-start"), say]
    return [{"id": "u", "role": "user", "parts": [ask]}, {"id": "a", "role": "assistant", "parts": parts}]


def sharegpt(*between):
    return [{"from": who, "value": words} for who, words in (("human", QUESTION), *between, ("gpt", ANSWER))]


def exited(code):
    return [{"stdout": RESULT, "stderr": "", "outcome": typed("exit", exit_code=code)}]


def chat(call):
    return [
        ASK,
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": RESULT},
        SAY,
    ]


def ai_sdk(output):
    call = typed("tool-call", toolCallId="c", toolName="refund", input=ORDER)
    return [
        ASK,
        said("assistant", call),
        said("tool", typed("tool-result", toolCallId="c", toolName="refund", output=output)),
        SAY,
    ]


SHELL = item("shell_call", action={"commands": ["refund 7"]})
PATCH = item("apply_patch_call", operation=typed("delete_file", path="order-7"))
MCP = {"name": "refund", "arguments": ARGUMENTS, "server_label": "shop"}
APPROVAL = typed("mcp_approval_request", id="r", **MCP)
LOCAL = typed("exec", command=["refund"], env={})
CALL = '{"name": "refund", "arguments": {"order": 7}}'
REFUND = {"name": "refund", "input": ORDER}
FAILED = REFUND | {"failed": True}

# By "maker/name": the messages, the one call that they hold, and whether its result is RESULT.
SAMPLES = {
    "chat/function": (
        chat(typed("function", id="c", function={"name": "refund", "arguments": ARGUMENTS})),
        REFUND,
        True,
    ),
    "chat/custom": (
        chat(typed("custom", id="c", custom={"name": "refund", "input": "7"})),
        REFUND | {"input": "7"},
        True,
    ),
    "responses/function": (
        [
            ASK,
            item("function_call", name="refund", arguments=ARGUMENTS),
            item("function_call_output", output=RESULT),
            SAY,
        ],
        REFUND,
        True,
    ),
    "responses/shell": (
        [ASK, SHELL, item("shell_call_output", output=exited(0)), SAY],
        {"name": "shell", "input": {"action": SHELL["action"]}},
        True,
    ),
    "responses/failed shell": (
        [ASK, SHELL, item("shell_call_output", output=exited(1)), SAY],
        {"name": "shell", "input": {"action": SHELL["action"]}, "failed": True},
        True,
    ),
    "responses/local shell": (
        [ASK, item("local_shell_call", action=LOCAL), typed("local_shell_call_output", id="c", output=RESULT), SAY],
        {"name": "local_shell", "input": {"action": LOCAL}},
        True,
    ),
    "responses/patch": (
        [ASK, PATCH, item("apply_patch_call_output", output=RESULT), SAY],
        {"name": "apply_patch", "input": {"operation": PATCH["operation"]}},
        True,
    ),
    "responses/computer": (
        [
            ASK,
            item("computer_call", action=typed("wait"), pending_safety_checks=[]),
            item("computer_call_output", output=typed("computer_screenshot", file_id="f")),
            SAY,
        ],
        {"name": "computer", "input": {"action": typed("wait")}},
        False,
    ),
    "responses/approved": (
        [
            ASK,
            APPROVAL,
            typed("mcp_approval_response", approval_request_id="r", approve=True),
            typed("mcp_call", id="m", approval_request_id="r", output=RESULT, **MCP),
            SAY,
        ],
        REFUND,
        True,
    ),
    "responses/denied": (
        [ASK, APPROVAL, typed("mcp_approval_response", approval_request_id="r", approve=False), SAY],
        FAILED,
        False,
    ),
    "anthropic/tool": (
        [
            ASK,
            said("assistant", typed("thinking", thinking="Hm.", signature="s"), typed("tool_use", id="c", **REFUND)),
            said("user", typed("tool_result", tool_use_id="c", content=[typed("text", text=RESULT)])),
            SAY,
        ],
        REFUND,
        True,
    ),
    "anthropic/server tool": (
        [
            ASK,
            said(
                "assistant",
                typed("text", text="I may have to decline."),
                typed("mcp_tool_use", id="c", server_name="shop", **REFUND),
                typed("mcp_tool_result", tool_use_id="c", content=RESULT, is_error=True),
                typed("text", text=ANSWER),
            ),
        ],
        FAILED,
        True,
    ),
    **{
        f"gemini/{call}": (
            gemini(
                said("model", {"text": "Hm.", "thought": True}, {call: {"name": "refund", "args": ORDER}}, key="parts"),
                said("user", {result: {"name": "refund", "response": {"output": RESULT}}}, key="parts"),
            ),
            REFUND,
            True,
        )
        for call, result in (("functionCall", "functionResponse"), ("function_call", "function_response"))
    },
    "gemini/code": (
        gemini(
            last=[
                {"executableCode": {"language": "PYTHON", "code": "refund(7)"}},
                {"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": RESULT}},
                {"text": ANSWER},
            ]
        ),
        {"name": "code_execution", "input": {"language": "PYTHON", "code": "refund(7)"}},
        True,
    ),
    "genai/tool": (
        genai(
            said("assistant", typed("tool_call", id="c", name="refund", arguments=ORDER), key="parts"),
            said("tool", typed("tool_call_response", id="c", response=RESULT), key="parts"),
        ),
        REFUND,
        True,
    ),
    "genai/server tool": (
        genai(
            said(
                "assistant",
                typed("server_tool_call", id="c", name="refund", server_tool_call=ORDER),
                typed("server_tool_call_response", id="c", server_tool_call_response=RESULT),
                key="parts",
            )
        ),
        REFUND,
        True,
    ),
    "ai-sdk/tool": (ai_sdk(typed("text", value=RESULT)), REFUND, True),
    "ai-sdk/error": (ai_sdk(typed("error-text", value=RESULT)), FAILED, True),
    "ai-sdk-ui/tool": (
        ui(typed("tool-refund", toolCallId="c", state="output-available", input=ORDER, output=RESULT)),
        REFUND,
        True,
    ),
    "ai-sdk-ui/dynamic": (
        ui(
            typed(
                "dynamic-tool", toolName="refund", toolCallId="c", state="output-error", input=ORDER, errorText=RESULT
            )
        ),
        FAILED,
        True,
    ),
    "sharegpt/turns": (sharegpt(("function_call", CALL), ("observation", RESULT)), REFUND, True),
    "sharegpt/tags": (
        sharegpt(("gpt", f"<tool_call>\n{CALL}\n</tool_call>"), ("tool", f"<tool_response>{RESULT}</tool_response>")),
        REFUND,
        True,
    ),
}
