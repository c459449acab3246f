import csv
import io
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from tests.model_server import Raw

HOSTILE = '=cmd|"x" </pre><script>alert(1)</script> ]]> [a](http://x) **b** `c` @all\n# d \x1b[31m\x00\uffff'


@pytest.fixture
def report(here, server):
    """A run with a trial of each outcome, and markup wherever a user's text can go."""
    checks = [{"type": "equals"}]
    cases = [{"id": name, "input": name, "expected": "good", "checks": checks} for name in ("good", "broken")]
    here.apply(
        [
            *cases,
            {"id": "bad", "class": HOSTILE, "input": HOSTILE, "expected": "<b>", "checks": checks},
            {"id": "open", "input": "q"},
        ]
    )
    here.model("m", server, retries=0)
    server.answer = lambda call: Raw({"error": {"message": "<i>down"}}, 500) if call.text == "broken" else call.text
    for name in "ar":
        here.run("run", "--name", name, "--concurrency", 1, "--order", "id", code=5)
    return lambda *flags: here.run("runs", "report", "r", *flags).out


def test_markdown(report):
    page = MarkdownIt("commonmark").enable("table").render(report("--against", "a"))
    assert set(re.findall(r"<(\w+)", page)) <= {
        "h1",
        "h2",
        "p",
        "strong",
        "ul",
        "li",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert "<td>=cmd|&quot;x&quot; &lt;/pre&gt;&lt;script&gt;alert(1)&lt;/script&gt; ]]&gt; [a](http://x) **b**" in page
    assert all(words in page for words in ("50.0%", "Incomplete", "Against a"))


def test_junit(report):
    suite = ElementTree.fromstring(report("--format", "junit"))[0]
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["4", "1", "1", "1"]
    assert suite.find("*[@name='bad']/system-out").text.startswith(HOSTILE[:60])


def test_csv_cells_cannot_become_formulas(report):
    rows = {row["id"]: row for row in csv.DictReader(io.StringIO(report("--format", "csv")))}
    assert {key: row["outcome"] for key, row in rows.items()} == {
        "good": "passed",
        "bad": "failed",
        "open": "ungraded",
        "broken": "void",
    }
    assert all(rows["bad"][name].startswith("'=cmd|") for name in ("class", "input", "output"))


def test_the_page_loads_nothing_and_runs_only_its_own_script(report, here):
    report("-o", "out/r.html")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(here.read("out/r.html"))
    assert [tag for tag, _ in tags].count("script") == 1
    assert not any({"src", "href"} & attributes.keys() for _, attributes in tags)
    assert sorted(attributes["data-outcome"] for _, attributes in tags if "data-outcome" in attributes) == [
        "failed",
        "passed",
        "ungraded",
        "void",
    ]
    assert any(text.startswith(HOSTILE[:60]) for text in texts)
