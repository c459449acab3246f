"""Posting JSON to a server, with retries, a shared pace, and errors that hold no key."""

import asyncio
import json
import random
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from casewright.base.errors import UsageError
from casewright.base.text import one_line
from casewright.programs.processes import MAX_OUTPUT_BYTES
from casewright.targets.error_replies import error_in
from casewright.targets.keys import Keys
from casewright.targets.models.faults import Fault, TransientError
from casewright.targets.models.pacer import Pacer
from casewright.targets.models.settings import ModelSettings
from casewright.targets.protocol import VoidError

FIRST_WAIT, LONGEST_WAIT = 0.5, 30
SECONDS_TO_CONNECT = 15
_MAYBE_HALF, _HALF_CHARACTER = re.compile(r"\\u[dD]"), re.compile("[\ud800-\udfff]")


class Listener(Protocol):
    """Follows the body of a 2xx as it arrives."""

    def begin(self, headers: Mapping[str, str]) -> None: ...

    def feed(self, chunk: bytes, seconds: float) -> bool:
        """With the time since the request was sent. False ends the reading."""


@dataclass(frozen=True)
class Outgoing:
    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes | None
    is_encoded: bool = False
    """The address is sent exactly as it is."""
    listener: Listener | None = None


class Connection:
    """A subclass knows what the server's responses mean."""

    ADDRESS_SETTING: ClassVar[str] = "base_url (or OPENAI_BASE_URL, ANTHROPIC_BASE_URL or OLLAMA_HOST)"
    FAILURE: ClassVar[type[VoidError]] = VoidError
    """Of an answer that takes too long, or is too large."""
    REUSES_CONNECTIONS: ClassVar[bool] = True

    def __init__(self, url: str, keys: Keys, timeout: float, retries: int) -> None:
        self._timeout, self._retries = timeout, retries
        self._url = url
        self._keys = keys
        self._pacer = Pacer.of(url)
        self._successes = 0
        # Looked up once: aiohttp's `trust_env` would start a thread for every request.
        address, proxies = urlsplit(url), getproxies()
        proxy = None if proxy_bypass(address.netloc) else proxies.get(address.scheme) or proxies.get("all")
        self._session = aiohttp.ClientSession(
            headers={"Content-Type": "application/json"},
            proxy=proxy if proxy is None or "://" in proxy else f"http://{proxy}",
            connector=aiohttp.TCPConnector(limit=0, force_close=not self.REUSES_CONNECTIONS),
            middlewares=self.middlewares(),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=timeout, sock_connect=SECONDS_TO_CONNECT),
        )

    async def send(self, outgoing: Outgoing) -> tuple[Any, float]:
        """With the seconds that the answered attempt took. Waiting out a rate limit is not the target's slowness."""
        failures, successes, backoff = 0, 0, FIRST_WAIT
        while True:
            try:
                return await self._send_in_turn(outgoing)
            except TransientError as error:
                # Losing a turn to other calls is no sign that this one cannot work.
                failures += not (failures and error.is_crowding and self._successes > successes)
                if failures > self._retries:
                    raise
                successes = self._successes
                if error.wait is None:  # When the server named a time, the pacer holds everyone until it.
                    await asyncio.sleep(backoff * random.uniform(0.75, 1.25))
                backoff = min(backoff * 2, LONGEST_WAIT)

    async def _send_in_turn(self, outgoing: Outgoing) -> tuple[Any, float]:
        async with self._pacer.turn():
            started = time.perf_counter()
            try:
                return self.understood(*await self._exchange(outgoing, started)), time.perf_counter() - started
            except TransientError as error:
                if error.is_crowding:
                    self._pacer.slow_down(FIRST_WAIT if error.wait is None else error.wait)
                raise

    async def _exchange(self, outgoing: Outgoing, started: float) -> tuple[int, Mapping[str, str], bytes]:
        try:
            # A redirect could carry the key to another host.
            async with self._session.request(
                outgoing.method,
                URL(outgoing.url, encoded=outgoing.is_encoded),
                headers=outgoing.headers,
                data=outgoing.body,
                allow_redirects=False,
            ) as response:
                content = bytearray()
                if listener := outgoing.listener if 200 <= response.status < 300 else None:
                    listener.begin(response.headers)
                async for chunk in response.content.iter_any():
                    content += chunk
                    if len(content) > MAX_OUTPUT_BYTES:
                        raise self.FAILURE(f"the answer is over the limit of {MAX_OUTPUT_BYTES // 2**20} MB")
                    if listener and not listener.feed(chunk, time.perf_counter() - started):
                        break
                return response.status, response.headers, bytes(content)
        except (
            aiohttp.ClientConnectorError,
            aiohttp.ConnectionTimeoutError,
            aiohttp.ClientResponseError,
            ValueError,
        ) as error:
            cause = (
                f"cannot be reached: {self._keys.masked(one_line(getattr(error, 'message', None) or str(error), 200))}"
            )
            if self._successes:
                raise TransientError(cause) from None
            remedy = f"Check {self.ADDRESS_SETTING} and the proxy variables, and that the server is running."
            raise UsageError(cause, place=self._url, remedy=remedy) from None
        except TimeoutError:
            raise self.FAILURE(f"timed out after {self._timeout:g} s") from None
        except aiohttp.ClientError as error:
            raise self.broken(error) from None

    def middlewares(self) -> "tuple[aiohttp.ClientMiddlewareType, ...]":
        return ()

    def broken(self, error: aiohttp.ClientError) -> VoidError:
        return TransientError(f"the connection broke: {type(error).__name__}")

    def understood(self, status: int, headers: Mapping[str, str], content: bytes) -> Any:
        raise NotImplementedError

    async def close(self) -> None:
        await self._session.close()


class Endpoint(Connection):
    """A model's."""

    def __init__(self, settings: ModelSettings, url: str, headers: Mapping[str, str], keys: Keys) -> None:
        super().__init__(url, keys, settings.timeout, settings.retries)
        self._settings, self._headers = settings, headers

    async def post(self, body: bytes) -> tuple[Any | Fault, float]:
        """The parsed answer, or the fault if it is a content filter's, and its seconds."""
        return await self.send(Outgoing("POST", self._url, self._headers, body))

    def understood(self, status: int, headers: Mapping[str, str], content: bytes) -> Any:
        body = parsed(text := content.decode(errors="replace"))
        if status == 200 and isinstance(body, dict):
            if not (error := _error_in(body)):
                self._successes += 1
                return body
            # OpenRouter sends 200 at once, and the real status in the body.
            code = error.get("code") if isinstance(error, dict) else None
            status = code if isinstance(code, int) and 400 <= code < 600 else 502
            text = json.dumps({"error": error}, ensure_ascii=False)
        fault = Fault(status, headers, parsed(self._keys.masked(text)))
        if fault.is_filtered:
            return fault
        raise fault.as_error(self._settings, self._url, has_worked=self._successes > 0)


def parsed(text: str) -> Any:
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
    return error_in(body)
