"""The engine's face for programs. `casewright/__init__.py` publishes it."""

from casewright.api.history import History
from casewright.api.project import Project, open_project
from casewright.api.results import Comparison, Output, Revision, Run, Trial, Verdict
from casewright.dataset.case import Case

__all__ = ["Case", "Comparison", "History", "Output", "Project", "Revision", "Run", "Trial", "Verdict", "open_project"]
