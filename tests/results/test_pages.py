import html
import re

import pytest

from tests.browser import CHROMIUM, DRIVER, ENTER, TAB, chromium

MARKUP = '"></title></svg><img src=x onerror="alert(1)">'


def conclusion(page):
    return html.unescape(re.search("<h1>(.*)</h1>", page)[1])


@pytest.fixture
def two(here):
    """Of thirty cases, `old` fails the first twenty, and `new` the first eight."""
    cases = [{"id": f"c{n:02}", "input": f"word{n:02}", "class": "even" if n % 2 == 0 else MARKUP} for n in range(30)]
    here.apply([case | {"expected": "yes", "checks": [{"type": "equals"}]} for case in cases])
    for name, wrong in (("old", 20), ("new", 8)):
        here.function(f"{name}_app", f"return {MARKUP!r} if int(input[4:]) < {wrong} else 'yes'")
        here.run("run", "--target", f"{name}_app", "--name", name, "--order", "id")
    return here


def test_each_page_opens_with_its_conclusion_and_then_a_chart(two):
    two.run("run", "--targets", "old_app,new_app", "--name", "both")
    said = {
        "runs report new": "The run passed 22 of 30 trials: 73%, with a 95% interval of 56%–86%.",
        "runs report new --against old": "new is better than old: the pass rate went from 33.3% to 73.3% on 30 shared",
        "runs report old --against new": "old is worse than new",
        "runs history old new": "Over 2 runs the pass rate rose, from 33% to 73%",
        "runs report both": "The best score is that of new_app.",
    }
    for command, sentence in said.items():
        two.run(*command.split(), "-o", "page.html")
        page = two.read("page.html")
        assert conclusion(page).startswith(sentence)
        assert page.index("<h1>") < page.index("in percent of trials") < page.index("<svg") < page.index('id="filter"')
        assert page.count('class="trial"') == 30 and "<img" not in page
    two.run("runs", "history", "--case", "c10", "-o", "case.html")
    assert "History of the case c10" in two.read("case.html")
    assert "only as HTML" in two.run("runs", "history", "-o", "page.csv", code=2).err


def test_trials_without_a_grade_give_no_one_rate(demo):
    page = demo.run("runs", "report", "first-look", "--format", "html").out
    assert "62 had no grade, so its pass rate may be anything from 4% to 90%" in conclusion(page)
    assert "<circle" not in page


def test_no_line_joins_runs_whose_cases_differ(two):
    two.apply([{"id": "more", "input": "word00", "expected": "yes", "checks": [{"type": "equals"}]}])
    two.run("run", "--target", "new_app", "--name", "harder")
    two.run("runs", "history", "old", "new", "harder", "-o", "page.html")
    chart = two.read("page.html").partition("</figure>")[0]
    assert (chart.count("<circle"), chart.count('stroke-width="2" ')) == (3, 1)


def test_a_tuning_shows_the_train_cases_and_only_totals_of_the_holdout(demo):
    demo.run("prompt", "log", "routing", "-o", "hidden.html")
    held = demo.json("prompt", "reveal", "routing")["failures"]["test"]
    demo.run("prompt", "log", "routing", "-o", "revealed.html")
    for page in map(demo.read, ("hidden.html", "revealed.html")):
        assert "v1 is the best prompt" in conclusion(page) and "41.9% to 67.7% on the test cases" in conclusion(page)
        assert 'data-outcome="split"' in page and '<span class="text">Scrap that order</span>' in page
        assert held and not [one for one in held if one["case"] in page or one["input"] in html.unescape(page)]
    assert "have been revealed" in page


@pytest.fixture
def browser():
    if not (CHROMIUM and DRIVER):
        pytest.skip("needs chromium and chromedriver")
    with chromium() as opened:
        yield opened


def test_the_page_in_a_browser(two, browser):
    two.run("runs", "report", "new", "--against", "old", "-o", page := two.root / "page.html")
    browser.open(page)
    assert (browser.seen("#count"), len(browser.seen(".trial"))) == (["20 of 30 rows"], 10)
    browser.click("//button[.='7 more rows']")
    assert len(browser.seen(".trial")) == 17
    browser.click("//option[.='The arms differ']")
    browser.click("//option[starts-with(., 'even')]")
    assert browser.seen("#count") == ["6 of 30 rows"]

    browser.press("/WORD03")
    assert not browser.seen(".trial")
    browser.click("//button[@id='widen']")
    assert (browser.seen("#count"), browser.seen(".step")) == (["1 of 30 rows"], [])
    browser.press(TAB * (len(browser.seen("select")) + 2) + ENTER)
    assert browser.seen(".step pre") == ["word03", MARKUP] * 2

    colours = []
    for shown in ({}, {"scheme": "dark", "width": 360}, {"scheme": "dark", "media": "print"}):
        browser.open(page, **shown)
        colours.append(browser.value("getComputedStyle(document.body).color"))
        assert browser.value("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
    assert colours[0] == colours[2] != colours[1] and not browser.seen("form")
    assert browser.value("performance.getEntriesByType('resource').length + document.images.length") == 0
    assert browser.complaints() == []


def test_a_sub_agents_work_is_folded(here, browser):
    from tests.agents.test_subagents import streaming

    streaming(here, checks=[{"type": "contains", "value": "settled"}])
    here.run("run", "--name", "r")
    here.run("runs", "report", "r", "-o", "page.html")
    browser.open(here.root / "page.html")
    browser.click("//details[@class='trial']/summary")
    assert "agent billing" in browser.seen(".agent")[0] and not browser.seen(".agent .step")
    browser.click("//details[@class='agent']/summary")
    assert "issue_refund" in "".join(browser.seen(".agent .step"))


def test_users_own_numbers_are_on_every_page(two):
    for name, value in (("low", -0.25), ("high", 0.5)):
        two.function(name, f"return {{'output': 'yes', 'metrics': {{'margin': {value}}}}}")
    two.run("run", "--targets", "low,high", "--name", "g")
    low, high = (arm["run"] for arm in two.json("runs", "arms", "g")["arms"])
    pages = {
        "<td>low<td>margin<td>-0.25": ["report", "g"],
        "<td>margin<td>-0.25<td>0.5<td>+0.75": ["report", high, "--against", low],
        "Mean of margin": ["history", low, high],
    }
    for text, words in pages.items():
        two.run("runs", *words, "-o", "page.html")
        assert text in two.read("page.html")
