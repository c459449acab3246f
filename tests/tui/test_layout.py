"""A few screens, as text, hold the layout. After a deliberate change, run this with `--snapshot-update`."""

import pytest
from rich.cells import cell_len

from tests.support import Workspace
from tests.tui.driving import imported, piloted, ran, workbench

SPECIFICATION = """\
    # Returns
    ## Late parcel
    Query: 我的包裹 is nine days late 🙂

    Rubric:
    - Apologises
    - Offers a refund
"""


@pytest.mark.parametrize(
    ("pane", "size"), [("drift", (80, 24)), ("drift", (140, 40)), ("sample", (80, 24)), ("grade", (80, 24))]
)
@piloted
async def test_layout(snapshot, tmp_path, pane, size):
    here = Workspace(tmp_path / "shop")
    imported(here, "spec.md", SPECIFICATION)
    ran(here)
    here.edit("spec.md", "a refund", "a replacement")
    async with workbench(here, pane, size) as user:
        await user.sees("●1")
        await user.settle()
        assert {cell_len(row) for row in user.screen.split("\n")} == {size[0]}
        assert "rev 1" in user.screen.partition("\n")[0]
        assert user.screen == snapshot


def cells(widget):
    strips = widget.render_lines(widget.outer_size.region)
    return [[(character, part.style) for part in strip for character in part.text] for strip in strips]


@pytest.mark.parametrize(("pane", "keys"), [("cases", "j space j G * escape J g"), ("grade", "p j f a ] [ v u")])
@piloted
async def test_repainting_only_what_changed_leaves_nothing_stale(demo, pane, keys):
    async with workbench(demo, pane, (120, 30)) as user:
        for key in keys.split():
            await user.press(key)
            widgets = [one for one in user.pane.query("Panel") if one.size]
            assert widgets
            drawn = list(map(cells, widgets))
            assert [cells(one.refresh()) for one in widgets] == drawn, key
