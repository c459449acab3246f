"""Beside a real change, typography is folded, and the change itself never is."""

import pytest

from casewright.sources.typography import fold_typography, unwrapped
from tests.dataset.test_drift_of_documents import MEANING, TYPOGRAPHY
from tests.tui.driving import imported, piloted, workbench


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ('Don\'t say "five"...', "Don’t say “six”…", "Don’t say “five”…"),
        ("Wait --- then pay 5.", "Wait—then pay 6.", "Wait—then pay 5."),
        ("* Be _very very_ kind", "- Be *very very* firm", "- Be *very very* kind"),
        ("It’s gone. Don’t go.", "Don't go.", "It’s gone. Don't go."),
        ("Wait --- then ask.", "Wait --- 5 ask.", "Wait --- then ask."),
        ('It\'s `say "a"`.', "It’s `say “a”`.", 'It’s `say "a"`.'),
    ],
)
def test_only_the_real_change_is_left(old, new, shown):
    assert fold_typography(old, new) == (shown, int(shown != old))


@pytest.mark.parametrize(("old", "new"), MEANING)
def test_no_change_of_meaning_is_folded(old, new):
    before, after = (f"{start}\n\n{side}" for start, side in zip(TYPOGRAPHY[0], (old, new), strict=True))
    assert fold_typography(before, after)[0] != unwrapped(after)


@piloted
async def test_drift_marks_only_the_real_change_until_it_is_unfolded(here):
    imported(here, "spec.md", "## Rules\nDon't pay 5.\n", level=2)
    here.write("spec.md", "## Rules\nDon’t pay 6.\n".encode())
    async with workbench(here, "drift") as user:
        await user.sees("- Don’t pay 5.")
        assert "typography folded in 1 paragraph" in user.screen
        await user.press("z")
        await user.sees("- Don't pay 5.")
