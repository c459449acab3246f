"""The places where a reply says what its answer is. A final answer outranks the others, and the last one counts."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

T = TypeVar("T")

LONGEST_STATEMENT, MOST_STATEMENTS = 2000, 200
PLAIN_ANSWER = 6
"""The most characters in a line that can only be the answer, and not the start of the working."""
OR = r"(?:\b(?:or|ou|oder|o|или|أو)\b|或者?|还是|または|か|또는|या)(?: (?:maybe|perhaps|possibly))?"
AND = r"(?:\b(?:and|et|und|y|e|и)\b|[&和与及と와과و]|और)"

_ANSWER = (
    r"\b(?:answers?|(?:correct|right|best|final|my) (?:option|choice|letter)s?"
    r"|^(?:choice|letter|correct(?=:))|the (?:option|choice)(?= is)|respuestas?"
    r"|opción correcta|réponses?|antwort(?:en)?|respostas?|alternativa correta|risposta|antwoord|odpowiedź|cevap"
    r"|jawaban(?:nya)?|đáp án|ответ|відповідь|الإجابة|الجواب)\b"
    r"|उत्तर|答案|正确选项|故选|答え|正解|解答|回答|정답|答(?=:)"
)
_QUALIFIER = (
    r"(?: (?:to|for) (?:th\w+|your) \w+| here| therefore| then|, therefore,| \(.{1,20}\)"
    r"| final\w*| corr\w+| الصحيحة| النهائية)"
)
_IS = (
    r"(?:(?:is|are|(?:would|should|must|will) be|es|son|est|sont|ist|sind|lautet|é|è|adalah|là|هي|هو)\b|[是为為は은는])"
)
_LEAD = re.compile(
    rf"(?:{_ANSWER}){_QUALIFIER}{{0,2}}[*_\"' }}]{{0,6}}(?:{_IS}[* ]{{0,4}}:?|[:=—]|- |(?<=选)|$)"
    r"|^answer(?= (?-i:[A-Z])\.?$)|<answer>|^####(?= *[-$]?[\d.,/]*\w *$)",
    re.IGNORECASE | re.MULTILINE,
)
_FINAL = re.compile(
    r"(?i)\bfinal|endgültig|окончательн|итогов|最[终終]|최종|النهائية|अंतिम|<answer>|####$|\b(?:actually|correction)\b"
)
_SUPPOSED = re.compile(r"(?i)\b(?:if|unless|whether|suppose|otherwise|might|some(?: \w+)? (?:say|think))\b|如果")
_REJECTED = re.compile(r"(?i)\b(?:wrong|incorrect|tempting|common|other|previous|naive) answer")
_ONCE_THOUGHT = re.compile(r"(?i)\b(?:thought|assumed|guessed|believed)(?: at first)?(?: that)? (?:the )?$")
TAKEN_BACK = re.compile(
    r"(?i)\b(?:but|however|no|wait),? (?:that|this)(?:['’]s| is| was) "
    r"(?:wrong|incorrect|a mistake|not (?:right|correct))"
)
_SECOND_THOUGHTS = re.compile(r"(?i)\b(?:wait|actually|but|however|mistake|correction)\b")
_SENTENCE_END = re.compile(r"[.!?]\s|[。\n]")
_THOUGHTS = re.compile(r"(?s)\A.*</think(?:ing)?>|<think(?:ing)?>.*")
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_BETWEEN_BOXES = re.compile(rf"(?:[\s$,]|\\[() ,]|\\q?quad|\\text\{{|\}}|{OR}|{AND}){{0,20}}\\boxed\{{")
_STYLE = re.compile(r"\\(?:boxed|fbox|text(?:bf|it|rm)?|math(?:bf|rm|it|sf)|mbox) ?\{((?:[^{}]|\{[^{}]*\})*)\}")
_MARKUP = re.compile(r"\\[()\[\]]|\\?\$|\\(?:left|right|displaystyle)\b|`|__|</?(?:b|strong|answer)>")


class NoAnswerError(LookupError):
    """A reply gives no answer that can be read, or more than one."""


def ambiguous(text: str) -> NoAnswerError:
    return NoAnswerError(f"the answer is ambiguous: {' '.join(text.split())[:60]!r}")


class Statement(NamedTuple):
    text: str
    """What follows the words that announce it, or what its box holds."""
    is_final: bool
    position: int
    is_boxed: bool = False
    is_aside: bool = False
    """A supposition, or a box in the explanation of a plain answer. It counts only if nothing else does."""


def without_thoughts(reply: str) -> str:
    return _THOUGHTS.sub("", reply)


def spoken(reply: str) -> str:
    """Without the model's thoughts, and with full-width letters and signs as plain ones."""
    text = without_thoughts(reply.replace("\r\n", "\n"))
    return re.sub("[\uff01-\uff5e]", lambda found: unicodedata.normalize("NFKC", found[0]), text)


def plain(text: str) -> str:
    """Without LaTeX's boxes, fonts and delimiters."""
    for _ in range(3):
        text = _STYLE.sub(r"\1", text)
    return re.sub(r"(?<!\\)\\[ ;:]|\\q?quad|~", " ", _MARKUP.sub("", text))


def _closing(text: str, start: int) -> int | None:
    depth = 1
    for brace in re.finditer(r"\\.|[{}]", text[start : start + LONGEST_STATEMENT]):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if not depth:
            return start + brace.start()
    return None


def _boxes(text: str) -> Iterator[Statement]:
    """Boxes that stand side by side are one statement."""
    end = 0
    for box in list(_BOX.finditer(text))[-MOST_STATEMENTS:]:
        start, held = box.end(), ""
        while start > end and (closing := _closing(text, start)) is not None:
            held, end = held + text[start:closing], closing
            if joint := _BETWEEN_BOXES.match(text, end + 1):
                start, held = joint.end(), held + (" or " if re.search(OR, joint[0]) else ", ")
        if held:
            yield Statement(held, False, box.start(), is_boxed=True)


def statements(text: str) -> list[Statement]:
    """The one that counts most comes first."""
    found = {box.position: box for box in _boxes(text)}
    for lead in list(_LEAD.finditer(text))[-MOST_STATEMENTS:]:
        before = _SENTENCE_END.split(text[max(lead.start() - 80, 0) : lead.start()])[-1]
        is_heading = not before.strip("#* ") or bool(_FINAL.search(before[-16:] + lead[0]))
        if _REJECTED.search(before + lead[0]) or (re.search(r"(?i)answers?[* ]*$", lead[0]) and not is_heading):
            continue
        after = text[lead.end() : lead.end() + LONGEST_STATEMENT].partition("</answer>")[0]
        back = TAKEN_BACK.search(after[:100])
        if _ONCE_THOUGHT.search(before) or (back and len(after[: back.start()].split()) <= 2):
            continue
        is_final = bool(_FINAL.search(before[-20:] + lead[0]))
        box = _BOX.search(after)
        if box and not re.search(r"\w.*\n", after[: box.start()]) and (at := lead.end() + box.start()) in found:
            found[at] = found[at]._replace(is_final=is_final or found[at].is_final)
        is_supposed = not is_final and bool(_SUPPOSED.search(before))
        found[lead.end() - 1] = Statement(after, is_final, lead.end() - 1, is_aside=is_supposed)
    said, settled = [], None
    for position, one in sorted(found.items()):
        first = one.text.lstrip("*: \n$\\[").partition("\n")[0]
        if not one.is_boxed:
            is_plain = len(plain(first).strip("* ")) <= PLAIN_ANSWER and not one.is_aside and "boxed" not in first
            settled = position if is_plain else None
        elif settled is not None and not one.is_final and not _SECOND_THOUGHTS.search(text, settled, position):
            one = one._replace(is_aside=True)
        said.append(one)
    return sorted(said, key=lambda one: (one.is_final, not one.is_aside, one.position), reverse=True)


def unopposed(text: str, answer: T, read: Callable[[str], T]) -> T:
    """An answer that is only supposed ("If …, the answer is 9") does not outrank what the reply said before it."""
    said = statements(text) if _SUPPOSED.search(text) else []
    if not said or not all(one.is_aside for one in said):
        return answer
    start = min(one.position for one in said)
    ends = [end.end() for end in _SENTENCE_END.finditer(text, 0, start)]
    try:
        earlier = read(text[: ends[-1]]) if ends else answer
    except NoAnswerError:
        return answer
    if earlier != answer:
        raise ambiguous(f"{earlier} or {answer}")
    return answer


def stated(text: str, read: Callable[[Statement], T | None], sought: str) -> T | None:
    """What the reply says is its answer. If its final answer cannot be read, no earlier one stands in for it."""
    said = statements(text)
    final = [one for one in said if one.is_final]
    for statement in final or said:
        if (answer := read(statement)) is not None:
            return answer
    # "Final answer:" may also head a summary, which ends in the answer.
    for statement in said if final else ():
        if statement.position > final[0].position and (answer := read(statement)) is not None:
            return answer
    if final and "\n" not in final[0].text.strip():
        raise NoAnswerError(f"the final answer has no {sought}")
    return None
