"""A chat endpoint that costs almost nothing. The model's name is `DELAY_MS-OUTPUT_BYTES`. Prints its port.

Offered a tool, it calls that until it has spoken `STEPS` times.
"""

import asyncio

from aiohttp import web

STEPS = 10


async def complete(request):
    body = await request.json()
    delay, size = map(int, body["model"].split("-"))
    await asyncio.sleep(delay / 1000)
    message = {"role": "assistant", "content": "the answer".ljust(size, "x")}
    step = sum(one["role"] == "assistant" for one in body["messages"]) + 1
    if is_calling := body.get("tools") and step < STEPS:
        function = {"name": "find_order", "arguments": f'{{"number": {step}}}'}
        message |= {"content": None, "tool_calls": [{"id": f"c{step}", "type": "function", "function": function}]}
    return web.json_response(
        {
            "id": "mock",
            "object": "chat.completion",
            "created": 1,
            "model": body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if is_calling else "stop"}],
            "usage": {"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 7},
        }
    )


async def serve():
    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(runner.addresses[0][1], flush=True)
    await asyncio.sleep(3600)


asyncio.run(serve())
