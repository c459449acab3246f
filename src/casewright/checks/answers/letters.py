"""The letters that a reply chooses."""

import re

from casewright.checks.answers.statements import AND, OR, NoAnswerError, ambiguous, plain, spoken, stated, unopposed

SOUGHT = "multiple-choice letter"
_OPTION = r"(?i:options?|choices?|letters?|letra|opción|alternativa|вариант|选项)"
_FILLER = re.compile(
    rf"(?:[\s:>#\"'“「•-]|{_OPTION}|(?i:either|both|most likely|likely|probably|clearly|therefore|thus|the|la|die)\b"
    r"|a(?= (?:letra|alternativa)))*"
)
_LETTER = re.compile(rf"(?:{_OPTION} ?)?[(\[\"']?([A-Za-j])(?![A-Za-zÀ-ž\d]|['’.-][a-z]| ?[=+^_])([)\]\"']?)")
_JOINT = re.compile(rf"(?: ?(?:[,、;/]|{AND}|{OR}) ?){{1,2}}| (?=[A-Z](?: [A-Z])*\.?$)", re.MULTILINE)
_WORD_FOLLOWS = re.compile(
    r" (?!(?:because|since|as|which|and|or|et|und|y|e|ou|oder|o|is (?:the )?(?:correct|right))\b)[a-z]"
)
_LABEL = re.compile(r"^[ •-]*\(?([A-Za-j])(?:[).:]| -)(?: (?!is (?:wrong|incorrect|not))|$)", re.MULTILINE)
_LATER_LABEL = re.compile(rf"(,|;|{AND}|{OR}) \(?([A-Z])\)")
_LIST = r"\(?[A-Z]\)?(?:(?:,|,? and|,? or) \(?[A-Z]\)?){0,9}"
_HINTS = re.compile(
    rf"(?<!\w)({_LIST}) (?:is|are) (?:the )?(?:correct|right|best|answer)\b"
    rf"|(?:\bI(?:'d|'ll| would| will)? (?:choose|pick|select|go with)|\b[Ii]t(?: is|'s)) (?:option )?({_LIST}.{{0,20}})"
)
_BOLD = re.compile(r"\*\*(\(?[A-Z](?:[).] [^*\n]{1,200}|\)?))\*\*")


def _bare(text: str) -> str:
    return plain(text).replace("*", "")


def _leading(text: str) -> tuple[str, str] | None:
    """The letters that a text starts with, and the rest of it. "A" and "I" are also words."""
    filler = _FILLER.match(text)
    at = end = filler.end() if filler else 0
    if (run := re.match(r"[A-J]{2,}(?=[.。\"]?\s*(?:\n|\Z))", text[at:])) and list(run[0]) == sorted(set(run[0])):
        return ", ".join(run[0]), text[at + run.end() :]
    letters: list[str] = []
    while found := _LETTER.match(text, at):
        may_be_word = letters or found[1] in "AI" or found[1].islower()
        if may_be_word and not found[2] and _WORD_FOLLOWS.match(text, found.end()):
            break
        if letters and text.startswith((" is ", " are "), found.end()):
            break
        if letters and re.search(f"{OR}|/", text[end:at]):
            raise ambiguous(text[: found.end()])
        letters.append(found[1].upper())
        end = found.end()
        if not (joint := _JOINT.match(text, end)):
            break
        at = joint.end()
    if not letters:
        return None
    if re.match(rf" ?\({OR} [A-Z]\)", text[end:]):
        raise ambiguous(text.partition("\n")[0])
    line = re.split(r"\n|\w\. ", text[end:])[0]
    if text[end - 1] == ")" and not re.search(r"\b(?:is|are|not|because|since)\b", line):
        for word, letter in _LATER_LABEL.findall(line):
            if re.match(OR, word):
                raise ambiguous(text[:end] + line)
            letters.append(letter)
    return ", ".join(sorted(set(letters))), text[end:]


def _in_statement(text: str) -> str | None:
    text = _bare(text)
    if named := re.fullmatch(r" ?(?!not )[^\n(),]{4,40} \(([A-Z])\)\.?", text.partition("\n")[0]):  # "Paris (B)"
        text = text if _leading(text) or re.search(rf"{OR}|\bnot\b", named[0]) else named[1]
    listed = _LABEL.findall(text.strip().partition("\n\n")[0]) if text.lstrip(" ").startswith("\n") else []
    if not (found := _leading(text)) or re.match(r" is (?:wrong|incorrect|not)\b", found[1]):
        return None
    return ", ".join(sorted(set(map(str.upper, listed)))) if len(listed) > 1 else found[0]


def only_letters(text: str) -> str | None:
    """Of a text that is nothing else, such as an answer key."""
    try:
        found = _leading(_bare(text).strip().strip("[]"))
    except NoAnswerError:
        return None
    return found[0] if found and not found[1].strip(" .。") else None


def letters_in(reply: str) -> str:
    """Such as "B" or "A, C". With no stated answer, all that points to a letter must agree."""
    text = spoken(reply).strip()
    if answer := stated(text, lambda one: _in_statement(one.text), SOUGHT):
        return unopposed(text, answer, letters_in)
    bare = _bare(text).strip()
    first, last = bare.partition("\n")[0], bare.rpartition("\n")[2]
    found = {only_letters(first), only_letters(last)} - {None}
    found = found or {_in_statement(named or chosen) for named, chosen in _HINTS.findall(bare)} - {None}
    if not found and (_LABEL.match(first) or _LABEL.match(last)):
        found = {letter.upper() for letter in _LABEL.findall(bare)}
        found = {_in_statement(first)} if len(found) == 1 and _LABEL.match(first) else found
    if not found and not re.search(r"\b(?:not|wrong|incorrect)\b", bare):
        found = {_in_statement(bold) for bold in _BOLD.findall(text)}
    answers = sorted(filter(None, found))
    if not answers:
        raise NoAnswerError(f"the output has no {SOUGHT}")
    if answers[1:]:
        raise ambiguous(" or ".join(answers))
    return answers[0]
