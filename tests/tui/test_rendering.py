"""How a text becomes styled rows."""

import pytest

from casewright.tui.display import wrapped
from casewright.tui.views.rendering import rendered


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ('{"a":[1.10,{}],"a":"{x}"}', ["{", '  "a": [', "    1.10,", "    {}", "  ],", '  "a": "{x}"', "}"]),
        ("# Hi\n\n1. **b** `c`\n   - [d](http://e)", ["Hi", "", "1. b c", "   • d (http://e)"]),
        ("| a | b |\n|-|-|\n| 你好 | 🙂 |", ["a    │ b ", "你好 │ 🙂"]),
        ("- [TODO] [/bold] <b> \x1b[2J\n\n[x]: y", ["• [TODO] [/bold] <b> ␛[2J", "", "[x]: y"]),
        ("```nonsense\n[@click=quit]\x1b\n```", ["  [@click=quit]␛"]),
        ("2 * 3 * 4 is_a_name", ["2 * 3 * 4 is_a_name"]),
    ],
)
def test_rendering_loses_no_text(text, rows):
    assert [row.plain for block in rendered(text) for row in wrapped(block, 80)] == rows


def test_code_is_highlighted_and_not_taken_for_markdown():
    [block] = rendered(code := "def f(**more):\n    # A comment\n    return 1")
    assert (block.plain, len({span.style for span in block.spans}) > 2) == (code, True)
