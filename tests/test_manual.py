"""The manual is true: its commands run, its links lead somewhere, and its references are today's."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

from tests import references
from tests.support import picked

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
README, TUTORIAL = ROOT / "README.md", DOCS / "tutorial.md"
PAGES = [README, *sorted(DOCS.glob("**/*.md"))]
OWN_SKILL = Path(str(files("casewright.skills.own") / "SKILL.md"))
BLOCK = re.compile(r'^```(\w+)(?: title="(.+)")?\n((?s:.*?))^```$', re.MULTILINE)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


@pytest.fixture(autouse=True)
def _on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))


@pytest.fixture
def providers(server, monkeypatch):
    """The mock answers for every `PROVIDER/MODEL` that the manual names."""
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "a-key-for-the-mock")
    monkeypatch.setenv("OLLAMA_HOST", server.url.removesuffix("/v1"))
    server.answer = model
    return server


def carry_out(line, here, any_exit):
    """What the line prints."""
    words, stated = shlex.split(line, comments=True), re.search(r"# exits with (\d)", line)
    if words[:2] == ["casewright", "open"]:
        assert "needs a terminal" in here.run(*words[1:], code=2).err
        return ""
    if words[0] != "casewright" or ">" in words:
        return subprocess.check_output(["bash", "-c", line], cwd=here.root, encoding="utf-8")
    ran = here.run(*words[1:], code=None)
    assert ran.code in ([int(stated[1])] if stated else [0, *any_exit]), (line, ran)
    return ran.out


def follow(page, here, server, any_exit=()):
    """A block with a title is a file to save. An `output` block holds parts of what the last `sh` block printed."""
    printed = ""
    for language, title, text in blocks(page):
        text = text.replace("http://127.0.0.1:11434/v1", server.url)
        if title:
            here.write(title, text.encode())
        elif language == "python":
            subprocess.run([sys.executable, "-c", text], cwd=here.root, check=True, capture_output=True)
        elif language == "sh":
            printed = "".join(carry_out(line, here, any_exit) for line in text.splitlines())
        elif language == "output":
            assert [line for line in text.splitlines() if line not in printed] == [], printed


def model(call):
    """It passes every rubric line, finds no case in a document, and otherwise says NO."""
    if "<document-" in call.text:
        return '{"cases": []}'
    return "\n".join(f"{line}: pass - fine" for line in dict.fromkeys(re.findall(r"\br\d+\b", call.text))) or "NO"


EXAMPLES = sorted(DOCS.glob("examples/*/README.md"))
START = DOCS / "guides/start.md"
FRAMEWORKS = DOCS / "guides/frameworks.md"  # It is run in tests/frameworks.
IN_THE_DEMO = [
    page
    for page in PAGES
    if page not in (README, TUTORIAL, START, FRAMEWORKS, *EXAMPLES)
    and any(language in ("sh", "python") for language, *_ in blocks(page))
]


@pytest.mark.parametrize("page", IN_THE_DEMO, ids=lambda page: page.relative_to(DOCS).with_suffix("").as_posix())
def test_a_pages_commands_work_in_the_demo(demo, providers, page):
    follow(page, demo, providers)


@pytest.mark.parametrize("page", EXAMPLES, ids=lambda page: page.parent.name)
def test_an_example_works_in_a_copy_with_no_model(here, server, page):
    shutil.copytree(page.parent, here.root, dirs_exist_ok=True)
    follow(page, here, server)


def test_the_readmes_path_works_in_an_empty_folder(here, providers):
    providers.answer = lambda call: "Paris"
    follow(README, here, providers)
    assert picked(here.json("runs", "show", "first"), "passed", "failed") == [1, 1]


def test_the_tutorial_works_in_the_demo_with_no_model(demo, server):
    follow(TUTORIAL, demo, server)


def test_a_project_can_be_started_in_an_empty_folder_with_no_model(here, server):
    follow(START, here, server)
    assert [here.json("runs", "show", run)["passed"] for run in ("first", "second")] == [2, 4]


def test_the_agents_skill_can_be_followed(here, server):
    here.model("local", server)
    here.write("cases.csv", "input,expected\n" + "".join(f"{word} {n},yes\n" for word in "abc" for n in range(4)))
    here.write("policy.md", "# Late parcels\nOffer a refund once a parcel is seven days late.\n")
    here.write("proposal.json", next(text for language, _, text in blocks(OWN_SKILL) if language == "json").encode())
    here.write("system.md", "Be brief.")
    here.write("next.md", "Be very brief.")
    follow(OWN_SKILL, here, server, any_exit=[1])
    assert [row["decision"] for row in here.rows("prompts/support/registry.jsonl")] == ["BASELINE", "REVERTED"]


@pytest.mark.parametrize(
    ("edit", "code", "reported"),
    [
        (("system.md", "right", "right, as ever"), 0, "# No regression"),
        (("system.md", "right", "wrong"), 1, "6 cases broke"),
        (("cases.csv", "q1,", "q1 again,"), 1, "have drifted"),
    ],
)
def test_the_ci_recipe_fails_on_drift_or_a_regression(here, server, edit, code, reported):
    server.answer = lambda call: "yes" if "right" in call.body["messages"][0]["content"] else "no"
    here.model("local", server)
    here.write("system.md", "Be right.")
    here.write("cases.csv", "id,input,expected\n" + "".join(f"refund-{n},q{n},yes\n" for n in range(6)))
    here.run("dataset", "import", "cases.csv", "--check", "equals", "--why", "start")
    accepting, workflow = (text for _, _, text in blocks(DOCS / "guides/ci.md")[:2])
    here.git("init", "-q")
    subprocess.run(["bash", "-ec", accepting], cwd=here.root, check=True, capture_output=True)
    here.edit(*edit)
    here.run(*re.search(r"run: casewright (.*)", workflow)[1].split(), code=code)
    assert reported in here.read("ci-report/report.md")


@pytest.mark.parametrize("page", references.PAGES)
def test_the_references_are_up_to_date(page):
    assert (references.DOCS / page).read_text(encoding="utf-8") == references.PAGES[page](), "Run `just references`."


def test_every_link_leads_somewhere():
    for page in PAGES:
        prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"))
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            text = (page.parent / name if name else page).read_text(encoding="utf-8")
            headings = [
                re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in re.findall("(?m)^#+ (.*)", text)
            ]
            assert not anchor or anchor in headings, (page.name, name, anchor)


def test_the_contents_name_every_page():
    linked = {DOCS / name for name in re.findall(r"\]\(([^)#]+)", (DOCS / "README.md").read_text(encoding="utf-8"))}
    pages = {*DOCS.glob("*.md"), *DOCS.glob("*/*.md"), *EXAMPLES}
    assert pages - linked == {DOCS / "README.md"}


def test_every_flag_that_the_prose_names_exists():
    known = {*re.findall(r"--[a-z-]+", references.commands())}
    known |= {
        "--output-format",
        "--verbose",
        "--extra",
        "--skip-git-repo-check",
        "--continue",
        "--token",
        "--no-filter",
        "--refetch",
        "--no-sparse-index",
        "--no-split-index",
        "--unshallow",
    }  # Other programs' flags.
    for page in (*PAGES, OWN_SKILL):
        prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
        assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", prose)) <= known, page.name


def test_ci_runs_the_readmes_test_command():
    [command] = [text for _, _, text in blocks(README) if "pytest" in text]
    assert command in (ROOT / ".ci/run").read_text()
