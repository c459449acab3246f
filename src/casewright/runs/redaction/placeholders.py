"""Whether a check of a masked conversation might have come out otherwise on the true text."""

import re

from casewright.checks.check import CaseView, Check, GradingError
from casewright.checks.text import Contains, Length, Matches
from casewright.conversations.conversation import Conversation
from casewright.conversations.masks import Mask
from casewright.conversations.personal.configured import has_key, patterns_of
from casewright.conversations.personal.placeholders import PLACEHOLDER, WORD
from casewright.dataset.case import Case
from casewright.files.formats.documents import json_line
from casewright.files.project import ProjectFolder

_NUMBERS = ("phone", "card", "iban", "national_id", "ip", "birth_date")
_MONTH = r"(?i)\b(?:january|february|march|april|june|july|august|september|october|november|december)\b"


def turns_on_placeholder(check: Check, case: Case, reply: Conversation, project: ProjectFolder) -> bool:
    read = json_line(reply.tool_calls).decode() if check.READS_CALLS else reply.output
    if not PLACEHOLDER.search(read):
        return False
    if isinstance(check, Length):
        return check.type == "max_chars"
    if isinstance(check, Contains | Matches):
        return _is_search_open(check, case, read, project)
    settings = {name: value for name, value in check.to_json().items() if name != "type"}
    return Mask(project, patterns_of(project), dry_run=True).is_named_in(settings, read)


def _is_search_open(check: Contains | Matches, case: Case, output: str, project: ProjectFolder) -> bool:
    """What is found in the text that stayed is found. What is not may lie behind a placeholder."""
    view, sought = CaseView(case.id, case.input, {}, case.expected, project.root), check.value or case.expected or ""
    if PLACEHOLDER.search(sought) or re.match(r"\\?\[[a-z_]{2,}-", sought):
        return False  # It asks about the placeholders themselves.
    try:
        text = check.subject(output)
        seen = [check.fault(one, view) is None for one in (text, PLACEHOLDER.sub("\ufffd", text))]
    except (LookupError, TimeoutError, GradingError):
        return True
    if seen[0] != seen[1]:  # As "name" is in every name's placeholder.
        return True
    if seen[0] != check.type.startswith("not_"):
        return False
    # A pattern that is only a choice of phrases asks no more than they do.
    is_literal = isinstance(check, Contains) or re.fullmatch(r"[\w ',|-]+", sought)
    phrases = [sought] if isinstance(check, Contains) else sought.split("|")
    hidden = set(PLACEHOLDER.findall(text))
    return any(not is_literal or _may_hide(one, phrase, project) for one in hidden for phrase in phrases)


def _may_hide(placeholder: str, phrase: str, project: ProjectFolder) -> bool:
    kind = placeholder[1:].partition("-")[0]
    if kind in _NUMBERS:
        return bool(re.search(rf"\d|{_MONTH}", phrase)) or not re.search(r"[^\W\d]{4}", phrase)
    if kind == "email":
        return "@" in phrase or "." in phrase.rstrip(".") or " " not in phrase.strip()
    if kind == "name" and has_key(project):
        return placeholder in Mask(project, {}, dry_run=True).value(" ".join(WORD.findall(phrase)), "full_name")
    return True
