"""A stand-in for a support assistant. It is NOT a language model: it matches words against its prompt.

`reply` is the project's target. It understands these lines of a prompt:

    - topic, other words: text      a policy to reply with; `[name]` in its text is one of the request's vars
    - intent: keyword, a phrase     a routing rule, in a prompt that mentions "intent"
    "some words" -> intent          an example, which outranks the rules for a message with all of those words
    Otherwise answer: text          the reply when nothing matches

It also obeys "Apologise" and "at most N policies". Without a prompt, it reads system/support.md.
"""

import re
from pathlib import Path

OWN_PROMPT = Path(__file__).parent / "system/support.md"
RULE = re.compile(r"^- ([^:\n]+): (.+)$", re.MULTILINE)
EXAMPLE = re.compile(r'"([^"\n]+)" *(?:->|→) *(\w+)')
OTHERWISE = re.compile(r"^Otherwise answer: (.+)$", re.MULTILINE)
MOST_POLICIES = re.compile(r"at most (\d+) polic", re.IGNORECASE)
BLANK = re.compile(r"\[(\w+)\]")
TROUBLE = re.compile(
    r"ridiculous|smashed|broken|missing|not happy|charged twice|stopped working|hacked|scald", re.IGNORECASE
)
FILLER = {"a", "an", "and", "back", "how", "i", "in", "is", "it", "my", "of", "on", "out", "the", "to"}


def stems(text: str) -> list[str]:
    return [re.sub(r"(?<=\w{3})(ing|ed|es|e|s)$", "", word) for word in re.findall(r"\w+", text.lower())]


def words(text: str) -> set[str]:
    return set(stems(text)) - FILLER


def otherwise(prompt: str) -> str:
    found = OTHERWISE.search(prompt)
    return found[1] if found else "I don't know."


def route(prompt: str, message: str) -> str:
    """The first example that fits, or else the first rule with the most keywords in the message."""
    said = stems(message)
    for example, intent in EXAMPLE.findall(prompt):
        if set(stems(example)) <= set(said):
            return str(intent)
    best, most = otherwise(prompt), 0
    for intent, keywords in RULE.findall(prompt):
        hits = sum(f" {' '.join(stems(keyword))} " in f" {' '.join(said)} " for keyword in keywords.split(","))
        if hits > most:
            best, most = intent, hits
    return best


def policies(prompt: str, message: str, facts: dict[str, object]) -> list[str]:
    """Those whose topic the message touches, best first. A word counts for less the more topics have it."""
    usable = [(words(topic), text) for topic, text in RULE.findall(prompt) if set(BLANK.findall(text)) <= set(facts)]
    said, scores = words(message), {}
    for topic, text in usable:
        if shared := sorted(topic & said):
            rarity = sum(1 / sum(word in other for other, _ in usable) for word in shared)
            scores[BLANK.sub(lambda blank: str(facts[blank[1]]), text)] = rarity + len(shared) / len(topic)
    ranked = sorted(scores, key=lambda text: -scores[text])
    return [text for text in ranked if scores[text] >= 0.85 * scores[ranked[0]]]


def advise(prompt: str, message: str, facts: dict[str, object]) -> str:
    most = MOST_POLICIES.search(prompt)
    sentences = policies(prompt, message, facts)[: int(most[1]) if most else 1] or [otherwise(prompt)]
    if "Apologise" in prompt and TROUBLE.search(message):
        sentences.insert(0, "I'm sorry about that.")
    return " ".join(sentences)


def last_message(value: object) -> str:
    """The text of an input: plain, in parts, or at the end of a conversation."""
    if isinstance(value, dict):
        return last_message(value.get("content") or value.get("text"))
    if isinstance(value, list):
        is_conversation = isinstance(value[-1], dict) and "role" in value[-1]
        return "\n".join(filter(None, map(last_message, value[-1:] if is_conversation else value)))
    return value if isinstance(value, str) else ""


def reply(prompt: str, input: object, vars: dict[str, object]) -> str:
    message = last_message(input)
    prompt = "".join(prompt.rsplit(message, 1)) if message else prompt
    if not prompt.strip() or prompt.startswith("user: "):
        prompt = OWN_PROMPT.read_text(encoding="utf-8-sig")
    return route(prompt, message) if re.search(r"(?i)\bintents?\b", prompt) else advise(prompt, message, vars)


def skim(prompt: str, input: object) -> str:
    """The target `skimmer`: a router that reads only the first four words of a message."""
    message = last_message(input)
    return route("".join(prompt.rsplit(message, 1)), " ".join(message.split()[:4]))
