"""Other tools' files of cases, which need no column mapping."""

from casewright.dataset.exchange.dialects.dialect import Dialect
from casewright.dataset.exchange.dialects.libraries import CHAT, INSPECT, PYDANTIC_EVALS
from casewright.dataset.exchange.dialects.promptfoo import PROMPTFOO
from casewright.dataset.exchange.dialects.skills import EVALS, TRIGGERS

DIALECTS: dict[str, Dialect] = {
    "evals": EVALS,
    "triggers": TRIGGERS,
    "promptfoo": PROMPTFOO,
    "pydantic-evals": PYDANTIC_EVALS,
    "inspect": INSPECT,
    "chat": CHAT,
}
