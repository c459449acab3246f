"""The keys of a configuration that are carried over or harmless. Any other holds back the cases it could affect."""

import re
from typing import Any

from casewright.base.omissions import Unread, unread_keys
from casewright.promptfoo.providers.models import SERVICES
from casewright.promptfoo.providers.provider import SECRET_NAME

READ = ("prompts", "providers", "targets", "tests", "defaultTest", "scenarios", "env", "evaluateOptions")
WITHOUT_EFFECT = ("description", "$schema", "sharing", "outputPath", "writeLatestResults", "assertionTemplates")
RUN_OPTIONS = {"repeat": "trials", "maxConcurrency": "concurrency"}
HARMLESS = ("tags", "metadata", "derivedMetrics", "evaluateOptions.delay", "evaluateOptions.maxEvalTimeMs")
"""These are named, but change no verdict."""
HARMLESS_IN_A_PROVIDER = ("delay",)
_SETTINGS = tuple(f"{name.upper()}_" for name in ("promptfoo", *SERVICES))
_READ_SETTINGS = (
    *("PROMPTFOO_PYTHON", "AZURE_API_HOST"),
    *(name for service in SERVICES.values() for name in service.address_variables),
)


def unread_in(config: dict[str, Any], env: dict[str, Any], options: dict[str, Any]) -> list[Unread]:
    """A variable of the user's own is read only by templates, but promptfoo takes those of a service as settings."""
    settings = {name: one for name, one in env.items() if name.startswith(_SETTINGS) and not SECRET_NAME.search(name)}
    return [
        *unread_keys(config, (*READ, *WITHOUT_EFFECT)),
        *unread_keys(options, (*RUN_OPTIONS, "showProgressBar", "cache"), "evaluateOptions."),
        *unread_keys(settings, _READ_SETTINGS, "env."),
    ]


def is_harmless(key: Unread, written: str) -> bool:
    """Also a key that only keeps parts for a `$ref` in `written`, or is marked as the user's own."""
    name = re.escape(key.what)
    is_shared = re.search(rf"""#/{name}[/"'\s]""", written)
    return key.what in HARMLESS or key.what.startswith(("x-", "_", ".")) or bool(is_shared)
