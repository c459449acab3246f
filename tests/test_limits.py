"""Past a limit the refusal is clear, in a process that may use 1 GB; and others' files cannot reach outside."""

import json
import sys

import openpyxl
import pytest

from tests.support import Workspace

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


def capped(here, *words, is_done=False):
    import resource

    process = here.spawn(*words, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)))
    out, err = process.communicate(timeout=60)
    assert process.returncode == 0 if is_done else process.returncode not in (0, 70), err
    return out + err


def sparse(here):
    with (here.root / "big.csv").open("wb") as file:
        file.truncate(2**31)
    return "big.csv"


def stray_cell(here):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["XFD1048576"] = "input", "stray"
    workbook.save(here.root / "far.xlsx")
    return "far.xlsx"


def nested(depth, suffix):
    return lambda here: here.write(
        f"deep{suffix}", '[{"input": "x", "vars": {"a": ' + "[" * depth + "]" * depth + "}}]"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
@pytest.mark.parametrize(
    ("make", "said"),
    [
        (sparse, "limit of 512 MB"),
        (stray_cell, "XFD1048576"),
        (lambda here: here.write("bomb.yaml", BOMB), "aliases"),
        *((nested(depth, suffix), "nested") for depth in (100, 100_000) for suffix in (".json", ".yaml")),
    ],
)
def test_a_file_past_a_limit(here, make, said):
    assert said in capped(here, "dataset", "import", make(here), "--why", "x")
    assert not here.dataset.exists


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
def test_an_endless_output_and_an_endless_pattern(here):
    here.apply([{"id": "a", "input": "x", "checks": [{"type": "regex", "value": "^(a|aa)+$"}]}])
    here.program("flood", "while True: print('y' * 100_000)")
    here.program("slow", "print('a' * 200 + 'b')")
    flooded = capped(here, "run", "--target", "flood", is_done=True)
    assert "limit of 32 MB" in flooded and "1 crashed" in flooded
    assert "1 s" in capped(here, "run", "--target", "slow")


@pytest.fixture
def inside(tmp_path):
    (tmp_path / "outside").mkdir()
    here = Workspace(tmp_path.resolve() / "project")
    here.run("dataset", "import", here.write("spec.md", "## A\nQuery: one\n"), "--why", "x")
    return here


@pytest.mark.parametrize("name", ["dataset/log", "dataset/cases", "dataset/.pending", "dataset"])
def test_a_link_in_a_checkout_leads_no_write_outside(inside, name):
    [case], path, outside = inside.dataset.ids(), inside.root / name, inside.root.parent / "outside"
    if path.exists():
        path.rename(outside / "moved")
    path.symlink_to(outside / "moved" if (outside / "moved").exists() else outside)
    before = Workspace(outside).files()
    assert "link" in inside.run("dataset", "retire", case, "--why", "x", code=3).err
    assert Workspace(outside).files() == before


def test_an_id_names_no_path(inside):
    proposal = inside.write("p.json", [{"id": "../../escaped", "input": "x"}])
    assert "ASCII letters" in inside.run("dataset", "apply", proposal, "--why", "x", code=3).err


def test_an_anchor_cannot_turn_an_outside_file_into_a_case(inside):
    (inside.root.parent / "outside/private.md").write_text("## A\nQuery: PRIVATE\n")
    [case] = inside.dataset.ids()
    for name in (f"cases/{case}.json", "manifest.json"):
        inside.edit(f"dataset/{name}", '"spec.md"', '"../outside/private.md"')
    assert "outside the project" in json.dumps(inside.json("dataset", "accept", case, "--why", "x", code=None))
    assert not any(b"PRIVATE" in content for content in inside.files().values())
