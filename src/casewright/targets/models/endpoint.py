"""Posting JSON to a model's server, with retries, a shared pace, and errors that hold no key."""

import json
import random
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from casewright.base.errors import UsageError
from casewright.base.processes import MAX_OUTPUT_BYTES
from casewright.base.settings import HttpSettings
from casewright.base.text import one_line
from casewright.targets.models.faults import Fault, TransientError
from casewright.targets.models.pacer import Pacer
from casewright.targets.protocol import VoidError

if TYPE_CHECKING:
    from tenacity import RetryCallState

FIRST_WAIT, LONGEST_WAIT = 0.5, 30
SECONDS_TO_CONNECT = 15
_MAYBE_HALF, _HALF_CHARACTER = re.compile(r"\\u[dD]"), re.compile("[\ud800-\udfff]")


class Endpoint:
    def __init__(self, settings: HttpSettings, url: str, headers: Mapping[str, str], secrets: list[str]) -> None:
        self._settings = settings
        self._url = url
        self._secrets = secrets
        self._pacer = Pacer.of(url)
        self._successes = 0
        # Looked up once: aiohttp's `trust_env` would start a thread for every request.
        address, proxies = urlsplit(url), getproxies()
        proxy = None if proxy_bypass(address.netloc) else proxies.get(address.scheme) or proxies.get("all")
        self._session = aiohttp.ClientSession(
            headers={"Content-Type": "application/json", **headers},
            proxy=proxy if proxy is None or "://" in proxy else f"http://{proxy}",
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=settings.timeout, sock_connect=SECONDS_TO_CONNECT),
        )

    async def post(self, body: bytes) -> Any | Fault:
        """The parsed answer, or the fault if it is a content filter's."""
        try:
            return await self._post_in_turn(body)
        except TransientError as error:  # Setting up retries costs as much as a call, so it waits for a failure.
            return await self._retry(body, [error])

    async def _retry(self, body: bytes, first: list[TransientError]) -> Any:
        from tenacity import AsyncRetrying, retry_if_exception_type

        failures, successes = 0, self._successes

        async def attempt() -> Any:
            if first:
                raise first.pop()
            return await self._post_in_turn(body)

        def is_hopeless(state: "RetryCallState") -> bool:
            nonlocal failures, successes
            # Losing a turn to other calls is no sign that this one cannot work.
            failures += not (_error_of(state).is_crowding and self._successes > successes)
            successes = self._successes
            return failures > self._settings.retries

        retry = retry_if_exception_type(TransientError)
        return await AsyncRetrying(retry=retry, stop=is_hopeless, wait=_backoff, reraise=True)(attempt)

    async def _post_in_turn(self, body: bytes) -> Any:
        async with self._pacer.turn():
            try:
                return self._understood(*await self._exchange(body))
            except TransientError as error:
                if error.is_crowding:
                    self._pacer.slow_down(FIRST_WAIT if error.wait is None else error.wait)
                raise

    async def _exchange(self, body: bytes) -> tuple[int, Mapping[str, str], bytes]:
        try:
            # A redirect could carry the key to another host.
            async with self._session.post(self._url, data=body, allow_redirects=False) as response:
                content = bytearray()
                async for chunk in response.content.iter_any():
                    content += chunk
                    if len(content) > MAX_OUTPUT_BYTES:
                        raise VoidError(f"the answer is over the limit of {MAX_OUTPUT_BYTES // 2**20} MB")
                return response.status, response.headers, bytes(content)
        except (
            aiohttp.ClientConnectorError,
            aiohttp.ConnectionTimeoutError,
            aiohttp.ClientResponseError,
            aiohttp.InvalidURL,
        ) as error:
            cause = f"cannot be reached: {self._masked(one_line(getattr(error, 'message', None) or str(error), 200))}"
            if self._successes:
                raise TransientError(cause) from None
            remedy = "Check base_url and the proxy variables, and that the server is running."
            raise UsageError(cause, place=self._url, remedy=remedy) from None
        except TimeoutError:
            raise VoidError(f"timed out after {self._settings.timeout:g} s") from None
        except aiohttp.ClientError as error:
            raise TransientError(f"the connection broke: {type(error).__name__}") from None

    def _understood(self, status: int, headers: Mapping[str, str], content: bytes) -> Any:
        body = _parsed(text := content.decode(errors="replace"))
        if status == 200 and isinstance(body, dict):
            if not (error := _error_in(body)):
                self._successes += 1
                return body
            # OpenRouter sends 200 at once, and the real status in the body.
            code = error.get("code") if isinstance(error, dict) else None
            status = code if isinstance(code, int) and 400 <= code < 600 else 502
            text = json.dumps({"error": error}, ensure_ascii=False)
        fault = Fault(status, headers, _parsed(self._masked(text)))
        if fault.is_filtered:
            return fault
        raise fault.as_error(self._settings, self._url, has_worked=self._successes > 0)

    def _masked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text

    async def close(self) -> None:
        await self._session.close()


def _parsed(text: str) -> Any:
    """A reply that is cut inside an emoji ends in half a character, which no file can hold, so that is replaced."""
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        if _MAYBE_HALF.search(text):
            return json.loads(_HALF_CHARACTER.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
        return value
    return text


def _error_in(body: dict[str, Any]) -> Any:
    """A provider that fails part of the way through an answer has its error put beside that answer."""
    match body:
        case {"choices": [{"error": error}, *_]} if error:
            return error
    return body.get("error")


def _error_of(state: "RetryCallState") -> TransientError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, TransientError)
    return error


def _backoff(state: "RetryCallState") -> float:
    """Nothing when the server named a time, since the pacer then holds everyone until it."""
    if _error_of(state).wait is not None:
        return 0
    return min(FIRST_WAIT * 2.0 ** min(state.attempt_number - 1, 10), LONGEST_WAIT) * random.uniform(0.75, 1.25)
