"""Whether an application met an outage, which voids a trial, or crashed, which fails it.

An outage has to show itself. Whatever is not known to be one is a crash, or a broken application would score well.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from casewright.base.text import one_line
from casewright.conversations.conversation import Usage
from casewright.files.formats.documents import as_text
from casewright.programs.processes import KEPT_STDERR_BYTES, ProcessResult
from casewright.targets.protocol import CrashError, VoidError

EXIT_FOR_OUTAGE = 75
"""`EX_TEMPFAIL` of sysexits.h."""

# Classes that mean an outage, whichever package has them.
_CLASSES = re.compile(
    r"VoidError|RateLimit(ed|Exceeded)?(Error|Exception)?|TooManyRequests\w*|Throttl\w+|OverloadedError"
    r"|ServiceUnavailable\w*|BadGateway\w*|GatewayTimeout\w*|API(Connection|Timeout)Error"
    r"|Connection(Refused|Reset|Aborted|Closed)?Error|(Connect|Read|Write|Pool)Timeout(Error)?|ConnectError|ProxyError"
    r"|RemoteProtocolError|RemoteDisconnected|IncompleteRead|ChunkedEncodingError|NewConnectionError|gaierror"
    r"|EndpointConnectionError|ClientConnector\w*Error|Server(Disconnected|Timeout)Error|SSL(EOF|CertVerification)Error"
)
# Classes that mean one only in a provider's SDK or an HTTP client, since an application may have its own of that name.
_CLIENTS = re.compile(
    r"openai|anthropic|litellm|google|boto(core|3)|azure|cohere|mistralai|groq|together|ollama"
    r"|http(x|core)2?|requests|urllib3|aiohttp"
)
_CLIENTS_CLASSES = re.compile(
    r"Authentication(Error)?|ClientAuthenticationError|Unauthenticated|Unauthorized\w*|PermissionDenied(Error)?"
    r"|AccessDenied\w*|\w*Credentials?Error|ExpiredToken\w*|UnrecognizedClient\w*|RefreshError|BudgetExceededError"
    r"|(Internal)?Server(Error|Exception)|ResourceExhausted|DeadlineExceeded|ServiceQuotaExceeded\w*"
    r"|Model(Timeout|NotReady|StreamError)Exception|Timeout(Exception)?|(Read|Write|Network|SSL|ServiceRequest)Error"
)
# With these an application gives a status of its own, and does not report one that it was given.
_SERVERS = re.compile(r"fastapi|starlette|werkzeug|flask|django|rest_framework|litestar|sanic|falcon|aiohttp\.web\w*")
# Their messages quote data, which may speak of anything.
_BUGS = re.compile(r"(Key|Index|Lookup|Attribute|Name|Assertion|Value|Validation|JSONDecode|FileNotFound|Syntax)Error")
_STATUS = re.compile(
    r"(?:\b(?:error.code|status(?:.?code)?|HTTP(?: error|/[\d.]+)?|returned error|API ?Error)\W{1,4}"
    r"|(?:client|server) error ')([45]\d\d)\b"
    r"|^([45]\d\d)(?: (?:client|server) error| (?-i:[A-Z_]{6,})\b|, message=)",
    re.IGNORECASE,
)
_WORDS = re.compile(
    r"\bE(CONNREFUSED|CONNRESET|NOTFOUND|AI_AGAIN|TIMEDOUT|NETUNREACH|HOSTUNREACH)\b"
    r"|^\((5|6|7|28|35|52|56)\) "  # As curl reports it.
    r"|connection (refused|reset|timed out)|network is unreachable|no route to host|no such host|^fetch failed"
    r"|name or service not known|failure in name resolution|urlopen error timed out"
    r"|rate.?limit(ed|.?error|.exceeded|.reached)|too many requests|insufficient_quota|credit balance is too low"
    r"|(invalid|incorrect).(x-)?api.?key|api.key not valid|authentication_error"
    r"|api_key client option must be set|missing credentials\. please pass|could not resolve authentication method"
    r"|overloaded_error|service unavailable|bad gateway|gateway time-?out|the server had an error"
    r"|['\"](api_error|server_error)['\"]"
    r"|an error occurred \((throttl|requestlimit|slowdown|accessdenied|unrecognizedclient|expiredtoken|invalidsignature"
    r"|invalidclienttoken|internal(server|failure|error)|serviceunavailable|servicequota|modeltimeout|modelnotready)",
    re.IGNORECASE,
)
_SOCKET_TIMEOUT = re.compile(r"(The \w+ operation )?timed out")

_TRACEBACK = "Traceback (most recent call last):"
_CHAINED = "The above exception was the direct cause"
_RAISED = re.compile(r"([A-Za-z_][\w.<>]*)(?: \[\w+\])?(?:: (.*)|:?)", re.DOTALL)
_ERROR_LINE = re.compile(r"^(?:[\w.]*(?:Error|Exception)\b|(?i:error|fatal|panic):)", re.MULTILINE)
_GROUP_MEMBER = re.compile(r"^ *(?:\+-)?\+-+ \d+ -+$", re.MULTILINE)


def failure_of_exception(cause: str, raised: Sequence[dict[str, Any]]) -> VoidError:
    """Given what `worker_script.chain_of` tells of an exception."""
    return VoidError(cause) if _has_outage(raised) else CrashError(cause)


def failure_of_process(finished: ProcessResult, otherwise: str = "") -> VoidError:
    """Of a program that gave no answer. Where it was ended from outside, what it had logged was not the reason."""
    cause = finished.failure or otherwise
    if finished.code == EXIT_FOR_OUTAGE:
        return VoidError(cause)
    has_given_up = finished.code is not None and finished.code >= 0
    return failure_of_text(cause, finished.stderr.strip() or finished.stdout) if has_given_up else CrashError(cause)


def failure_of_text(cause: str, said: str, usage: Usage | None = None) -> VoidError:
    """By the last error in what an application said. It may have got over those before."""
    with suppress(RecursionError):
        if _ends_in_outage(said[-KEPT_STDERR_BYTES:]):
            return VoidError(cause, usage)
    return CrashError(cause, usage)


def raise_if_void(answer: Any) -> None:
    """`{"void": "why"}` is how an application says that it met an outage."""
    if isinstance(answer, dict) and answer.get("output") is None and isinstance(why := answer.get("void"), str) and why:
        raise VoidError(one_line(why, 300))


def failure_of_answer(answer: dict[str, Any]) -> VoidError:
    """Of an object without an output. An `error` alone is no outage, since many programs report every bug so."""
    said = as_text(answer.get("error") or "its answer has no output")
    return failure_of_text(one_line(said, 300), said)


def _has_outage(chain: Sequence[dict[str, Any]]) -> bool:
    """In a group, an outage does not excuse a crash beside it."""
    return any(
        all(map(_has_outage, one["members"]))
        if one.get("members")
        else _is_outage(one["classes"], one["message"], one["status"])
        for one in chain
    )


def _is_outage(classes: Sequence[str], message: str, status: int | None = None) -> bool:
    """The exception's own class comes first, and then any that it inherits from."""
    own = classes[0].rpartition(".")[2]
    if own in ("CrashError", "BrokenPipeError") or any(_SERVERS.match(one) for one in classes):
        return False
    for one in classes:
        package, name = one.partition(".")[0], one.rpartition(".")[2]
        if _CLASSES.fullmatch(name) or (_CLIENTS.fullmatch(package) and _CLIENTS_CLASSES.fullmatch(name)):
            return True
    if _BUGS.fullmatch(own):
        return False
    if own in ("TimeoutError", "timeout") and _SOCKET_TIMEOUT.fullmatch(message):
        return True
    if status is None and (found := _STATUS.search(message)):
        status = int(found[1] or found[2])
    # Any other 4xx says that the application's request was wrong.
    return status in (401, 402, 403, 407, 408, 429) or (status or 0) >= 500 or bool(_WORDS.search(message))


def _ends_in_outage(said: str) -> bool:
    said = said.replace("\r\n", "\n").strip()
    _, is_group, group = said.rpartition("+ Exception Group Traceback")
    if is_group and f"\n{_TRACEBACK}" not in group:
        members = (re.sub(r"(?m)^ *(\| ?|\+-+$)", "", one) for one in _GROUP_MEMBER.split(group)[1:])
        outages = [_ends_in_outage(one) for one in members if not re.search(r"\(\d+ sub-exceptions?\)", one)]
        return bool(outages) and all(outages)
    before, is_python, last = said.rpartition(_TRACEBACK)
    if not is_python:
        return _last_error_is_outage(said)
    raised, _, after = re.sub(r"\A(\n[ \t].*)*\n", "", last).partition("\n")
    if _ERROR_LINE.search(after):
        return _last_error_is_outage(after)
    earlier, _, link = before.rstrip().rpartition("\n")
    return _line_is_outage(raised) or (link.startswith(_CHAINED) and _ends_in_outage(earlier))


def _last_error_is_outage(said: str) -> bool:
    """Other runtimes print an error's name and message first, and then its stack and its causes."""
    starts = [found.start() for found in _ERROR_LINE.finditer(said)]
    is_json = said.startswith(("{", "["))
    return _line_is_outage(said if is_json else said[starts[-1] :] if starts else said.rpartition("\n")[2])


def _line_is_outage(text: str) -> bool:
    found = _RAISED.fullmatch(text.strip())
    return _is_outage([found[1]], found[2] or "") if found else _is_outage([""], text)
