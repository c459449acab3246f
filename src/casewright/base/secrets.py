"""What counts as a secret, and hiding it in whatever is stored or shown.

A secret is the value of a secret variable or setting, or text in the shape of a key. The shapes are narrow, since they
meet every output and every message. The wide rules would spoil the examples in an output, so only people's
conversations meet them.
"""

import json
import os
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any
from urllib.parse import quote, quote_plus, unquote

HIDDEN = "[secret hidden by Casewright]"
"""It tells a judge, too, that a secret stood here, and that it was not the target which held it back."""
SHORTEST = 8
SHORTEST_PART = 16
"""Of the start of a secret whose end was cut off."""

# A key may follow an escape, as in JSON within text or in an address.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_RANDOM = r"(?=[\w-]{0,80}?(?:[A-Za-z0-9]{16}|\d{6}|[A-Z][\w-]{0,40}\d|\d[\w-]{0,40}[A-Z]))"
_KNOWN_KEYS = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?=(?:\s|\\[nr])*(?:[\w+/]{16}|Proc-Type))"
    r"(?:(?s:.){0,16000}?-----END [A-Z ]*PRIVATE KEY-----|[\w+/=\s\\]*)"
    rf"|{_START}(?:(?:sk-|[sr]k_(?:live|test)_|xox[a-z]-|glpat-|gh[pousr]_|github_pat_){_RANDOM}[\w-]{{16,}}"
    r"|(?:hf_|npm_|gsk_|r8_|sk_|whsec_|xai-|pplx-)[A-Za-z0-9]{24,}|ya29\.[\w-]{20,}"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9+])|AIza[\w-]{30,40}(?![\w+-])"
    r"|(?<![_-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+|\d{8,10}:AA[\w-]{33})"
)
# The group is the secret. It needs a digit, so that an example such as YOUR_TOKEN stays.
_IN_CONTEXT = (
    r"(?:[Bb]earer|[Aa]uthorization\W{1,4}Basic) +((?=[\w.~+/=-]{0,80}\d)[\w.~+/=-]{12,})",
    r"://[^/\s:@\"]{0,200}:((?=[^\s@/]{0,80}\d)[^\s@/\"]{6,200})@",
    r"[?&](?:access_token|auth_token|token|api_?key|client_secret|password)=((?=[\w.~%-]{0,80}\d)[\w.~%-]{12,})",
    r"(?:AccountKey|SharedAccessKey)=((?=[\w+/]{0,80}\d)[\w+/]{12,}=*)",
    r";\s?(?:Password|Pwd)=((?=[^;\s]{0,80}\d)[^;\s\"']{8,200})",
    r"[?&]sig=((?=[\w%+/-]{0,80}\d)[\w%+/=-]{20,})",
    r"(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)/(?:\w+/){1,3}([\w-]{16,})",
)
# Nearly all text has none of these signs. Looking for a mark, and then behind it, is many times as quick as for words.
_WORDS = ("PRIVATE KEY", "AKIA", "ASIA", "AIza", "eyJ", "ya29.", "earer ", "Basic ", ":AA", "hooks")
_MARKS = (
    r"[-_=@](?:(?<=[sr]k[-_])|(?<=xox.-)|(?<=pat[-_])|(?<=gh[pousr]_)|(?<=hf_|r8_)|(?<=npm_|sec_|xai-|plx-|[Kk]ey=|sig=|Pwd=)"
    r"|(?<=token=|ecret=|sword=)|(?<=@))"
)
_SECRET_NAME = (
    r"(?i)(?:api.?key|(?:access|account|secret|private|subscription).?key|(?<!page)(?<!page.)token|secret|passw(?:or)?d"
    r"|passphrase|credentials?|cookie|authorization|(?<![a-z])(?:auth|pass|pat|pw|cred)|(?<=[_.-])pwd|^(?-i:[Pp]wd))s?(?:_\d+)?$"
)
_MAYBE_SECRET_NAME = (
    r"(?i)(?!.*(?:file|path|dir|url|uri|endpoint|name|env|id)$)"
    r".*(?<![a-z])(?:keys?|sk|token|secret|password|sig|signature|dsn)(?![a-z])"
)
# A variable, a marker such as a model's stop token, code that fetches the secret, or a path that is no base64.
_ONLY_REFERS = r"\$\{?[A-Za-z_]\w*\}?$|<.*>$|[a-z_.]+[(\[](?:$|['\"])|(?![A-Za-z\d/+=]{30,}$)[~.]?/[\w.-]+/|[A-Z]:\\"

_WIDE_NAME = r"password|passwd|pwd|secret|(?<!page_)(?<!page)token|api[ _-]?key|(?:access|secret|private)[_-]?key"
WIDE_FIELD_NAME = rf"(?:{_WIDE_NAME}|authorization|cookie|passphrase|(?:password|secret|api[_-]?key)s)$"
# Each rule has a cheap test of the text in lower case, and a pattern whose last group, if any, is the value.
WIDE_RULES = [
    ("private key", rf"(?a){_KNOWN_KEYS}"),
    (r"[\w-]{16}", rf"(?a){_KNOWN_KEYS}"),
    ("private key", r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"),
    (
        r"[\w-]{16}",
        r"(?a)\b(?:(?:sk|pk|rk|xox[a-z]|glpat|gh[pousr]|github_pat|hf|npm)[-_][\w-]{16,}|\d{8,10}:[\w-]{35})",
    ),
    (r"\w{32}", r"(?ia)(?:key|token|secret)(?: is)?\W{1,4}([0-9a-f]{32,})\b"),
    (r"\w{32}", r"(?a)(?<![\w/+])(?=[a-zA-Z]*\d)(?=[a-z\d]*[A-Z])(?=[A-Z\d]*[a-z])[A-Za-z\d]{32,}"),
    ("://", r"://[^/\s:@]{0,200}:([^\s@/]{1,200})@"),
    (
        "bearer|basic",
        r"(?i)(?:\bbearer|authorization\W{1,4}basic) +((?=[a-z]*[\d._=-]\S|\S{20})[\w.~+/=-]{8,})",
    ),
    ("passw|pwd|secret|token|key", rf"""(?i)(?:{_WIDE_NAME})\\?["']? ?[:=] ?\\?["']([^"'\\\n]{{4,}})"""),
    (
        "passw|pwd|secret|token|key",
        rf"(?i)(?:{_WIDE_NAME})(?: ?[:=] ?| is:? )"
        r"(?![a-z_.]+[(\[]|(?-i:\$\{?[A-Z_]+\b))"  # A call, a look-up or a variable only fetches the secret.
        r"((?=[a-z]*[\d_!@#$%^*+-]|[a-z]{16})(?:[^\s\"'&,;\\]|&(?![\w.;-]+=)){5,}[^\s\"'&,;\\.)])",
    ),
    # In a variable, an address or a command line, even a plain word is a secret.
    (
        "passw|secret|token|key",
        r"(?:(?:PASSWORD|PASSWD|SECRET|TOKEN|(?:API|ACCESS|SECRET)_KEY)=|[?&](?:password|secret|api_?key)="
        r"|--(?:password|token|api-key)[ =])(?![a-z_.]+[(\[])(\w[^\s\"'&,;\\]{3,})",
    ),
    ("bearer", r"(?i)authorization\W{1,4}bearer +(\w[\w.~+/=-]{3,})"),
    (
        "passw|пароль|密码",
        r"(?i)(?:passw(?:or)?d ?[:=]|(?:пароль|密码) ?[:=：]) ?(?![a-z_.]+[(\[])(\w[^\s\"'&,;\\]{2,}\w)",
    ),
    ("curl", r"""\bcurl\b[^\n]{0,500}? (?:-u|--user) ?\\?["']?[^\s:]{1,100}:([^\s"'\\]+)"""),
    ("cookie:", r"(?i)\bcookie: ?([\w.-]+=[^\s\"';]+(?:; ?[\w.-]+=[^\s\"';]+)*)"),
    ("pin|cvv|cvc", r"\b(?:PIN|(?i:cv[vc]))(?: is)?[ :=]{1,3}(\d{3,8})\b"),
]


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """At first use, so that a command which needs none starts no later."""
    return re.compile(pattern, re.ASCII)


def _secrets_in(name: str, value: str, *, is_key: bool = False) -> Iterator[str]:
    """Of a variable or a setting. A short word, such as `postgres`, is left: hiding it would spoil ordinary text."""
    if "://" in value:
        yield from (
            one for found in re.findall(r"://[^/\s:@]*:([^\s@/]+)@", value) for one in _secrets_in("pass", found)
        )
    if re.search(r"(?i)hook|dsn|(?<![a-z])sas(?![a-z])", name) and value.startswith("http"):
        yield from _secrets_in_address(value)
    if ";" in value or re.search(r"(?i)conn|dsn|url|uri", name):  # A connection string, or an address with a query.
        for key, part in re.findall(r"(?:^|[;?&\s])(\w+)=([^;&\s]+)", value):
            yield from _secrets_in("password" if key.upper() == "PWD" else key, part.strip("{}'\""))
    if len(value) < SHORTEST or "{{" in value or _compiled(_ONLY_REFERS).match(value):
        return
    if is_key or _compiled(_SECRET_NAME).search(name):
        if found := re.fullmatch(r"(?i)(?:bearer|basic|token) +(\S+)", value):
            yield from _secrets_in("token", found[1])
        elif not re.fullmatch(r"[A-Za-z]{,11}|\d{,11}", value):
            yield value
        if name.lower().endswith("cookie"):
            yield from (one for part in re.findall(r"=([^;\s]+)", value) for one in _secrets_in("key", part))
    elif _compiled(_MAYBE_SECRET_NAME).match(name) and re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])\S+|\S{20,}", value):
        yield value


def _secrets_in_address(address: str) -> Iterator[str]:
    """Some services take their token as the user, or as a step of the path."""
    place, _, query = address.partition("://")[2].partition("?")
    host, *steps = place.split("/")
    for step in (host.rpartition("@")[0], *steps):
        if re.fullmatch(r"(?=.*(?:[A-Za-z\d]{12}|[A-Z]))(?![A-Za-z]{,19}$)[\w:=-]{12,}", step, re.ASCII):
            yield step
    for name, value in re.findall(r"([^&=]+)=([^&#]+)", query):
        # A key may go by any name here, as Azure's `code` does. A version or a model's name has no such run.
        is_random = re.search(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{12}", value)
        for spelling in (value, unquote(value)):
            yield from _secrets_in(name, spelling, is_key=bool(is_random) or name == "code")


def secrets_among(settings: Any, name: str = "") -> Iterator[str]:
    """Those that are written out in settings: under a telling name, in an address, or in a command."""
    if isinstance(settings, dict):
        for key, value in settings.items():
            is_within = re.fullmatch(r"(?i)auth|cred(ential)?s?|secrets?", name) and isinstance(value, str)
            yield from secrets_among(value, str(key))
            yield from _secrets_in("key", value) if is_within else ()
    elif isinstance(settings, list | tuple):
        for before, value in zip(["", *settings], settings, strict=False):
            yield from secrets_among(value, before if isinstance(before, str) and before.startswith("--") else name)
    elif isinstance(settings, str):
        yield from _secrets_in(name, settings)
        for address in re.findall(r"https?://[^\s\"']+", settings):
            yield from _secrets_in_address(address)
        for key, value in re.findall(
            r"(?<![\w-])(--[\w-]+(?= )|[\w-]+(?=[=:]))[=: ] ?((?:Bearer )?[^\s\"'&]+)", settings
        ):
            yield from _secrets_in(key, value)


class _Values:
    """The secrets of this process. An application may add variables while it runs, so they are read on a change."""

    def __init__(self) -> None:
        self.variables: set[str] = set()
        self.written: set[str] = set()
        self._known: tuple[object, int, list[tuple[str, str]]] = (None, 0, [])

    def spellings(self) -> list[tuple[str, str]]:
        """Each with the start by which it is found, longest first."""
        environment = getattr(os.environ, "_data", os.environ)  # Comparing this is fifty times as quick as decoding it.
        count = len(self.variables) + len(self.written)
        if self._known[:2] != (environment, count):
            seen, values = dict(environment), set(self.written)
            for name, value in dict(os.environ).items():
                values.update(_secrets_in(name, value.strip(), is_key=name in self.variables))
            spelt = {one for value in values for one in _spelt(value)}
            starts = [(one[:SHORTEST_PART] if re.fullmatch(r"[\w+=-]+", one) else one, one) for one in spelt]
            self._known = seen, count, sorted(starts, key=lambda pair: (-len(pair[1]), pair))
        return self._known[2]


def _spelt(value: str) -> set[str]:
    """Three deep, as in the `repr` of a JSON body within a line of JSON."""
    import html
    import shlex

    spelt = {value, html.escape(value), html.escape(value, quote=False), shlex.quote(f" {value}")[2:-1]}
    for _ in range(3):
        spelt |= {escaped for one in spelt for escaped in _escaped(one)}
    in_address = quote(value, safe="", errors="replace"), quote(value, errors="replace")
    return {*spelt, *in_address, quote_plus(value, errors="replace")}


def _escaped(text: str) -> Iterator[str]:
    yield from (json.dumps(text, ensure_ascii=is_ascii)[1:-1] for is_ascii in (True, False))
    yield from (repr(text)[1:-1], repr(f'"{text}')[2:-1], repr(text.encode(errors="replace"))[2:-1])


_values = _Values()


def note_variable(name: str) -> None:
    """It holds a key, whatever it is called."""
    _values.variables.add(name)


def note_settings(settings: Any) -> None:
    """So that what is written in them is hidden too, where a server or an error repeats it."""
    _values.written.update(secrets_among(settings))


def may_hold_secret(text: str) -> bool:
    """Quick, and never wrong when it says no. The text may be JSON."""
    starts = [start for start, _ in _values.spellings()]
    return any(map(text.__contains__, (*starts, *_WORDS))) or bool(_compiled(_MARKS).search(text))


def without_values(text: str, stand_in: Callable[[str], str] = lambda _: HIDDEN) -> str:
    """Only the values that this process knows to be secret are hidden."""
    spellings = [pair for pair in _values.spellings() if pair[0] in text]
    for _, whole in spellings:
        text = text.replace(whole, stand_in(whole)) if whole in text else text
    for start, whole in spellings:
        rest = whole.removeprefix(start)
        first, *others = text.split(start)
        kept = (one[len(os.path.commonprefix([one, rest])) :] for one in others)  # noqa: RUF071 (these are no paths)
        text = stand_in(whole).join([first, *kept]) if others else text
    return text


def scrubbed(text: str) -> str:
    if len(text) < SHORTEST or not may_hold_secret(text):
        return text
    text = _compiled(_KNOWN_KEYS).sub(HIDDEN, without_values(text))
    for pattern in _IN_CONTEXT:
        text = _compiled(pattern).sub(_without_group, text)
    return text


def _without_group(found: re.Match[str]) -> str:
    return found.string[found.start() : found.start(1)] + HIDDEN + found.string[found.end(1) : found.end()]


def scrubbed_data(value: Any) -> Any:
    """Any JSON, keys and all."""
    if isinstance(value, dict):
        return {scrubbed_data(key): scrubbed_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [scrubbed_data(item) for item in value]
    return scrubbed(value) if isinstance(value, str) else value


def holds_secret(line: bytes) -> bool:
    """Of a line of JSON."""
    return may_hold_secret(line.decode()) and scrubbed_data(data := json.loads(line)) != data
