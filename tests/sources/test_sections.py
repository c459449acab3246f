import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from casewright.sources.anchors import Anchor
from casewright.sources.hashes import canonical_json, file_hash, normalise
from casewright.sources.source import Source


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


def markdown(text):
    return Source("spec.md", text.encode())


def titles(text):
    return [heading.title for heading in markdown(text).outline.headings]


def test_a_section_is_hashed_with_its_heading_and_without_trailing_space():
    source = markdown("# A\r\n## B  \r\ntext\u00a0\t\r\n### C\r\n\r\n\r\n## D\r\n")
    assert source.locate(Anchor(heading="B")).sha256 == sha("## B\ntext\n### C")


def test_white_space_is_javascripts():
    assert normalise("a\ufeff\nb\x1c\nc\x85") == "a\nb\x1c\nc\x85"


def test_a_file_is_hashed_as_decoded():
    assert file_hash(b"\xef\xbb\xbfa\r\n\xff") == sha("\ufeffa\r\n\ufffd")


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ([1.0, -0.0, 1e-7, 1e21, 1e20, 0.000001, 1.5e300], "[1,0,1e-7,1e+21,100000000000000000000,0.000001,1.5e+300]"),
        ([float("nan"), 2**53 + 1, 12345678901234567890], "[null,9007199254740992,12345678901234567000]"),
        ({"\uffff": 1, "😀": [True, None], "b": "é\n"}, '{"b":"é\\n","😀":[true,null],"\uffff":1}'),
    ],
)
def test_values_are_written_as_javascript_writes_them(value, text):
    assert canonical_json(value) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("   ## One   two ##\n    # indented\n#none\n####### seven\n#\n", ["One two"]),
        ("# C#\n# *kept* `markup`\n", ["C#", "*kept* `markup`"]),
        ("````\n# a\n```\n# b\n```` trailing\n# c\n~~~\n```\n# d\n", ["c"]),
        ("\ufeff# First\n", ["First"]),
        ("---\ntitle: x\n# comment\n---\nTop\n===\n\nNext\n---\n", ["Top", "Next"]),
        ("<rules>\n# Under a tag\n</rules>\n", ["Under a tag"]),
        ("# a\u2028# b\n", ["a # b"]),
    ],
)
def test_what_counts_as_a_heading(text, expected):
    assert titles(text) == expected


def test_parents_are_an_ordered_subsequence():
    source = markdown("# A\n## B\n### X\n# C\n### X\n")
    assert source.locate(Anchor(heading="X")) == "ambiguous"
    assert source.locate(Anchor(heading=" A >  > X ")).anchor.heading == ("A", "B", "X")
    assert source.locate(Anchor(heading="B > A > X")) == "not found"
    assert source.locate(Anchor(heading="a > X")) == "not found"


def test_a_hash_from_zen_still_matches_where_a_heading_is_underlined():
    source = markdown("## A\ntext\n\nOther\n---\nmore\n## B\n")
    assert source.has_hash(source.locate(Anchor(heading="A")), sha("## A\ntext\n\nOther\n---\nmore"))


def test_pointers_ignore_format_and_key_order():
    as_json = Source("a.JSON", b'{"a/b": [0, {"y": "yes", "x": "2026-01-02", "n": 1.0}]}')
    as_yaml = Source("a.txt", b"a/b:\n- 0\n- {n: 1, x: 2026-01-02, y: yes}\n")
    wanted = sha('{"n":1,"x":"2026-01-02","y":"yes"}')
    assert (
        as_json.locate(Anchor(pointer="/a~1b/01")).sha256 == as_yaml.locate(Anchor(pointer="/a~1b/1")).sha256 == wanted
    )
    assert as_json.locate(Anchor(pointer="/a~1b/2")) == "not found"
    assert Source("a.json", b"{").locate(Anchor(pointer="")) == "unreadable"


@given(
    st.lists(st.tuples(st.integers(1, 4), st.sampled_from("ABC")), min_size=1, max_size=12),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_every_section_is_found_by_its_own_anchor(headings, newline):
    text = "".join(f"{'#' * level} {title}{newline}body {n}{newline}" for n, (level, title) in enumerate(headings))
    source = markdown(text)
    sections = source.peers(Anchor(heading="A"))
    assert [section.text.split("\n")[1] for section in sections] == [f"body {n}" for n in range(len(headings))]
    assert all(source.locate(section.anchor) is section for section in sections)


def test_a_whole_title_outranks_the_words_of_another_heading():
    source = markdown("# A {#one}\n## X {#two}\n# B\n## X\n## Y {#three}\n## Y {#four}\n")
    assert source.locate(Anchor(heading="X")).anchor.heading == ("B", "X")
    assert source.locate(Anchor(heading="A > X")) is source.locate(Anchor(heading="#two"))
    assert source.locate(Anchor(heading="Y")) == "ambiguous"
