"""What an application's status means. It may keep state, so nothing is sent twice that it may have acted on."""

from collections.abc import Mapping

from casewright.base.errors import UsageError
from casewright.targets.models.endpoint import Connection, parsed
from casewright.targets.models.faults import MAX_SECONDS_TO_WAIT, Fault, TransientError, retry_after
from casewright.targets.protocol import VoidError

TURNED_AWAY = (429, 503)
REMEDIES = {
    **dict.fromkeys((301, 302, 303, 307, 308), "Redirects are not followed, so give the target the final url."),
    **dict.fromkeys((401, 403), "Check the target's headers, and the variables that they name."),
    405: "Check the target's url and method.",
}


class AppConnection(Connection):
    ADDRESS_SETTING = "url"
    REPEATS_BROKEN_CALLS = False

    def understood(self, status: int, headers: Mapping[str, str], content: bytes) -> str:
        text = content.decode("utf-8-sig", errors="replace")
        if 200 <= status < 300:
            self._successes += 1
            return text
        cause, wait = str(Fault(status, headers, parsed(self._keys.masked(text)))), retry_after(headers)
        if status in TURNED_AWAY and (wait or 0) <= MAX_SECONDS_TO_WAIT:
            raise TransientError(cause, wait=wait, is_crowding=status == 429 or wait is not None)
        if status in REMEDIES and not self._successes:
            raise UsageError(cause, place=self._url, remedy=REMEDIES[status])
        raise VoidError(cause)
