import json
import re
import shlex
from itertools import product
from math import prod

import pytest

from casewright.drafting.proof import Proof
from tests.support import picked
from tests.tui.driving import aside, piloted, workbench

PROMPT = """\
# Rules
- Offer a voucher when a parcel is late.
- Be polite. Sign every reply with the name of the shop.
"""
VOUCHER = "Offer a voucher when a parcel is late."
LATE = [
    "My parcel is late again",
    "Ten days and the late delivery still has not come",
    "Why so late? I paid for express",
]
POLICY = "# Shop\n## Refunds\nWithin 30 days.\n## Gifts\nWrapping costs 2 euros.\n## Empty\n"
DRAFT = "dataset", "draft", "prompt.md", "--with", "writer", "--target", "shop", "--judge", "writer"
FILE = "proposals/prompt-drafts.json"


@pytest.fixture
def writer(here, server):
    """One model drafts what is in `inputs`, and passes a reply that offers the voucher."""

    def answer(call):
        if re.match("<(prompt|section|requests)-", call.text):
            return json.dumps({"cases": [{"input": one, "rubric": ["Makes amends."]} | more for one in server.inputs]})
        verdict = "pass" if "HERE IS A VOUCHER" in call.text else "fail"
        return json.dumps({"r1": {"reason": "so", "verdict": verdict}})

    server.inputs, server.answer = LATE, answer
    server.more = more = {}
    here.write("prompt.md", PROMPT)
    here.model("writer", server, retries=0)
    here.function(
        "shop",
        """
        if "boom" in input and not os.path.exists(os.path.dirname(__file__) + "/mended"):
            raise ConnectionError("no route")
        offers = "coupon" in input or ("late" in input and "Offer a voucher" in str(messages))
        return "HERE IS A VOUCHER" if offers or ("coin" in input and trial % 2) else "Sorry."
        """,
    )
    return server


def drafts(here):
    return here.json("dataset", "review")["drafts"]


def test_only_new_drafts_that_pass_with_the_instruction_and_fail_without_it_are_kept(here, writer):
    here.apply([{"id": "old", "input": "My parcel is late again!", "expected": "x"}])
    writer.inputs = [LATE[0], "Give me a coupon", "Where is the shop?", "I toss a coin", LATE[1], " "]
    writer.more["checks"] = [{"type": "command", "command": ["rm"]}]
    found = here.json(*DRAFT, "--line", 2, "--count", 3)
    assert found["subjects"][0]["dropped"] == {
        "is like another": 6,
        "has no input": 2,
        "passes without the instruction": 1,
        "fails even with the instruction": 1,
        "passes by chance": 1,
    }
    [kept] = json.loads(here.read(FILE))["cases"]
    assert picked(kept, "input", "tags") == [LATE[1], ["model-written"]]
    assert "passed 4 of 4 trials with the instruction, and 0 without" in kept["notes"]
    assert "checks" not in kept
    assert "My parcel is late again!" not in "".join(call.text for call in writer.calls)
    applied = here.json("dataset", "apply", found["proposal"], "--why", "read")
    assert picked(applied, "added", "retired") == [[kept["id"]], []]
    assert drafts(here) == []


def test_accepted_drafts_guard_what_coverage_found_unguarded(here, writer):
    here.write("prompt.md", f"{VOUCHER}\n")
    here.apply([{"id": "old", "class": "post", "input": "A coupon?", "rubric": ["Makes amends."]}])
    measure = "prompt", "coverage", "prompt.md", "--target", "shop", "--judge", "writer", "--class", "post"
    assert here.json(*measure)["instructions"][0]["state"] == "unguarded"
    [name] = here.json(*DRAFT[:5], "--count", 1)["drafts"]
    here.run("dataset", "review", "--accept", name)
    assert picked(here.json(*measure)["instructions"][0], "state", "cases") == ["guarded", [name]]
    assert here.json(*DRAFT[:5])["subjects"] == []


def test_accepted_drafts_that_lack_a_judge_leave_their_instruction_undecided(here, writer):
    here.write("prompt.md", f"{VOUCHER}\n")
    here.apply([{"id": "old", "input": "A coupon?", "checks": [{"type": "contains", "value": "VOUCHER"}]}])
    advice = here.run(*DRAFT[:7], "--count", 1).out.rpartition("casewright ")[2]
    here.run("dataset", "apply", FILE, "--why", "guard it")
    out = here.run("prompt", "coverage", "prompt.md", "--target", "shop", "--min", 1, code=4).out
    assert f"1 ? │ {VOUCHER}  ← has 1 case that only a judge can grade: add --judge" in out
    assert "dataset draft" not in out
    assert here.json(*shlex.split(advice))["coverage"] == 1


def test_drift_advises_only_what_would_settle_a_drafted_case(here, writer):
    [name] = here.json(*DRAFT, "--line", 2, "--count", 1)["drafts"]
    here.run("dataset", "review", "--accept", name)
    here.edit("prompt.md", VOUCHER, f"{VOUCHER} Not twice.")
    out = here.run("dataset", "drift").out
    assert "reanchor ID --instruction TEXT" in out and "accept ID" in out and "accept --all" not in out
    ran = here.run("dataset", "accept", "--all", "--why", "so")
    assert "reads differently" in ran.out + ran.err and "moved" not in ran.out + ran.err
    assert "accept --all" not in here.run("dataset", "drift").out
    here.run("dataset", "accept", name, "--why", "read")
    here.run("dataset", "drift", "--check")


def test_a_skill_is_installed_for_the_proof_and_its_coverage_counts_what_is_accepted(here, writer):
    here.write("skills/post/SKILL.md", f"---\nname: post\ndescription: Use for parcels.\n---\n{VOUCHER}\n")
    here.write("skills/post/evals/evals.json", {"evals": [{"id": 1, "prompt": LATE[0], "assertions": ["re:."]}]})
    agent = """
        offers = "a voucher" in open(".claude/skills/post/SKILL.md").read()
        calls = [{"name": "Skill", "input": {"skill": "post"}}]
        print(json.dumps({"output": "HERE IS A VOUCHER" if offers else "Sorry.", "tool_calls": calls}))
    """
    here.program("agent", agent, output="json")
    flags = "skills/post", "--target", "agent", "--judge", "writer"
    [name] = here.json("dataset", "draft", *flags, "--with", "writer", "--count", 1)["drafts"]
    here.run("dataset", "review", "--accept", name)
    assert here.dataset.case(name).input == LATE[1]
    assert here.json("prompt", "coverage", *flags)["instructions"][0]["cases"] == [name]


def test_variables_are_asked_for_and_later_turns_are_kept(here, writer):
    here.write("prompt.md", f"You work for {{{{shop}}}}.\n{VOUCHER}\n")
    assert here.json(*DRAFT, "--no-cache", code=1)["subjects"][0]["dropped"] == {"lacks the variable shop": 6}
    writer.more |= {"vars": {"shop": "Boots"}, "turns": ["It is still late"]}
    here.run(*DRAFT, "--instruction", "voucher", "--count", 1)
    assert picked(drafts(here)[0], "vars", "turns") == [{"shop": "Boots"}, [{"user": "It is still late"}]]


def test_luck_proves_a_draft_less_than_once_in_a_hundred_and_noise_seldom_loses_one():
    def chance(with_it, without, proof=Proof()):
        if proof.is_proven or proof.is_refuted:
            return proof.is_proven
        odds = {
            pair: prod(p if passed else 1 - p for p, passed in zip((with_it, without), pair, strict=True))
            for pair in product((True, False), repeat=2)
        }
        return sum(odd * chance(with_it, without, proof.after(*pair)) for pair, odd in odds.items())

    assert max(chance(rate / 20, rate / 20) for rate in range(21)) == pytest.approx(0.007, abs=0.0005)
    assert chance(0.95, 0.05) == pytest.approx(0.96, abs=0.005)


def test_a_dry_run_forecasts_the_budget_holds_and_nothing_is_paid_for_twice(here, writer):
    before = here.files()
    forecast = here.json(*DRAFT, "--line", 2, "--dry-run")
    assert (forecast["least"], writer.calls, here.files()) == (33, [], before)
    first = here.json(*DRAFT, "--line", 2, "--max-calls", 12, code=5)
    assert picked(first, "calls", "proposal") == [12, None]
    second = here.json(*DRAFT, "--line", 2)
    assert len(second["drafts"]) == 2
    assert second["calls"] <= 33 - 12
    assert here.json(*DRAFT, "--line", 2)["calls"] == 0
    assert here.json("runs", "ls") == []


def test_a_trial_without_an_outcome_proves_nothing(here, writer):
    writer.inputs = ["It is late, boom"]
    assert here.json(*DRAFT, "--line", 2, "--count", 1, code=5)["drafts"] == []
    here.write("mended", "")
    assert len(here.json(*DRAFT, "--line", 2, "--count", 1)["drafts"]) == 1


def test_drift_follows_the_instruction_and_the_mark_stays(here, writer):
    [name] = here.json(*DRAFT, "--instruction", "a voucher", "--count", 1)["drafts"]
    here.run("dataset", "review", "--accept", name, "--set", "rubric=Offers a voucher.\nIs short.")
    assert here.dataset.case(name).notes.endswith("A person then edited it.")
    here.write("prompt.md", "Be brief.\n\n1. Offer a voucher when\n   a parcel is late.\n")
    assert here.json("dataset", "drift", "--check")["clean"]
    here.edit("prompt.md", "is late.", "is very late.")
    [moved] = here.json("dataset", "drift", "--check", code=1)["cases"]
    assert moved["suggestion"]["anchor"] == {"instruction": "Offer a voucher when a parcel is very late."}
    here.run("dataset", "accept", name, "--why", "still right")
    assert here.json("dataset", "drift")["clean"]
    here.run("dataset", "reanchor", name, "--instruction", "Be brief.", "--why", "moved")
    assert "for good" in here.run("dataset", "update", name, "--tag-drop", "model-written", "--why", "x", code=2).err
    here.apply([{"id": name, "input": "Rewritten", "tags": ["mine"]}])
    assert here.dataset.case(name).tags == ("mine", "model-written")


def test_an_edit_between_drafting_and_accepting_is_drift(here, writer):
    [name] = here.json(*DRAFT, "--line", 2, "--count", 1)["drafts"]
    here.edit("prompt.md", "Offer", "Never offer")
    here.run("dataset", "review", "--accept", name)
    assert [one["id"] for one in here.json("dataset", "drift")["cases"]] == [name]


def test_a_policy_gets_drafts_where_it_has_no_case_and_a_rejected_one_does_not_return(here, writer):
    here.write("policy.md", POLICY)
    here.apply([{"id": "old", "input": "Refund?", "source": {"file": "policy.md", "anchor": {"heading": "Refunds"}}}])
    command = "dataset", "draft", "policy.md", "--with", "writer", "--class", "gifts", "--tag", "shop"
    first, second = here.json(*command)["drafts"]
    assert {(one["class"], *one["tags"], one["source"]["anchor"]["heading"][-1]) for one in drafts(here)} == {
        ("gifts", "shop", "model-written", "Gifts")
    }
    here.run("dataset", "review", "--reject", first)
    assert first not in here.json(*command)["drafts"]
    assert [one["input"] for one in drafts(here)] == LATE[1:]
    here.run("dataset", "review", "--accept", second)
    assert here.json(*command)["subjects"] == []


def test_no_personal_detail_of_the_traffic_reaches_the_model_or_git(here, writer):
    people = ["Marta Okonkwo"] * 4 + ["zebedee quill", "Ivo Brandt", "Li Na", "Tom Reyes"]
    asked = [f"{who} here, please cancel my plan {n}771, mail u{n}@corp.com" for n, who in enumerate(people)]
    rows = [{"messages": [{"role": "user", "content": one}, {"role": "assistant", "content": "No."}]} for one in asked]
    here.write("log.jsonl", "\n".join(map(json.dumps, rows * 3)))
    here.run("traces", "import", "log.jsonl", "--no-mask")
    here.git("init")
    writer.inputs = ["Stop my plan, I am at u1@corp.com", "How do I leave?"]
    found = here.json("dataset", "draft", "--traffic", "--with", "writer")
    sent = "".join(call.text for call in writer.calls)
    assert "please cancel my plan" in sent
    assert not re.search(r"(?i)marta|okonkwo|zebedee|brandt|\d771|corp", sent + json.dumps(drafts(here)))
    assert "proposals" not in here.git("status", "--porcelain", "-uall").stdout
    here.run("dataset", "review", "--accept", found["drafts"][0])
    assert here.dataset.case(found["drafts"][0]).tags == ("from-traffic", "model-written")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--line", 1], "no instruction on line 1"),
        (["--instruction", "e"], "more than one instruction"),
        (["--heading", "Rules"], "not for several"),
        (["-o", "dataset/x.json"], "cannot hold the drafts"),
        (["-o", "mine.json"], "is not a file of drafts"),
    ],
)
def test_bad_input_is_refused_before_any_call(here, writer, flags, said):
    here.write("mine.json", {"cases": []})
    assert said in here.run(*DRAFT, *flags, code=None).err
    assert not writer.calls


def test_a_terminal_takes_one_key_for_each_draft(here, writer, monkeypatch):
    keys, edits = iter("?axee"), iter(["input: ''", "input: In my words"])
    monkeypatch.setattr("casewright.cli.terminal.Terminal.is_interactive", True)
    monkeypatch.setattr("click.getchar", lambda: next(keys))
    monkeypatch.setattr("click.edit", lambda text, extension: next(edits))
    assert "Draft 3 of 3" in here.run(*DRAFT, "--line", 2, "--count", 3).out
    assert sorted(one.input for one in here.dataset.entries()) == ["In my words", LATE[0]]
    assert [one["input"] for one in json.loads(here.read(FILE))["rejected"]] == [LATE[1]]


def test_a_skills_drafts_take_the_same_keys(demo, monkeypatch):
    review = "skill", "review", "skills/refund-letter"
    before, keys = demo.json(*review), iter("xeq")
    monkeypatch.setattr("casewright.cli.terminal.Terminal.is_interactive", True)
    monkeypatch.setattr("click.getchar", lambda: next(keys))
    monkeypatch.setattr("click.edit", lambda text, extension: "prompt: Refund 12\nassertions: 12\noutputs:")
    demo.run(*review)
    assert demo.json(*review) == before[2:]
    assert json.loads(demo.read("skills/refund-letter/evals/evals.json"))["evals"][-1]["assertions"] == ["12"]


@piloted
async def test_the_workbench_takes_one_key_for_each_draft(here, writer):
    here.apply([{"id": "old", "input": "Hello", "expected": "x"}])
    here.write("policy.md", "Make amends for a late parcel.")
    aside(here.run, "dataset", "draft", "policy.md", "--with", "writer", "--count", 3)
    async with workbench(here, "cases") as user:
        await user.press("I", "x", "u", "a", "a", "u", "x", "e", "ctrl+e")
        await user.type(" post")
        await user.press("ctrl+s")
    active = sorted(one.input for one in here.dataset.entries() if one.status == "active")
    assert active == ["Hello", LATE[0], f"{LATE[2]} post"]
    assert drafts(here) == []


@piloted
async def test_an_uncovered_section_is_drafted_for_from_the_drift_pane(here, writer):
    here.write("policy.md", POLICY.removesuffix("## Empty\n"))
    here.apply([{"id": "old", "input": "Refund?", "source": {"file": "policy.md", "anchor": {"heading": "Refunds"}}}])
    here.write("casewright.toml", here.read("casewright.toml") + '\n[defaults]\ntarget = "writer"\n')
    async with workbench(here, "drift") as user:
        await user.press("I", "ctrl+s")
        await user.press("a", "s")
    assert [one.heading[-1] for one in here.dataset.entries() if one.input == LATE[0]] == ["Gifts"]
    assert here.json("dataset", "drift")["clean"]


@piloted
async def test_a_section_is_drafted_for_beside_its_document_before_there_is_any_case(here, writer):
    here.write("policy.md", POLICY)
    here.write("casewright.toml", here.read("casewright.toml") + '\n[defaults]\ntarget = "writer"\n')
    async with workbench(here, "cases") as user:
        await user.press("v", "j", "I", "ctrl+s")
        await user.sees("Draft 1 of")
        await user.press("a", "s")
        await user.sees(f"● {LATE[0]}")
    assert [one.heading[-1] for one in here.dataset.entries()] == ["Refunds"]


def test_the_api_drafts_and_reviews(here, writer):
    found = here.api.commands.dataset.draft("prompt.md", with_="writer", target="shop", line=[2], count=1).data
    assert here.api.commands.dataset.review(accept=found["drafts"]).data == {"drafts": []}
    assert here.dataset.case(found["drafts"][0]).source.anchor.instruction == VOUCHER
