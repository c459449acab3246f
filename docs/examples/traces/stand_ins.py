"""Two versions of a train timetable assistant. They are stand-ins that follow fixed rules, not language models."""

import json


def next_train(to: str):
    """Look up the next train to a station."""
    # Today nothing is cancelled, so only a recorded result can bring the failure back.
    return {"leaves": "12:00", "cancelled": False}


def live(messages):
    """The version in the log. It reads out the departure time even when the train is cancelled."""
    if messages[-1]["role"] == "user":
        station = messages[-1]["content"].rpartition(" to ")[2].rstrip("?.")
        return {"output": "", "tool_calls": [{"name": "next_train", "input": {"to": station}}]}
    return f"The next train leaves at {json.loads(messages[-1]['content'])['leaves']}."


def mended(messages):
    if messages[-1]["role"] == "tool" and json.loads(messages[-1]["content"])["cancelled"]:
        return "The next train is cancelled."
    return live(messages)
