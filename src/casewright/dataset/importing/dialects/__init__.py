"""Other tools' files of cases, which need no column mapping."""

from casewright.dataset.importing.dialects.dialect import Dialect
from casewright.dataset.importing.dialects.libraries import CHAT, INSPECT, PYDANTIC_EVALS
from casewright.dataset.importing.dialects.promptfoo import PROMPTFOO
from casewright.dataset.importing.dialects.skills import EVALS, TRIGGERS

DIALECTS: dict[str, Dialect] = {
    "evals": EVALS,
    "triggers": TRIGGERS,
    "promptfoo": PROMPTFOO,
    "pydantic-evals": PYDANTIC_EVALS,
    "inspect": INSPECT,
    "chat": CHAT,
}
