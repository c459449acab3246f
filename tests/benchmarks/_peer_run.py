"""The same work in pydantic-evals: `_peer_run.py CASES.json URL MODEL`. Prints how many passed."""

import json
import sys
from pathlib import Path

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Contains
from pydantic_evals.reporting import EvaluationReportAdapter

cases_file, url, model = sys.argv[1:]
agent = Agent(OpenAIChatModel(model, provider=OpenAIProvider(base_url=url, api_key="unused")))
cases = [Case(name=case["id"], inputs=case["input"]) for case in json.loads(Path(cases_file).read_text())["cases"]]


async def answer(question):
    return (await agent.run(question)).output


dataset = Dataset(name="speed", cases=cases, evaluators=[Contains(value="answer")])
report = dataset.evaluate_sync(answer, max_concurrency=32, progress=False)
Path("peer-report.json").write_bytes(EvaluationReportAdapter.dump_json(report))
print(sum(all(one.value for one in case.assertions.values()) for case in report.cases))
