"""The one masker of people's conversations: stand-ins for secrets and personal details."""

import hmac
import json
import re
import secrets
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from casewright.base.errors import DataError
from casewright.base.secrets import WIDE_FIELD_NAME, WIDE_RULES, without_values
from casewright.conversations.conversation import Message
from casewright.files.formats.documents import read_toml
from casewright.files.formats.models import validated
from casewright.files.project import SETTINGS_FILE, ProjectFolder
from casewright.files.storage.files import read_bytes, write_atomic

if TYPE_CHECKING:
    import regex

PATTERN_SECONDS = 1
_LONGEST_REMEMBERED = 20_000

_PHONE_NAME = r"phone(?:[ _-]?number)?|mobile|(?<![a-z])(?:tel|fax|cell)|whatsapp"
_NAMES_A_SECRET = re.compile(WIDE_FIELD_NAME, re.IGNORECASE)
_NAMES_A_PHONE = re.compile(rf"(?:{_PHONE_NAME}|msisdn)(?:s|[_-]?(?:no|num|number|\d))?$", re.IGNORECASE)
_NAMES_A_CODE = re.compile(r"(?<![a-z])(?:pin|otp|cvv|cvc)$", re.IGNORECASE)
_WORD_WITH_A_DIGIT = re.compile(r"(?a)(?<![\w!@#$%^&*+-])(?=[^\d\s]{0,64}\d)[\w!@#$%^&*+-]{6,64}(?!\w)")
_STAND_IN = re.compile(r"(\[[a-z_]+-[0-9a-f]{10}\])")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_CARD_PREFIX = re.compile(r"4|5[1-5]|2[2-7]|3[04-8]|6[0245]")
# Scripts that are written without spaces would make a whole sentence part of an address.
_LETTER = r"\w\u00c0-\u024f\u0300-\u052f"
_GAP = r" .\xa0\u202f\u2010-\u2013-"

# Each rule has a kind, and then a test and a pattern as in `WIDE_RULES`.
_SECRETS = [("secret", test, pattern) for test, pattern in WIDE_RULES]
_PERSONAL = [
    (
        "email",
        "@|%40",
        rf"(?a)(?:\\[nrt]|(?<![{_LETTER}.+%-]))(?!git@[\w.-]+[:/]\w)"
        rf"([{_LETTER}.+%-][{_LETTER}.+%'-]{{0,63}}(?:@|%40)(?!\dx\.(?:png|jpe?g|webp|gif|svg)\b)"
        rf"(?:[{_LETTER}-]{{1,63}}\.){{1,8}}(?:[A-Za-z]{{2,24}}|рф))",
    ),
    (
        "card",
        r"\d{4}",
        rf"(?a)(?:\\[nrt]|(?<!\w)(?<!\d[.-]))"
        rf"(\d{{13,19}}|\d{{4}}(?:[{_GAP}]\d{{4}}){{3}}|\d{{4}}[{_GAP}]\d{{6}}[{_GAP}]\d{{4,5}})(?!\w|-\d)",
    ),
    (
        "phone",
        r"\+",
        rf"(?a)(?:\\[nrt]|(?<![\w+]))(?!\+\d+\.\d{{1,8}}(?![\d]|[.-]\d))(\+[1-9](?:[(){_GAP}]{{0,2}}\d){{7,14}})(?!\d)",
    ),
    (
        "phone",
        rf"\d\d[{_GAP}]\d\d",
        r"(?a)(?:\\[nrt]|(?<!\w)(?<![\w][.-]))"
        rf"((?:1[{_GAP}])?(?:\(\d{{3}}\)[ \xa0]?|\d{{3}}[{_GAP}])\d{{3}}[{_GAP}]\d{{4}}"
        r"|\(?0[1-9]\d{0,3}\)? \d{3,4} ?\d{3,4}|0[1-9](?:[ .]\d\d){4})(?!\w|[.-]\d)",
    ),
    (
        "phone",
        r"\d{4}",
        rf"(?ia)(?:{_PHONE_NAME}|(?:call|text|reach) me)(?: is| at| on)?\W{{1,4}}(\d(?:[ .-]?\d){{6,14}})\b",
    ),
]

MaskRule = Callable[[str], str]


class Mask:
    """One value always has one stand-in, so a conversation still adds up.

    Stand-ins are keyed hashes. Without the project's key, nobody can try every phone number against one. For what
    belongs to no project, such as a skill's queries, they name only the kind.
    """

    def __init__(self, project: ProjectFolder | None, patterns: Mapping[str, str], *, personal: bool = True) -> None:
        self._folder = project.root / "runs" / ".masking" if project else None
        kept = read_bytes(self._folder / "key", optional=True) if self._folder else None
        self._key = kept or secrets.token_hex(32).encode()
        self._personal = personal
        self._own = [(kind, _compiled(kind, pattern)) for kind, pattern in patterns.items()]
        rules = _SECRETS + _PERSONAL * personal
        self._rules = [(kind, re.compile(test), re.compile(pattern)) for kind, test, pattern in rules]
        self._remembered = lru_cache(1024)(self._masked)
        self._seen: set[str] = set()

    @property
    def counts(self) -> dict[str, int]:
        """Of different values, by kind."""
        return dict(Counter(one[1:].partition("-")[0] for one in self._seen).most_common())

    def keep_key(self) -> None:
        if self._folder and not (self._folder / "key").exists():
            write_atomic(self._folder / ".gitignore", "*\n")
            write_atomic(self._folder / "key", self._key)

    def hash(self, data: bytes) -> str:
        return hmac.digest(self._key, data, "sha256").hex()[:20]

    def value(self, value: Any, name: str = "") -> Any:
        """Any JSON. A field's name, such as `password`, can say what its value is."""
        if isinstance(value, dict):
            return {self.text(key): self.value(item, key) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(item, name) for item in value]
        if isinstance(value, bool) or not isinstance(value, str | int) or value == "":
            return value
        text, kind = str(value), _kind_named(name)
        if kind == "secret" and (value == text or len(text) > 5):
            return self._stand_in(kind, re.sub(r"(?i)^(bearer|basic) ", "", text))
        if kind == "code" and re.fullmatch(r"\d{3,8}", text):
            return self._stand_in("secret", text)
        if kind == "phone" and self._personal and re.fullmatch(r"\+?[\d .()-]{7,20}", text):
            return self._stand_in(kind, text)
        return value if (masked := self.text(text)) == text else masked

    def text(self, text: str) -> str:
        masked = self._remembered(text) if len(text) < _LONGEST_REMEMBERED else self._masked(text)
        return masked if self._folder else _STAND_IN.sub(lambda found: found[0].rpartition("-")[0] + "]", masked)

    def throughout(self, messages: Sequence[Message]) -> Sequence[Message]:
        """A value that only its name gave away, as in a call's `phone`, is masked where it was said without one too."""
        rule = self.bare_values(" ".join(f"{one.text} {[call.input for call in one.tool_calls]}" for one in messages))
        return [masked_by(rule, one) for one in messages] if rule else messages

    def bare_values(self, masked: str) -> Callable[[Any], Any] | None:
        """What masks, in any JSON, the values whose stand-ins are in this text. None if it has none."""
        known = {one for one in _STAND_IN.findall(masked) if one.startswith(("[phone-", "[secret-"))}
        if not known:
            return None

        def replaced(match: re.Match[str]) -> str:
            for word in dict.fromkeys([match[0], match[0].strip("!*#")]):  # The marks may be the sentence's.
                for kind in ("secret", "phone") if word.isdigit() else ("secret",):
                    if (stand_in := self._stand_in_for(kind, word)) in known:
                        return match[0].replace(word, stand_in)
            return match[0]

        return partial(_each_text, rule=partial(_outside_stand_ins, rule=partial(_WORD_WITH_A_DIGIT.sub, replaced)))

    def _masked(self, text: str) -> str:
        if text.startswith(("{", "[")):  # JSON inside text stays JSON, and its escapes hide nothing.
            with suppress(ValueError, RecursionError):
                written = json.loads(text)
                masked = self.value(written)
                return text if masked == written else json.dumps(masked, ensure_ascii=False)
        if re.match(r"data:[\w/.+-]+;base64,[\w+/=]*\Z", text):
            return text
        text = text if text.isascii() else _HALF_CHARACTER.sub("\ufffd", text)
        text = without_values(text, partial(self._stand_in, "secret"))
        lower = text.lower()
        for kind, test, pattern in self._rules:
            if test.search(lower):
                text = _outside_stand_ins(text, partial(pattern.sub, partial(self._replace, kind)))
        for kind, own in self._own:
            try:
                text = _outside_stand_ins(text, partial(own.sub, partial(self._whole, kind), timeout=PATTERN_SECONDS))
            except TimeoutError:
                cause = f"the pattern {kind} took more than {PATTERN_SECONDS} second on one text"
                raise DataError(cause, place=SETTINGS_FILE, remedy="Simplify it.") from None
        return text

    def _whole(self, kind: str, match: Any) -> str:
        return self._stand_in(kind, match[0]) if match[0] else ""

    def _replace(self, kind: str, match: re.Match[str]) -> str:
        group = match.lastindex or 0
        if kind == "card" and not _is_card(re.sub(r"\D", "", match[0])):
            return match[0]
        before, after = match.string[match.start() : match.start(group)], match.string[match.end(group) : match.end()]
        return before + self._stand_in(kind, match[group]) + after

    def _stand_in(self, kind: str, value: str) -> str:
        self._seen.add(stand_in := self._stand_in_for(kind, value))
        return stand_in

    def _stand_in_for(self, kind: str, value: str) -> str:
        if kind == "email":
            value = value.lower().replace("%40", "@")
        elif kind in ("card", "phone"):  # However it is spaced, and with or without its country.
            value = re.sub(r"\D", "", value)[-9 if kind == "phone" else 0 :] or value
        return f"[{kind}-{self.hash(value.encode(errors='replace'))[:10]}]"


def masked_by(rule: Callable[[Any], Any], message: Message) -> Message:
    return message.replace(
        content=rule(message.content),
        reasoning=rule(message.reasoning),
        passages=tuple(found.replace(text=rule(found.text)) for found in message.passages),
        tool_calls=tuple(call.replace(input=rule(call.input)) for call in message.tool_calls),
    )


def _each_text(value: Any, rule: MaskRule) -> Any:
    """JSON inside text stays JSON, so a number that the rule changes becomes a string."""
    if isinstance(value, dict):
        return {key: _each_text(item, rule) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_each_text(item, rule) for item in value)
    if not isinstance(value, str | int) or (changed := rule(str(value))) == str(value):
        return value
    if str(value).startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.dumps(_each_text(json.loads(str(value)), rule), ensure_ascii=False)
    return changed


def _outside_stand_ins(text: str, rule: MaskRule) -> str:
    return "".join(part if position % 2 else rule(part) for position, part in enumerate(_STAND_IN.split(text)))


@lru_cache(1024)
def _kind_named(name: str) -> str | None:
    kinds = {"secret": _NAMES_A_SECRET, "phone": _NAMES_A_PHONE, "code": _NAMES_A_CODE}
    return next((kind for kind, names in kinds.items() if names.search(name)), None)


def _is_card(digits: str) -> bool:
    """By its issuer's prefix and Luhn's check digit."""
    total = sum(sum(divmod(int(digit) * (1 + position % 2), 10)) for position, digit in enumerate(reversed(digits)))
    return bool(_CARD_PREFIX.match(digits)) and total % 10 == 0


def _compiled(kind: str, pattern: str) -> "regex.Pattern[str]":
    import regex

    try:
        return regex.compile(pattern)
    except regex.error as error:
        cause = f"the pattern {kind} is not a regular expression ({error})"
        raise DataError(cause, place=SETTINGS_FILE, remedy="Correct it under [traces.mask].") from None


def patterns_of(project: ProjectFolder) -> dict[str, str]:
    """Those under [traces.mask], for a reader that needs no other setting."""
    written = read_toml(project.settings_file) if project.settings_file.is_file() else {}
    traces = written.get("traces", {})
    patterns = traces.get("mask", {}) if isinstance(traces, dict) else traces
    return validated(TypeAdapter(dict[str, str]).validate_python, patterns, SETTINGS_FILE, "Correct [traces.mask].")
