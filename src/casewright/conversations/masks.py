"""The one masker of people's conversations: placeholders for secrets and personal details."""

import hmac
import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import Any

from casewright.base.errors import DataError
from casewright.base.secrets import without_values
from casewright.conversations.conversation import Message
from casewright.conversations.personal.configured import compiled, key_of, name_model_of, new_key
from casewright.conversations.personal.fields import Kind, fits, kind_named, kind_within, kinds_in_list, names_a_release
from casewright.conversations.personal.mentions import BY_TEXT, Mentions
from casewright.conversations.personal.names import NameRecogniser
from casewright.conversations.personal.patterns import Rule, outline_of, signs_of
from casewright.conversations.personal.placeholders import (
    ADDRESS_PART,
    KIND_ONLY,
    PLACEHOLDER,
    WORD,
    normal_form,
    outside_placeholders,
    through_escapes,
    without_hashes,
)
from casewright.conversations.personal.written_fields import values_in
from casewright.files.project import SETTINGS_FILE, ProjectFolder

PATTERN_SECONDS = 1
_LONGEST_REMEMBERED = 20_000
_VALUES_REMEMBERED = 100_000
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
# A field in text that is not JSON as a whole: a repr, a line of code, or JSON within a sentence.
_QUOTED_FIELD = re.compile(r"""(?<!\w)(\w{2,40})(\\?["']? ?[:=] ?\\?(["']))((?:(?!\3)[^\\\n]){1,200})(?=\\?\3)""")
_MAY_HOLD_A_FIELD = re.compile(r"""[:=] ?\\?["']""")
_VERSION = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}(?:[-+][a-z]{1,10}\.?\d{0,4})?")
_MAY_HOLD_FIELDS = re.compile(r"[:=<\n]|\[[\[(]")
_STRUCTURE = ("role", "type", "kind")

MaskRule = Callable[[str], str]


class Mask:
    """One value always has one placeholder, so a conversation still adds up. Masking twice changes nothing.

    Placeholders are keyed hashes. Without the project's key, nobody can try every phone number against one. For what
    belongs to no project, such as a skill's queries, they name only the kind.
    """

    def __init__(
        self,
        project: ProjectFolder | None,
        patterns: Mapping[str, str],
        *,
        personal: bool = True,
        dry_run: bool = False,
    ) -> None:
        self._project, self._personal, self._dry_run = project, personal, dry_run
        self._own = [(kind, compiled(kind, pattern)) for kind, pattern in patterns.items()]
        model = name_model_of(project) if project and personal else ""
        self._names = NameRecogniser(model, project.root) if project and model else None
        self._short, self._long = lru_cache(16384)(self._masked), lru_cache(1024)(self._masked)
        self._placeholder = lru_cache(16384)(self._placeholder_for)
        self._short_rules = lru_cache(4096)(self._rules_for)  # Ids and dates differ only in their digits.
        self._seen: set[str] = set()
        self._values: dict[str, str] = {}

    @property
    def counts(self) -> dict[str, int]:
        """Of different values, by kind."""
        kinds = Counter(one[1:].partition("-")[0] for one in self._seen)
        return dict(sorted(kinds.items(), key=lambda one: (-one[1], one[0])))

    @property
    def caveat(self) -> str:
        if not self._personal:
            return "Personal details are not masked."
        if self._names:
            return "Some names and addresses in free text may remain."
        return "Names and addresses that occur only in free text may remain; name_model under [traces] finds names."

    @cached_property
    def _key(self) -> bytes:
        return key_of(self._project, dry_run=self._dry_run) if self._project else new_key()

    def keep_key(self) -> None:
        """Makes the project's key now. Otherwise the first hash does."""
        self.hash(b"")

    def hash(self, data: bytes) -> str:
        return hmac.digest(self._key, data, "sha256").hex()[:20]

    def text(self, text: str) -> str:
        return self._text(text) if self._project else without_hashes(self._text(text))

    def value(self, value: Any, name: str = "") -> Any:
        """Any JSON. A field's name, such as `password`, can say what its value is."""
        return self._shown(self._value(value, name, kind_named(name)))

    def whole(self, value: Any, beside: Any = None) -> Any:
        """As `value`, and then every other mention of what was found in it, or in the rest of its trace."""
        masked = self._value(value, "", None)
        seen, self._seen = self._seen, set()  # What is only beside the value is not counted.
        context = self._value(beside, "", None)
        self._seen = seen
        if rule := self.bare_values(str([masked, context])):
            before, masked = PLACEHOLDER.findall(str(masked)), rule(masked)
            self._seen |= set(PLACEHOLDER.findall(str(masked))).difference(before)
        return self._shown(masked)

    def throughout(self, messages: Sequence[Message]) -> Sequence[Message]:
        """A value that only its name gave away, as in a call's `phone`, is masked where it was said without one too."""
        rule = self.bare_values(" ".join(f"{one.text} {[call.input for call in one.tool_calls]}" for one in messages))
        return [masked_by(rule, one) for one in messages] if rule else messages

    def bare_values(self, masked: str) -> Callable[[Any], Any] | None:
        """What masks, in any JSON, the values whose placeholders are in this text. None if it has none."""
        mentions = Mentions(set(PLACEHOLDER.findall(masked)), self._values, self._placeholder)
        return partial(_each_text, rule=lru_cache(1024)(mentions.replaced)) if mentions else None

    def is_named_in(self, value: Any, masked: str) -> bool:
        """Whether this JSON spells out a value whose placeholder is in that text."""
        rule, own = self.bare_values(masked), self.value(value)
        found = set(PLACEHOLDER.findall(str(rule(own) if rule else own))).difference(PLACEHOLDER.findall(str(value)))
        return any(one in masked for one in found)

    def _shown(self, masked: Any) -> Any:
        return masked if self._project else _each_text(masked, without_hashes)

    def _value(self, value: Any, name: str, kind: Kind) -> Any:
        if isinstance(value, str) and value and not kind and not names_a_release(name):
            return self._text(value)
        if isinstance(value, dict):
            return {
                self._text(key): self._value(item, key, kind_within(value, key, name, kind))
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self._value(item, name, own) for item, own in zip(value, kinds_in_list(value, kind), strict=False)]
        if isinstance(value, bool) or not isinstance(value, str | int) or value == "":
            return value
        text = str(value)
        if not kind and names_a_release(name) and _VERSION.fullmatch(text):  # Four parts look like an IP address.
            return self._by_own_patterns(text)
        is_a_count = kind in ("secret", "credentials") and value != text and len(text) <= 5
        masked = (isinstance(kind, str) and not is_a_count and self._named(kind, text)) or self._text(text)
        return value if masked == text else masked

    def _named(self, kind: str, text: str) -> str | None:
        """The whole value of a field of this kind. None if it cannot be one."""
        is_secret = kind in ("secret", "credentials", "code")
        if not (is_secret or self._personal) or KIND_ONLY.fullmatch(text):
            return None
        if kind != "secret" and text.startswith("{"):
            with suppress(ValueError, RecursionError):
                written = json.loads(text)
                masked = self._value(written, "", kind)
                return text if masked == written else json.dumps(masked, ensure_ascii=False)
        if not fits(kind, text):
            return None
        kind = "name" if kind == "person" else kind
        if is_secret:
            if kind == "credentials" and (found := self._text(text)) != text and PLACEHOLDER.fullmatch(found):
                return found
            kind, text = "secret", re.sub(r"(?i)^(bearer|basic) ", "", text)
        if PLACEHOLDER.search(text):
            rest = partial(re.sub, r"(?s)\w(?:.*\w)?", lambda found: self._hidden(kind, found[0]))
            return outside_placeholders(text, rest)
        return self._hidden(kind, text)

    def _text(self, text: str) -> str:
        if len(text) < 100:  # Keys and codes are many, and would push a repeated prompt out.
            return self._short(text)
        return self._long(text) if len(text) < _LONGEST_REMEMBERED else self._masked(text)

    def _masked(self, text: str) -> str:
        if text.startswith(("{", "[")):  # JSON inside text stays JSON, and its escapes hide nothing.
            with suppress(ValueError, RecursionError):
                written = json.loads(text)
                masked = self._value(written, "", None)
                return text if masked == written else json.dumps(masked, ensure_ascii=False)
        if text.startswith("data:") and re.match(r"data:[\w/.+-]+;base64,[\w+/=]*\Z", text):
            return text
        text = text if text.isascii() else _HALF_CHARACTER.sub("\ufffd", text)
        return through_escapes(without_values(text, partial(self._hidden, "secret")), self._free_text)

    def _written_fields(self, text: str) -> str:
        parts, done = [], 0
        for value, kind in values_in(text):
            if value.start >= done:
                masked = self._named(kind, str(value)) if kind else None
                masked = masked or (self._text(str(value)) if value.form == "quoted" else value)
                if masked != value:
                    parts += [text[done : value.start], value.spelt(masked, text)]
                    done = value.end
        return "".join([*parts, text[done:]])

    def _free_text(self, text: str) -> str:
        if _MAY_HOLD_FIELDS.search(text):
            text = self._written_fields(text)
        outline = outline_of(text)
        for rule in self._short_rules(outline) if len(outline) < 100 else self._rules_for(outline):
            text = outside_placeholders(text, partial(rule.replaced, partial(self._by_rule, rule)))
        text = self._by_own_patterns(text)
        if _MAY_HOLD_A_FIELD.search(text):
            text = _QUOTED_FIELD.sub(self._by_field, text)
        if self._names and " " in text:
            text = outside_placeholders(text, partial(self._names.replaced, rule=partial(self._hidden, "name")))
        return text

    def _by_own_patterns(self, text: str) -> str:
        for kind, own in self._own:
            try:
                text = outside_placeholders(
                    text, partial(own.sub, partial(self._by_own, kind), timeout=PATTERN_SECONDS)
                )
            except TimeoutError:
                cause = f"the pattern {kind} took more than {PATTERN_SECONDS} second on one text"
                raise DataError(cause, place=SETTINGS_FILE, remedy="Simplify it.") from None
        return text

    def _rules_for(self, outline: str) -> list[Rule]:
        return signs_of(personal=self._personal).rules_for(outline)

    def _by_rule(self, rule: Rule, match: re.Match[str]) -> str:
        group = match.lastindex or 0
        if not (confirmed := rule.confirmed(match[group], match)):
            return match[0]
        value, start = match[group] if confirmed is True else confirmed, match.start(group)
        before, after = match.string[match.start() : start], match.string[start + len(value) : match.end()]
        return before + self._hidden(rule.kind, value) + after

    def _by_own(self, kind: str, match: Any) -> str:
        if not match[0]:
            return ""
        # A project's own kind may share its name with a newer one of ours, and keeps its placeholders.
        value = normal_form(kind, match[0]) if kind in ("email", "card", "phone") else match[0]
        self._seen.add(placeholder := f"[{kind}-{self.hash(value.encode(errors='replace'))[:10]}]")
        return placeholder

    def _by_field(self, match: re.Match[str]) -> str:
        kind = kind_named(match[1])
        masked = kind and kind != "secret" and self._named(kind, match[4])  # The rules know when code names a secret.
        return match[1] + match[2] + masked if masked else match[0]

    def _hidden(self, kind: str, value: str) -> str:
        if kind in ("name", "address"):
            return (WORD if kind == "name" else ADDRESS_PART).sub(lambda part: self._noted(kind, part[0]), value)
        return self._noted(kind, value)

    def _noted(self, kind: str, value: str) -> str:
        self._seen.add(placeholder := self._placeholder(kind, value))
        if kind in BY_TEXT or kind == "birth_date":
            self._values[placeholder] = normal_form(kind, value)
            if len(self._values) > _VALUES_REMEMBERED:
                self._values = dict(list(self._values.items())[_VALUES_REMEMBERED // 2 :])
                self._short.cache_clear()
                self._long.cache_clear()
        return placeholder

    def _placeholder_for(self, kind: str, value: str) -> str:
        return f"[{kind}-{self.hash(normal_form(kind, value).encode(errors='replace'))[:10]}]"


def masked_by(rule: Callable[[Any], Any], message: Message) -> Message:
    if not (message.reasoning or message.passages or message.tool_calls or message.unread):
        return message if (content := rule(message.content)) == message.content else message.replace(content=content)
    changes = {
        "content": rule(message.content),
        "reasoning": rule(message.reasoning),
        "passages": tuple(found.replace(text=rule(found.text)) for found in message.passages),
        "tool_calls": tuple(call.replace(input=rule(call.input)) for call in message.tool_calls),
        "unread": tuple(part.replace(written=rule(part.written)) for part in message.unread),
    }
    return (
        message if all(getattr(message, name) == new for name, new in changes.items()) else message.replace(**changes)
    )


def _each_text(value: Any, rule: MaskRule) -> Any:
    """JSON inside text stays JSON, so a number that the rule changes becomes a string."""
    if isinstance(value, str) and not value.startswith(("{", "[")):
        return rule(value)
    if isinstance(value, dict):
        is_a_call = "input" in value or "arguments" in value
        return {
            key if key.isidentifier() and key.islower() and not key[-1].isdigit() else rule(key): (
                item if _is_structure(key, item, is_a_call) else _each_text(item, rule)
            )
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return type(value)(_each_text(item, rule) for item in value)
    if isinstance(value, bool) or not isinstance(value, str | int):
        return value
    text = str(value)
    changed = rule(text)
    if isinstance(value, int) and changed.startswith("[address-"):  # Under another key, it is no ZIP code.
        return value
    if (changed != text or "\\" in text) and text.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            written = json.loads(text)
            masked = _each_text(written, rule)
            return text if masked == written else json.dumps(masked, ensure_ascii=False)
    return value if changed == text else changed


def _is_structure(key: str, item: Any, is_a_call: bool) -> bool:
    """A role or a tool's name stays, whatever a person is called."""
    return (key in _STRUCTURE or (is_a_call and key == "name")) and isinstance(item, str) and item.isidentifier()
