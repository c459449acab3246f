"""A few pictures hold the layout. After a deliberate change: `pytest tests/tui/test_layout.py --snapshot-update`."""

import pytest

from casewright.tui.app import Workbench
from tests.support import Workspace
from tests.tui.driving import User, imported, ran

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
def test_layout(snap_compare, tmp_path, pane, size):
    here = Workspace(tmp_path / "shop")
    imported(here, "spec.md", SPECIFICATION)
    ran(here)
    here.edit("spec.md", "a refund", "a replacement")
    app = Workbench(here.project, pane)
    assert snap_compare(app, terminal_size=size, run_before=lambda pilot: User(app, pilot).settle())
