"""Moved to `tui.forms.drafts`."""

from casewright.tui.forms.drafts import draft_cases, review_drafts

__all__ = ["draft_cases", "review_drafts"]
