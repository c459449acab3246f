"""Other tools' files of cases, which need no column mapping."""

from casewright.dataset.exchange.dialects.dialect import Dialect
from casewright.files.registry import Registry

DIALECTS = Registry[Dialect](
    "format",
    "casewright.importers",
    Dialect,
    {
        "evals": f"{__name__}.skills:EVALS",
        "triggers": f"{__name__}.skills:TRIGGERS",
        "promptfoo": f"{__name__}.promptfoo:PROMPTFOO",
        "pydantic-evals": f"{__name__}.libraries:PYDANTIC_EVALS",
        "inspect": f"{__name__}.libraries:INSPECT",
        "chat": f"{__name__}.libraries:CHAT",
        "humaneval": f"{__name__}.humaneval:HUMANEVAL",
    },
)
