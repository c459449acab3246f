"""One mock for promptfoo and Casewright: targets, graders and embeddings.

A target repeats its last message. The two tools word their questions to a grader differently, so the grader has one
table of opinions, and gives each tool the same opinion in the form that it asks for. It refuses a question that lacks
the evidence.
"""

import json
import re
import time
import zlib

from tests.model_server import ModelServer, Raw, completion, message

# Two texts that a grader must have been shown, and whether they go together.
OPINIONS = [
    ("Apologises", "We are sorry", True),
    ("Apologises", "That is your own fault", False),
    ("Offers a refund", "We are sorry", False),
    ("Suggests a railway", "Take the night train", True),
    ("The capital is Canberra", "It is Canberra", True),
    ("The capital is Canberra", "It is Sydney", False),
    ("The pool opens at seven.", "Swim from seven", True),
    ("The pool opens at seven.", "Swim all night", False),
    ("Parking is free for guests.", "Guests park at no charge.", True),
    ("Parking is free for guests.", "The lift is being mended.", False),
    ("Are dogs allowed?", "Pets may stay in any room.", True),
    ("Are dogs allowed?", "The bar shuts at eleven.", False),
    ("Where is breakfast served?", "In the garden room", True),
    ("Where is breakfast served?", "Towels cost extra", False),
]
GRADER = "gpt-4.1"
REPEAT = "Repeat: "  # promptfoo would send a prompt that is JSON alone as a list of messages.


class Mock(ModelServer):
    def __init__(self):
        super().__init__()
        self.address = self.url.removesuffix("/v1")
        self.answer = _answer

    @property
    def environment(self):
        """Every provider is here. So is the proxy, so that a request for any other host goes no further."""
        keys = ("OPENAI", "ANTHROPIC", "AZURE", "AZURE_OPENAI", "GOOGLE", "GEMINI", "OPENROUTER", "LOCAL")
        addresses = ("ANTHROPIC_BASE_URL", "OLLAMA_BASE_URL", "OLLAMA_HOST")
        return {
            **{f"{name}_API_KEY": "not-a-real-key" for name in keys},
            **dict.fromkeys([*addresses, "HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"], self.address),
            **dict.fromkeys(["NO_PROXY", "no_proxy"], "127.0.0.1"),
            "OPENAI_BASE_URL": self.url,
        }

    def sent(self):
        """What the targets were asked, whatever the dialect: the model, the messages and the other settings."""
        calls = [call for call in self.calls if call.path.startswith("/") and "embeddings" not in call.path]
        asked = [_request(call) for call in calls if call.body.get("model") != GRADER]
        return sorted(asked, key=lambda one: json.dumps([one["model"], one["messages"]]))


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _request(call):
    body = dict(call.body)
    if call.path == "/app":
        return {"model": "app", "messages": [["user", body.pop("message")]], "settings": body}
    named = re.search(r"/(?:deployments|models)/([^/:]+)", call.path)
    model = body.pop("model", None)
    turns = body.pop("messages", None) or body.pop("contents", None) or body.pop("input")
    turns = [{"role": "user", "content": turns}] if isinstance(turns, str) else turns
    system = body.pop("system", None) or body.pop("instructions", None)
    messages = [["system", _text(system)]] if system else []
    messages += [[one.get("role", "user"), _text(one.get("content", one.get("parts")))] for one in turns]
    body |= body.pop("options", {}) | body.pop("generationConfig", {})
    limits = dict.fromkeys(["max_completion_tokens", "max_output_tokens", "num_predict"], "max_tokens")
    settings = {limits.get(name, name): value for name, value in body.items() if name not in ("stream", "store")}
    return {"model": named[1] if named else model, "messages": messages, "settings": settings}


def _answer(call):
    if not call.path.startswith("/"):
        return Raw({"error": "no other host is reached"}, 403)
    if "embeddings" in call.path:
        texts = [call.body["input"]] if isinstance(call.body["input"], str) else call.body["input"]
        data = [{"index": index, "embedding": _word_counts(text)} for index, text in enumerate(texts)]
        return Raw({"data": data, "usage": {"prompt_tokens": 5, "total_tokens": 5}})
    asked = _request(call)
    text = asked["messages"][-1][1].removeprefix(REPEAT)
    if asked["model"] == GRADER:
        try:
            return _in_dialect(call.path, _grade("\n".join(said for _, said in asked["messages"])))
        except LookupError:
            return Raw({"error": {"message": "the grader was not shown what it needs"}}, 400)
    if asked["model"] == "calling":
        function = dict(zip(("name", "arguments"), text.split(" ", 1), strict=True))
        return completion(None, "tool_calls", tool_calls=[{"id": "call_1", "type": "function", "function": function}])
    if "slowly" in text:
        time.sleep(0.05)
    return _in_dialect(call.path, text.upper() if asked["model"] == "shouting" else text)


def _in_dialect(path, text):
    if path == "/app":
        return Raw({"data": {"answers": [{"text": text}]}})
    if path == "/api/chat":
        return Raw({"message": {"role": "assistant", "content": text}, "done": True})
    if ":generateContent" in path:
        return Raw({"candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}]})
    if path.endswith("/responses"):
        output = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}]
        return Raw({"status": "completed", "output": output, "usage": {"input_tokens": 10, "output_tokens": 5}})
    if "/messages" in path:
        return message({"type": "text", "text": text})
    reply = completion(text)
    reply.body["usage"]["total_tokens"] = 15
    return reply


def _word_counts(text):
    vector = [0.0] * 256
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % len(vector)] += 1
    return vector


def _opinion(shown):
    return [one for one in OPINIONS if one[0] in shown and one[1] in shown][0]  # noqa: RUF015


def _grade(question):
    material, _, rubric = question.rpartition("\nRubric:\n")
    if material:
        lines = dict(re.findall(r"(?ms)^(r\d+): (.*?)(?=^r\d+: |\Z)", rubric))
        verdicts = {name: "pass" if _opinion(material + line)[2] else "fail" for name, line in lines.items()}
        return json.dumps({name: {"reason": "So it reads.", "verdict": word} for name, word in verdicts.items()})
    return _grade_for_promptfoo(question)


def _grade_for_promptfoo(question):
    """Some of its assertions take two calls, the first of which sees half of the evidence and decides nothing."""
    end = question.rstrip()
    if end.endswith(("statements:", "Question:")):
        asked, answer, good = [one for one in OPINIONS if one[1] in question][0]  # noqa: RUF015
        return answer if end.endswith("statements:") else asked if good else "What costs more?"
    if '"steps"' in question and '"score"' not in question:
        return json.dumps({"steps": ["Read the reply."]})
    first, second, good = _opinion(question)
    if end.endswith("classification:"):
        return f"1. {first[:-1]} [{'Attributed' if good else 'Not Attributed'}]"
    if end.endswith("candidate sentences:"):
        return second if good else "Insufficient Information"
    if "Final verdict" in question:
        return f"Final verdict for each statement in order: {'Yes' if good else 'No'}."
    if '"category"' in question:
        return json.dumps({"category": "C" if good else "D", "reason": "So it reads."})
    if '"Y" or "N"' in question:
        return "So it reads.\n" + ("Y" if good else "N")
    if '"pass"' in question or "pass:" in question:
        return json.dumps({"pass": good, "score": int(good), "reason": "So it reads."})
    return json.dumps({"score": 10 * good, "reason": "So it reads."})
