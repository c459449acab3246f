"""What a server's error means: try again, give up on this call, or stop the run."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from casewright.base.errors import UsageError
from casewright.base.text import one_line
from casewright.files.formats.documents import as_text
from casewright.targets.models.settings import ModelSettings
from casewright.targets.protocol import AllowanceError, VoidError

MAX_SECONDS_TO_WAIT = 300
TOP_UP = "Add credit, raise the limit or wait for it to renew, then resume the run."
# A spent quota comes under many statuses, and no short wait mends it.
SPENT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|billing_(hard_limit|not_active)|spend.limit"  # OpenAI.
    r"|billing_error|credit balance is too low|api usage limits"  # Anthropic.
    r"|budget_exceeded|budget has been exceeded|ExceededBudget|crossed budget"  # LiteLLM.
    r"|key limit exceeded"  # OpenRouter.
    r"|hit your [\w ]{0,20}limit|out of (extra )?usage|quota exceeded\. check your plan",  # Claude Code and Codex.
    re.IGNORECASE,
)
FLAGGED = re.compile(
    r'"(content_filter|content_policy_violation)"|"code": "invalid_prompt"'  # Azure and OpenAI.
    r'|"reasons": \[|"error_type": "refusal"'  # OpenRouter, whose own `invalid_prompt` is a malformed message.
    r"|ContentPolicyViolationError|your prompt was flagged"  # As LiteLLM and Codex pass it on.
)
_TOO_LONG = re.compile(r"context|too (long|large)", re.IGNORECASE)
_WRONG_KEY = re.compile(r"api.?key", re.IGNORECASE)
_WRONG_MODEL = re.compile(
    r"model.{0,80}(not.found|not exist)|(invalid|unknown|not a valid) model|DeploymentNotFound", re.IGNORECASE
)


class TransientError(VoidError):
    """The same call may work if it is made again."""

    def __init__(self, cause: str, *, wait: float | None = None, is_crowding: bool = False) -> None:
        super().__init__(cause)
        self.wait = wait
        self.is_crowding = is_crowding


@dataclass(frozen=True)
class Fault:
    status: int
    headers: Mapping[str, str]
    body: Any

    @property
    def is_filtered(self) -> bool:
        """A filter declined the prompt. That is an answer, and will be the same next time."""
        return self.status in (400, 403) and bool(FLAGGED.search(as_text(self.body)))

    @property
    def message(self) -> str:
        said = self.body
        for key in ("error", "detail", "message"):
            said = (said.get(key) or said) if isinstance(said, dict) else said
        return one_line(as_text(said), 300)

    def __str__(self) -> str:
        return f"HTTP {self.status}: {self.message}".removesuffix(": ")

    def as_error(self, settings: ModelSettings, place: str, *, has_worked: bool) -> Exception:
        status, text, wait = self.status, as_text(self.body), retry_after(self.headers)
        if status == 402 or (400 <= status < 500 and SPENT.search(text)):
            return AllowanceError(str(self), place=place, remedy=TOP_UP)
        # More than a whole minute's tokens, or, at Together, than the context holds.
        if (status == 429 and "request too large" in text.lower()) or (status == 403 and "context length" in text):
            return VoidError(str(self))
        if status in (408, 409, 429) or (status >= 500 and status not in (501, 505)):
            if wait and wait > MAX_SECONDS_TO_WAIT:
                return AllowanceError(str(self), place=place, remedy=f"Resume the run in {wait / 60:.0f} minutes.")
            if self.headers.get("x-should-retry") == "false":
                return VoidError(str(self))
            return TransientError(str(self), wait=wait, is_crowding=status in (429, 529) or wait is not None)
        # Once a call has worked, the settings are right, and only a key can go wrong.
        remedy = self._remedy(settings, text) if status == 401 or not has_worked else None
        return UsageError(str(self), place=place, remedy=remedy) if remedy else VoidError(str(self))

    def _remedy(self, settings: ModelSettings, text: str) -> str | None:
        """For a fault in the target's settings, which every call would meet."""
        if self.status == 407:
            return "Put the proxy's user and password in the proxy variable, or list this host in NO_PROXY."
        if _WRONG_MODEL.search(text):
            return f"Check the model's name, {settings.model!r}, and that this key may use it."
        if self.status in (401, 403) or _WRONG_KEY.search(text):
            if settings.api_key_env:
                return f"Check the key in {settings.api_key_env}, and that it may use this model."
            return "Check the key, and name the variable that holds it in the target's api_key_env."
        if self.status < 400 or self.status in (404, 405, 501):
            return f"Check base_url, which usually ends in /v1, and the model's name, {settings.model!r}."
        named = [name for name in settings.params if re.search(rf"\b{re.escape(name)}\b", text)]
        return f"Correct {named[0]} in the target's params." if named and not _TOO_LONG.search(text) else None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """In seconds. The header holds seconds or a date; OpenAI and Azure add one of milliseconds."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return max(seconds, 0)
    with suppress(KeyError, ValueError):
        return max(parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(), 0)
    return None
