"""`python -m tests.screenshots [FOLDER]` draws each pane of the demo. With a folder: every size and theme, there."""

import asyncio
import os
import re
import sys
import tempfile
from pathlib import Path

from casewright.demo.build import create_demo
from casewright.tui.panes import PANES
from tests.support import Workspace
from tests.tui.driving import workbench

KEYS = {
    "cases": "/class:Delivery\njjj",
    "drift": "j",
    "prompts": "v",
    "skills": "i",
    "tasks": "j",
    "sample": "N24\n",
    "grade": "/class:Delivery\nga]]]p",
    "traces": "ppM",
}

PLAYGROUND = [
    *("p", *["down"] * 10, "end", "left", *" from the Orders page", "ctrl+r"),
    *("ctrl+t", *"My mug arrived smashed\n"),
]


async def draw(here, pane, keys, size, theme, path):
    async with workbench(here, pane, size) as user:
        user.app.theme = theme
        await user.settle()
        await user.press(*("enter" if key == "\n" else key for key in keys))
        user.app.clear_notifications()
        await user.settle()
        # A picture in a README may load no font, and some viewers would close up its spaces.
        svg = re.sub(r"@font-face \{.*?\}\s*", "", user.app.export_screenshot(simplify=True), flags=re.DOTALL)
        path.write_text(svg.replace("<svg ", '<svg xml:space="preserve" ', 1), encoding="utf-8")


def main(elsewhere=None):
    folder = Path(elsewhere or Path(__file__).parents[1] / "screenshots")
    folder.mkdir(exist_ok=True)
    looks = {"": ((124, 30), "dark")}
    if elsewhere:
        looks = {f"-{size[0]}-{theme}": (size, theme) for size in ((80, 24), (140, 40)) for theme in ("dark", "light")}
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(HOME=home, XDG_CACHE_HOME=f"{home}/cache", XDG_CONFIG_HOME=f"{home}/config")
        os.environ.pop("NO_COLOR", None)
        here = Workspace(create_demo(Path(home, "support-bot")).root)
        pictures = {pane.name: (pane.name, KEYS.get(pane.name, "")) for pane in PANES} | {"coverage": ("prompts", "")}
        pictures["playground"] = "prompts", PLAYGROUND
        for name, (pane, keys) in pictures.items():
            for suffix, (size, theme) in looks.items():
                asyncio.run(draw(here, pane, keys, size, theme, folder / f"{name}{suffix}.svg"))


if __name__ == "__main__":
    main(*sys.argv[1:])
