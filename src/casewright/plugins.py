"""What a plug-in is written against. docs/reference/plugins.md describes it."""

from casewright.checks.check import CaseView, Check, GradingError, LineGrade, TextCheck
from casewright.conversations.conversation import Conversation, Message, ToolCall, Usage
from casewright.dataset.exchange.dialects.dialect import Dialect, Translation
from casewright.dataset.exchange.exporters import Exporter
from casewright.targets.protocol import CrashError, Request, Target, TargetSettings, VoidError

__all__ = [
    "CaseView",
    "Check",
    "Conversation",
    "CrashError",
    "Dialect",
    "Exporter",
    "GradingError",
    "LineGrade",
    "Message",
    "Request",
    "Target",
    "TargetSettings",
    "TextCheck",
    "ToolCall",
    "Translation",
    "Usage",
    "VoidError",
]
