"""The same conversations in Inspect: `_peer_agent.py COUNT URL MODEL`. Prints how many passed, and their messages."""

import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import tool

count, url, name = sys.argv[1:]


@tool
def find_order():
    async def execute(number: int):
        """Look an order up.

        Args:
            number: Its number.
        """
        return f"order {number} is open"

    return execute


samples = [Sample(input=f"question number {n}", target="answer") for n in range(int(count))]
task = Task(dataset=samples, solver=[use_tools(find_order()), generate()], scorer=includes())
model = get_model(f"openai-api/mock/{name}", base_url=url, api_key="unused")
[log] = eval(task, model=model, max_connections=32, display="none", log_dir="peer-logs")
print(sum(one.scores["includes"].value == "C" for one in log.samples), sum(len(one.messages) for one in log.samples))
