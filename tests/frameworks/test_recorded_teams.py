"""Teams of agents, as the frameworks' own instrumentation records them."""

import subprocess
from pathlib import Path

import pytest


@pytest.mark.parametrize(("framework", "teams"), [("openai_agents", 2), ("langgraph", 2), ("pydantic_ai", 1)])
def test_a_trace_shows_who_called_under_which_prompt(here, frameworks, tmp_path, framework, teams):
    script = Path(__file__).with_name("record_teams.py")
    subprocess.run([frameworks, script, tmp_path, framework], check=True, cwd=tmp_path)
    files = sorted(tmp_path.glob(f"{framework}-*.json"))
    assert len(files) == teams
    for file in files:
        team = file.stem.partition("-")[2]
        here.run("traces", "import", file, "--name", team)
        [trial] = here.json("runs", "show", team, "--trials")["results"]
        calls = [(call.get("agent"), call["name"]) for call in trial["tool_calls"]]
        prompts = {one.get("agent"): one["content"] for one in trial["messages"] if one["role"] == "system"}
        handoffs = [one["handoff"] for one in trial["messages"] if "handoff" in one]
        assert prompts["billing"] == "You bill."
        if team == "handoff":
            assert (calls, handoffs, trial["output"]) == ([("billing", "issue_refund")], ["billing"], "Refunded.")
        else:
            asked = [(None, "ask_billing"), (None, "ask_stock")]
            assert calls == [*asked, ("billing", "issue_refund"), ("stock", "count_stock")]
            assert (handoffs, trial["output"]) == ([], "All is settled.")
