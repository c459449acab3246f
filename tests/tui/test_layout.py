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
