"""What an application's response means. It may keep state, so nothing is sent twice that it may have acted on."""

import errno
import re
from collections.abc import Mapping

import aiohttp

from casewright.base.errors import UsageError
from casewright.targets.error_replies import is_page
from casewright.targets.models.endpoint import Connection, parsed
from casewright.targets.models.faults import MAX_SECONDS_TO_WAIT, Fault, TransientError, retry_after
from casewright.targets.outages import failure_of_text, raise_if_void
from casewright.targets.protocol import CrashError, VoidError

TURNED_AWAY = (429, 503)
OUTAGES = (*TURNED_AWAY, 401, 402, 403, 407, 408, 502, 504, 529)
REMEDIES = {
    **dict.fromkeys((301, 302, 303, 307, 308), "Redirects are not followed, so give the target the final url."),
    **dict.fromkeys((401, 403), "Check the target's headers, and the variables that they name."),
    405: "Check the target's url and method.",
}
NO_SUCH_ROUTE = re.compile(r"((404 )?(page )?not found\.?)?", re.IGNORECASE)


class AppConnection(Connection):
    ADDRESS_SETTING = "url"
    FAILURE = CrashError
    REUSES_CONNECTIONS = False  # Or one that the server closed as idle would look like its crash.

    def middlewares(self) -> "tuple[aiohttp.ClientMiddlewareType, ...]":
        return (self._once,)

    async def _once(self, request: aiohttp.ClientRequest, send: "aiohttp.ClientHandlerType") -> aiohttp.ClientResponse:
        """aiohttp would silently repeat a GET or a PUT on which the server hung up."""
        try:
            return await send(request)
        except aiohttp.ClientConnectorError:
            raise
        except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError) as error:
            raise self.broken(error) from None

    def broken(self, error: aiohttp.ClientError) -> VoidError:
        if isinstance(error, OSError) and error.errno not in (None, errno.ECONNRESET, errno.EPIPE):
            return VoidError(f"the connection broke: {error.strerror}")
        return CrashError("it took the request, and closed the connection without a whole answer")

    def understood(self, status: int, headers: Mapping[str, str], content: bytes) -> tuple[str, str]:
        """The text of a 2xx, and its content type."""
        text, kind = content.decode("utf-8-sig", errors="replace"), headers.get("Content-Type", "")
        kind = kind.partition(";")[0].strip().lower()
        is_site = kind != "text/plain" and is_page(text)
        if 200 <= status < 300:
            self._successes += not is_site
            return text, kind
        text = self._keys.masked(text)
        fault = Fault(status, headers, body := parsed(text))
        cause, wait = str(fault), retry_after(headers)
        if status in TURNED_AWAY and (wait or 0) <= MAX_SECONDS_TO_WAIT:
            raise TransientError(cause, wait=wait, is_crowding=status == 429 or wait is not None)
        raise_if_void(body)
        is_astray = status == 404 and (is_site or NO_SUCH_ROUTE.fullmatch(fault.message))
        if (status in REMEDIES or is_astray) and not self._successes:
            raise UsageError(cause, place=self._url, remedy=REMEDIES.get(status, "Check the target's url."))
        # An application's own status is no sign of a provider's, so only what it says of its error is read.
        raise VoidError(cause) if status in OUTAGES else failure_of_text(cause, fault.message)
