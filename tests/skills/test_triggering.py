import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.model_server import Raw
from tests.prompts.conftest import sentence
from tests.support import picked


def queries(here, name, yes, no=()):
    rows = [{"query": one, "should_trigger": one in yes} for one in (*yes, *no)]
    here.write(f"skills/{name}/evals/eval_queries.json", rows)


def asked(call):
    return call.text.split("<message>\n")[1].split("\n</message>")[0]


def test_the_catalog_is_what_the_harness_shows(here, add_skill):
    root = ".dsh/skills"
    add_skill("zeta", '"a  <b>\\n & \\"c\\""', root=root)
    add_skill("long", "🙂" * 100 + "x" * 310 + " Use when it is late.", root=root)
    add_skill("quiet", more="user-invocable: false\n", root=root)
    add_skill("manual", more="disable-model-invocation: yes\n", root=root)
    add_skill("camel", more="userInvocable: true\n", root=root)
    add_skill("broken", "a: b", root=root)
    add_skill("deep", root=f"{root}/group")
    add_skill("zeta", "the loser", root=".agents/skills")
    here.write(f"{root}/flat.md", "---\nname: a-flat\ndescription: Flat.\n---\n")
    found = here.json("skill", "catalog", ".")
    assert [picked(one, "name", "truncated") for one in found["skills"]] == [
        ["a-flat", False],
        ["long", True],
        ["quiet", False],
        ["zeta", False],
    ]
    assert found["skills"][1]["description"] == "🙂" * 100 + "x" * 297 + "..."
    assert '- `zeta`: a &lt;b&gt; &amp; "c"\n</available_skills>' in found["message"]
    assert len(found["excluded"]) == 5 and "Use when it is late" in found["warnings"][0]
    other = here.json("skill", "catalog", root, "--profile", "claude-code")
    assert not any(one["truncated"] for one in other["skills"])
    here.write(
        "seen.txt", "<system-reminder>\nA\n<available_skills>\n- old\n</available_skills>\nB\n</system-reminder>"
    )
    message = here.json("skill", "catalog", ".", "--catalog-from", "seen.txt")["message"]
    assert message.startswith("<system-reminder>\nA\n<available_skills>\n- `a-flat`: Flat.\n")


@pytest.mark.skipif("CASEWRIGHT_TEST_DSH" not in os.environ, reason="needs @deepseek-ai/dsh-tool-skill, and node")
def test_the_catalog_is_byte_for_byte_the_packages_own(here, add_skill):
    package = Path(os.environ["CASEWRIGHT_TEST_DSH"])
    skills = {"alpha": 'a  <b>\n & "c"\u00a0d', "beta": "🙂中" * 100 + "&" * 300}
    for name, description in skills.items():
        add_skill(name, json.dumps(description, ensure_ascii=False))
    program = """
        const [folder, given] = process.argv.slice(1), tool = await import(folder + "/lib/index.js");
        const skills = Object.entries(JSON.parse(given)).map(([name, description]) =>
            ({name, description, invocation: {modelInvocable: true, userInvocable: true}}));
        const hooks = [], tools = new Map();
        tool.apply({
            on: (name, hook) => hooks.push(hook),
            tools: {register: one => tools.set(one.name, one), get: name => tools.get(name)},
            skills: {snapshot: async () => ({skills, complete: true})},
        }, {});
        const session = {header: {cwd: "."}, events: [], surface: {nodes: []}};
        const step = {agent: {session}, messages: [], signal: new AbortController().signal};
        const decision = await hooks.at(-1)(step, async () => ({kind: "enter", messages: []}));
        process.stdout.write(decision.messages[0].content[0].text);
    """
    theirs = subprocess.check_output(["node", "--input-type=module", "-e", program, package, json.dumps(skills)])
    assert here.json("skill", "catalog", "skills", "--catalog-from", package)["message"].encode() == theirs


def test_an_error_or_an_unreadable_answer_is_void_never_no(here, add_skill, server):
    add_skill()
    answers = {"hit": "YES", "also": "**Yes.**", "miss": "no", "false": "YES", "right": "NO", "vague": "YES or NO"}
    queries(here, "ledger", ["hit", "also", "miss"], ["false", "right", "vague", "down"])
    here.model("m", server, retries=0)
    server.answer = lambda call: answers.get(asked(call)) or Raw({}, 500)
    found = here.json("skill", "trigger", "skills/ledger", code=5)
    assert found["confusion"] == {"tp": 2, "fn": 1, "fp": 1, "tn": 1}
    rates = picked(found, "accuracy", "precision", "recall", "f1", "false_positive_rate", "false_negative_rate")
    assert rates == pytest.approx([3 / 5, 2 / 3, 2 / 3, 2 / 3, 1 / 2, 1 / 3])
    assert (found["unusable"], [one["query"] for one in found["misrouted"]]) == (["vague", "down"], ["miss", "false"])
    assert "- `ledger`: Keeps the books." in server.calls[0].text
    answers |= {"vague": "NO", "down": "NO"}
    server.calls.clear()
    assert "| missed | miss |" in here.run("skill", "trigger", "skills/ledger", "--markdown", code=1).out
    assert len(server.calls) == 2


def test_an_undefined_rate_is_not_a_number(here, add_skill, server):
    add_skill(), queries(here, "ledger", [], ["x"]), here.model("m", server)
    server.answer = lambda call: "NO"
    assert picked(here.json("skill", "trigger", "skills/ledger"), "precision", "recall", "accuracy") == [None, None, 1]
    assert "n/a" in here.run("skill", "trigger", "skills/ledger").out


def test_an_agent_is_watched_and_a_tree_gives_a_matrix(here, add_skill):
    add_skill(), add_skill("plotter", "Draws charts.")
    queries(here, "ledger", ["ledger please", "plotter of invoices"], ["failed ledger"])
    queries(here, "plotter", ["plotter now", "nothing"])
    agent = """
        assert not os.path.exists(".claude/skills/ledger/evals")
        calls = [{"name": "Read", "input": {"file_path": "notes.md"}}]
        calls += [{"name": "Skill", "input": {"skill": name}, "failed": "failed" in request["input"]}
                  for name in os.listdir(".claude/skills") if name in request["input"]]
        print(json.dumps({"output": "done", "tool_calls": calls}))
    """
    here.program("agent", agent, output="json")
    found = here.json("skill", "trigger", "skills/ledger", "--agent", code=1)
    assert found["confusion"] == {"tp": 1, "fn": 1, "fp": 0, "tn": 1}
    matrix = here.json("skill", "trigger", "skills", "--agent", code=1)["matrix"]
    assert matrix == {"ledger": {"ledger": 1, "plotter": 1}, "plotter": {"plotter": 1, "NONE": 1}}


def test_a_skill_that_the_agent_was_denied_has_triggered_but_not_loaded(here, add_skill):
    add_skill(more="allowed-tools: Bash\n"), queries(here, "ledger", ["ledger please"], [])
    denial = {"tool_name": "Skill", "tool_use_id": "1", "tool_input": {"skill": "ledger"}}
    result = {"type": "result", "result": "Done.", "permission_denials": [denial]}
    here.program("agent", f"print(json.dumps({result}))", output="claude-stream")
    ran = here.run("skill", "trigger", "skills/ledger", "--trust", "--json")
    assert ran.json["confusion"]["tp"] == 1 and "denied permission to use Skill" in ran.err
    here.write("skills/ledger/evals/evals.json", {"evals": [{"id": 1, "prompt": "q", "assertions": ["Done"]}]})
    found = here.json("skill", "runtime", "skills/ledger", "--trust", "--trials", 1, code=None)
    assert found["passed_without_skill"] == 1


@pytest.mark.parametrize(("edit", "decision"), [("Takes ours.", "KEEP"), ("Takes ours and theirs.", "REVERT")])
def test_tuning_keeps_no_description_that_takes_a_neighbours_queries(here, add_skill, server, edit, decision):
    file = add_skill() / "SKILL.md"
    file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    add_skill("plotter", "Draws charts.")
    ours, theirs = [sentence(n) for n in range(20)], [sentence(99)]
    queries(here, "ledger", ours, [sentence(n) for n in range(30, 40)]), queries(here, "plotter", theirs)
    here.model("m", server)

    def answer(call):
        entry = call.text.split("- `ledger`: ")[1].partition("\n")[0]
        return "YES" if asked(call) in ours * ("ours" in entry) + theirs * ("theirs" in entry) else "NO"

    server.answer = answer
    tune = "skill", "tune", "skills/ledger", "--hypothesis", "h", "--apply", "--description"
    assert "leak" in here.run(*tune, here.write("d.txt", f"Use for {ours[0]}"), code=2).err.lower()
    assert here.json(*tune, here.write("d.txt", edit), code=None)["rounds"][-1]["decision"] == decision
    assert (edit in here.read("skills/ledger/SKILL.md")) == (decision == "KEEP")
    assert file.read_bytes().count(b"\r\n") == 5
    if decision == "KEEP":
        assert "Keeps the books" in next(here.root.glob("prompts/skill-ledger/replaced-*.md")).read_text()
        add_skill(description="My own careful edit.")
        assert "never measured" in here.run("skill", "tune", "skills/ledger", "--apply", code=2).err
        assert "careful" in here.read("skills/ledger/SKILL.md")


def test_a_folder_of_skills_may_be_reached_through_its_parent(here, add_skill):
    add_skill()
    assert [one["name"] for one in here.json("skill", "catalog", "skills/ledger/..")["skills"]] == ["ledger"]
