"""What a skill's prose says, in English, Russian and Chinese. No I/O."""

import re
from dataclasses import dataclass

from casewright.base.text import UNSPACED, one_line, tokens

FEWEST_STEPS = 3
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|[。！？；\n]")
_NEGATION = re.compile(
    r"(?i)\b(not|never|avoid|except|unless|don't|не|никогда|кроме|избегай\w*)\b|不要|不用于|不适用|请勿|切勿|除非"
)
_LEAD_IN = re.compile(
    r"(?i)\b(use (this |it )?(skill )?(when|whenever|for|if|to)|trigger\w*|when(ever)? (the user|someone|you)|before"
    r"|after|asks? (for|to)|используй\w*|когда|если|после|перед)\b|当用户|适用于|用于|触发|使用时机"
)
_MAKING = (
    r"\b(?:writ(?:es?|ing|ten)|creat(?:es?|ed|ing)|sav(?:es?|ed|ing)|append(?:s|ed|ing)?|generat(?:es?|ed|ing)"
    r"|render(?:s|ed|ing)?|produc(?:es?|ed|ing)|build(?:s|ing)?|(?:за|на|до)?пи[шс]\w+|созда\w+|сохран\w+|добав\w+"
    r"|[сc]?генерир\w+|[сc]?формир\w+)\b|生成|创建|保存|写入|撰写|追加|渲染"
)
# Each artefact's ending is left open, for plurals and cases.
_ARTEFACT = (
    r"\b(?:file|note|report|document|summar|table|row|folder|spreadsheet|pdf|csv|json|html|png|svg|xlsx|docx"
    r"|файл|заметк|отч[её]т|документ|сводк|таблиц|строк|папк)(?=(?:s|y|ies|[а-яё]{0,3})\b)"
    r"|(?<!\.)\.[a-z]{2,4}\b|文件|笔记|报告|文档|摘要|表格"
)
_PROMISE = re.compile(rf"(?i)(?:{_MAKING})[^;:!?。；，—]{{0,70}}?(?P<artefact>{_ARTEFACT})[a-zа-яё]*")
_CODE = re.compile(r"^ *(```|~~~).*?(^ *\1|\Z)", re.DOTALL | re.MULTILINE)
_QUOTED = re.compile(r'["“«「]([^"“”«»「」]{3,60})["”»」]')


@dataclass(frozen=True)
class Promise:
    text: str
    artefact: str


def stems(text: str) -> set[str]:
    """The first five letters of each word of four or more; in a script without spaces, each pair of characters."""
    spaced = {word[:5] for word in re.findall(rf"[^\W\d_{UNSPACED}]{{4,}}", text.casefold())}
    return spaced | set(re.findall(rf"(?=([{UNSPACED}]{{2}}))", text))


def overlap(description: str, text: str) -> tuple[float, int]:
    """The share of stems that the best affirmative sentence has in common with the text, and their number."""
    wanted, best = stems(text), (0.0, 0)
    for sentence in _SENTENCE_END.split(one_line(description)):
        is_long = len(sentence) > (3 if re.search(f"[{UNSPACED}]", sentence) else 8)
        if is_long and not _NEGATION.search(sentence) and (shared := len((own := stems(sentence)) & wanted)):
            best = max(best, (shared / min(len(own), len(wanted)), shared))
    return best


def trigger_start(description: str) -> int | None:
    """Where it stops saying what the skill does, and starts saying when to use it."""
    return found.start() if (found := _LEAD_IN.search(description)) else None


def promises(description: str) -> list[Promise]:
    text = one_line(description)
    outcome = text[: trigger_start(text)]
    found = (
        one
        for sentence in _SENTENCE_END.split(outcome)
        if not _NEGATION.search(sentence)
        for one in _PROMISE.finditer(sentence)
    )
    return [Promise(one[0], one["artefact"].casefold()) for one in found]


def keeps(body: str, promise: Promise) -> bool:
    """Some step makes something, and the artefact is mentioned."""
    prose = re.sub(r"(?m)^#.*", "", without_code(body))
    return bool(re.search(_MAKING, prose, re.IGNORECASE)) and promise.artefact in prose.casefold()


def without_code(text: str) -> str:
    """Fenced blocks become blank lines, so that line numbers hold."""
    return _CODE.sub(lambda block: "\n" * block[0].count("\n"), text)


def quoted_phrases(description: str) -> list[str]:
    return _QUOTED.findall(one_line(description))


def contains_phrase(text: str, phrase: str) -> bool:
    return bool(words := tokens(phrase)) and f" {' '.join(words)} " in f" {' '.join(tokens(text))} "


def procedure(body: str) -> list[tuple[int, str]]:
    """The line and text of each item in the longest unindented list that counts up from 1, if it has enough."""
    runs: list[list[tuple[int, str]]] = [[]]
    for number, line in enumerate(without_code(body).split("\n"), 1):
        item = re.match(r"(\d+)(?:[.)]\s+|[、．])(.+)", line)
        if item and item[1] == str(len(runs[-1]) + 1):
            runs[-1].append((number, item[2]))
        elif line[:1].strip():
            runs.append([(number, item[2])] if item and item[1] == "1" else [])
    return max((run for run in runs if len(run) >= FEWEST_STEPS), key=len, default=[])
