"""Two stand-ins for language models. Each answers with the label whose line in the prompt is most like the message."""

import re


def by_words(prompt, input):
    """Compares whole words, so "crashes" does not match "crash"."""
    return _closest_label(prompt, input, _words)


def by_letters(prompt, input):
    """Compares runs of four letters, so it survives other word endings and some typing mistakes."""
    return _closest_label(prompt, input, _fragments)


def _closest_label(prompt, message, features):
    lines = re.findall(r"(?m)^- (.+)", prompt)
    closest = max(lines, key=lambda line: len(features(line) & features(message)))
    return closest.partition(":")[0]


def _words(text):
    return set(re.findall(r"\w+", text.lower()))


def _fragments(text):
    return {word[start : start + 4] for word in _words(text) for start in range(len(word) - 3)}
