import sys

import pytest

from casewright.dataset.store import sweep


def stamps(here):
    with sweep.sweeping(str(here.dataset.folder), here.dataset.ids()) as finish:
        return finish()


@pytest.fixture
def alone(here, monkeypatch):
    """The stamps that one process finds. From then on, even a small dataset gets a helper."""
    here.apply([{"id": f"c{n}", "input": "q"} for n in range(7)])
    (here.root / "dataset/log/c3.jsonl").unlink()
    found = stamps(here)
    assert len(set(found)) == 7
    monkeypatch.setattr(sweep, "FEWEST_CASES_HELPED", 1)
    return found


def test_a_helper_notices_what_we_would(here, alone, monkeypatch):
    monkeypatch.setattr(sweep, "CASES_IN_A_STEP", 0)  # We take none, so every stamp is the helper's.
    assert stamps(here) == alone
    here.edit("dataset/cases/c1.json", '"q"', '"edited"')
    here.edit("dataset/log/c5.jsonl", "a test", "an edit")
    assert [n for n, stamp in enumerate(stamps(here)) if stamp != alone[n]] == [1, 5]


@pytest.mark.parametrize("python", ["false", "no-such-program"])
def test_a_helper_that_fails_leaves_its_share_to_us(here, alone, monkeypatch, python):
    monkeypatch.setattr(sweep, "CASES_IN_A_STEP", 3)
    monkeypatch.setattr(sys, "executable", python)
    assert stamps(here) == alone
