"""The samples that the readers are tested on are what each maker's own types allow."""

import json
import subprocess

from tests.traces.dialect_samples import SAMPLES

# A field that the maker does not know is dropped when it is parsed, so each sample must also come back whole.
CHECK = """
import json, sys
from anthropic.types.beta import BetaMessageParam
from google.genai.types import Content
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputItemParam
from opentelemetry.util.genai.types import InputMessage
from pydantic import TypeAdapter

TYPES = {
    "chat": ChatCompletionMessageParam,
    "responses": ResponseInputItemParam,
    "anthropic": BetaMessageParam,
    "gemini": Content,
    "genai": InputMessage,
}
ADAPTERS = {maker: TypeAdapter(kind) for maker, kind in TYPES.items()}


def count(value):
    if isinstance(value, str | int | float | None):
        return value is not None
    fields = value if isinstance(value, dict) else getattr(value, "__dict__", None)
    return sum(map(count, fields.values() if fields else value))


def is_valid(maker, message):
    try:
        return count(ADAPTERS[maker].validate_python(message)) >= count(message)
    except ValueError:
        return False


samples = json.load(sys.stdin)
wrong = [name for name, said in samples.items() if not all(is_valid(name.split("/")[0], one) for one in said)]
print(json.dumps(wrong))
"""
MAKERS = ("chat", "responses", "anthropic", "gemini", "genai")


def test_the_samples_are_valid_and_a_wrong_one_is_not(frameworks):
    samples = {name: sample[0] for name, sample in SAMPLES.items() if name.split("/")[0] in MAKERS}
    wrong = {
        f"{maker}/wrong": json.loads(json.dumps(sample).replace('"name"', '"title"'))
        for maker in MAKERS
        for sample in [next(one for name, one in samples.items() if name.startswith(maker))]
    }
    given = json.dumps(samples | wrong)
    ran = subprocess.run([frameworks, "-c", CHECK], input=given, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout) == list(wrong)
