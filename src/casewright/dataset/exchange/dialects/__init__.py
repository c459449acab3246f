"""Other tools' files of cases, which need no column mapping."""

from casewright.base.registry import Registry
from casewright.dataset.exchange.dialects.dialect import Dialect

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
